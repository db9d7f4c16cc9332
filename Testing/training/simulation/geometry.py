import numpy as np
import trimesh
from scipy.spatial import cKDTree


def distances(mesh, points, candidates=24):
    """From each point to the surface."""
    faces = cKDTree(mesh.centroids).query(points, candidates)[1].ravel()
    repeated = np.repeat(points, candidates, axis=0)
    closest = trimesh.triangles.closest_point(mesh.vertices[mesh.faces[faces]], repeated)
    return np.linalg.norm(closest - repeated, axis=1).reshape(-1, candidates).min(axis=1)
