"""Subsets and neighbourhoods of points."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.arrays import sum_by
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import paired_sides
from dentalscan.process.threads import threads_to_use

_QUERIES_A_THREAD = 10_000


def grid_cells(points: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """The (M, 3) means of the points in each occupied cube of a grid, and the (N,) cube of each point."""
    cubes = np.floor(points / cell).astype(np.int64) + 2**19
    _, index, counts = np.unique(cubes @ [2**40, 2**20, 1], return_inverse=True, return_counts=True)
    return sum_by(index, points, len(counts)) / counts[:, None], index


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of `count` points, each the farthest from those before it, starting farthest from the centre."""
    columns = np.ascontiguousarray(points.T, np.float32)
    distance = np.square(columns - columns.mean(axis=1, keepdims=True)).sum(axis=0) + np.float32(1e4)
    chosen = np.empty(count, np.int64)
    for step in range(count):
        chosen[step] = distance.argmax()
        np.minimum(distance, np.square(columns - columns[:, chosen[step], None]).sum(axis=0), out=distance)
    return chosen


def nearest(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(Q, count) distances and indices of each query's nearest points. With too few points the last is repeated."""
    ranks = np.minimum(np.arange(1, count + 1), len(points))
    workers = min(threads_to_use(), len(queries) // _QUERIES_A_THREAD + 1)
    return cKDTree(points, balanced_tree=False, compact_nodes=False).query(queries, ranks, workers=workers)


def face_rings(mesh: Mesh) -> np.ndarray:
    """(F, 9) faces one or two edges away from each face. At a border the nearer face is repeated."""
    across = np.arange(mesh.faces.size)
    a, b = paired_sides(mesh.faces).T
    across[a], across[b] = b, a
    face, corner = np.divmod(across, 3)
    beyond = [face[3 * face + (corner + turn) % 3] for turn in (1, 2)]
    return np.stack([face, *beyond], axis=1).reshape(-1, 9)
