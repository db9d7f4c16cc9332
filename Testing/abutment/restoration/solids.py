"""Solids as a laboratory gets them: read back from an STL file."""

import numpy as np
import trimesh

from dentalscan.abutment.site.surfaces import sample_evenly
from Training.crowns.soundness import exported, signed_distances


def one_solid(mesh):
    solid = exported(mesh)
    assert solid.is_volume
    assert solid.body_count == 1
    return solid


def distance(solid: trimesh.Trimesh, mesh):
    """The least distance of a surface outside a solid; 1 if it is further than that."""
    near = (np.abs(mesh.centroids - solid.centroid) < 12).all(1)
    return signed_distances(solid, sample_evenly(mesh.submesh(near), 30).points).min(initial=1)


def tooth(scan, number):
    return scan.mesh.submesh(scan.labels == number)
