"""How a surface bends."""

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import edges


def mean_curvature(mesh: Mesh, pairs: np.ndarray | None = None) -> np.ndarray:
    """(V,) mean curvature in 1/mm: positive on cusps, negative in creases. `pairs` are the edges, if known.

    It is the least-squares rate at which the normal turns along the edges at a vertex.
    """
    a, b = (edges(mesh.faces)[0] if pairs is None else pairs).T
    step = mesh.vertices.take(b, axis=0) - mesh.vertices.take(a, axis=0)
    turn = mesh.vertex_normals.take(b, axis=0) - mesh.vertex_normals.take(a, axis=0)
    bend, length = np.einsum("ij,ij->i", step, turn), np.einsum("ij,ij->i", step, step)
    count = len(mesh.vertices)
    total_length = np.bincount(a, length, count) + np.bincount(b, length, count)
    return (np.bincount(a, bend, count) + np.bincount(b, bend, count)) / np.maximum(total_length, 1e-20)
