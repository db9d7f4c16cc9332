"""SSA3D: abutment sizes from the shape of a site and a text prompt."""
