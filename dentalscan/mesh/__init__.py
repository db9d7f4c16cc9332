"""Triangle meshes: files, repair, curvature, downsampling and rendering."""
