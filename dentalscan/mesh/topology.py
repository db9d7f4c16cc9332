"""Which vertices and faces touch."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components

from dentalscan.mesh.mesh import Mesh


def half_edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(3F,) start and end vertices of the faces' sides. Side `s` belongs to face `s // 3`."""
    return faces.ravel(), faces[:, [1, 2, 0]].ravel()


def edge_keys(faces: np.ndarray) -> np.ndarray:
    """(3F,) integers that are equal for sides on one edge: the lower vertex in the high 32 bits, the other below."""
    start, end = half_edges(faces)
    return np.minimum(start, end).astype(np.int64) << 32 | np.maximum(start, end)


def edges(faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(E, 2) distinct edges, lower vertex first, and the (E,) number of faces on each."""
    keys = np.sort(edge_keys(faces))
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    distinct = keys[first]
    return np.stack([distinct >> 32, distinct & 0xFFFFFFFF]).T, np.diff(first, append=len(keys))


def paired_sides(faces: np.ndarray) -> np.ndarray:
    """(P, 2) sides that lie on the same edge. More than two on an edge are paired in a chain."""
    keys = edge_keys(faces)
    order = np.argsort(keys)
    same = np.flatnonzero(np.diff(keys[order]) == 0)
    return np.stack([order[same], order[same + 1]], axis=1)


def face_adjacency(faces: np.ndarray) -> np.ndarray:
    """(P, 2) faces that share an edge."""
    return paired_sides(faces) // 3


def border_sides(faces: np.ndarray) -> np.ndarray:
    """(B, 2) start and end vertices of the sides that no other face shares."""
    alone = np.ones(faces.size, bool)
    alone[paired_sides(faces)] = False
    return np.stack(half_edges(faces), axis=1)[alone]


def graph(pairs: np.ndarray, count: int, weights: np.ndarray | None = None) -> csr_matrix:
    """The symmetric (count, count) matrix that joins (P, 2) pairs."""
    weights = np.ones(len(pairs), np.float32) if weights is None else weights
    return csr_matrix((np.tile(weights, 2), (pairs.T.ravel(), pairs[:, ::-1].T.ravel())), shape=(count, count))


def components(pairs: np.ndarray, count: int) -> np.ndarray:
    """(count,) index of the connected piece that each node is in."""
    links = csr_matrix((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(links, directed=False)[1]


def subdivide(mesh: Mesh) -> Mesh:
    """Split every face in four at its midpoints. Face `f` becomes faces `4f` to `4f + 3`, the middle one last."""
    keys, middle = np.unique(edge_keys(mesh.faces), return_inverse=True)
    midpoints = (mesh.vertices[keys >> 32] + mesh.vertices[keys & 0xFFFFFFFF]) / 2
    (a, b, c), (ab, bc, ca) = mesh.faces.T, middle.reshape(-1, 3).T + len(mesh.vertices)
    faces = np.stack([a, ab, ca, b, bc, ab, c, ca, bc, bc, ca, ab], axis=1).reshape(-1, 3)
    return Mesh(np.concatenate([mesh.vertices, midpoints]), faces, mesh.space)
