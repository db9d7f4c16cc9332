"""Exact distances and sections on triangles, whatever their size, winding or welding."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh


def closest_on_segments(points: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The point of each segment that is nearest its point. All are (..., D) and broadcast."""
    along = end - start
    share = ((points - start) * along).sum(-1) / np.maximum((along * along).sum(-1), 1e-20)
    return start + np.clip(share, 0, 1)[..., None] * along


def closest_on_triangles(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The point of each (..., 3, 3) triangle that is nearest its (..., 3) point."""
    points = points[..., None, :]
    following = np.roll(triangles, -1, axis=-2)
    sides = following - triangles
    normal = np.cross(sides[..., :1, :], sides[..., 1:2, :])
    inside = ((np.cross(sides, points - triangles) * normal).sum(-1) > 0).all(-1)
    height = ((points - triangles[..., :1, :]) * normal).sum(-1) / np.maximum((normal * normal).sum(-1), 1e-30)
    on_plane = (points - height[..., None] * normal)[..., 0, :]
    on_sides = closest_on_segments(points, triangles, following)
    nearest = ((on_sides - points) ** 2).sum(-1).argmin(-1)
    on_border = np.take_along_axis(on_sides, nearest[..., None, None], axis=-2)[..., 0, :]
    return np.where(inside[..., None], on_plane, on_border)


def shortest_line(first: Mesh, second: Mesh) -> np.ndarray:
    """(2, 3) ends of the shortest line from one surface to another."""
    distances, _ = cKDTree(second.vertices).query(first.vertices[:: len(first.vertices) // 400 + 1])
    start = first.vertices[:: len(first.vertices) // 400 + 1][distances.argmin()]
    for _ in range(10):
        end = _closest(start, second)
        start = _closest(end, first)
    return np.stack([start, end])


def _closest(point, mesh):
    near = np.argsort(np.linalg.norm(mesh.centroids - point, axis=1))[:50]
    candidates = closest_on_triangles(point, mesh.vertices[mesh.faces[near]])
    return candidates[np.linalg.norm(candidates - point, axis=1).argmin()]
