"""Refining, clipping and joining surfaces held as loose (T, 3, 3) triangles.

Both triangles on an edge compute bit-identical points on it, so welding the result leaves no cracks.
"""

from collections.abc import Callable

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import weld

Field = Callable[[np.ndarray], np.ndarray]
"""A number for each of (..., 3) points."""


def joined(triangles: np.ndarray) -> Mesh:
    """The triangles as a mesh with shared vertices."""
    return weld(Mesh(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3)))


def refine(triangles: np.ndarray, longest: Field) -> tuple[np.ndarray, np.ndarray]:
    """Halve edges until none exceeds `longest` at its midpoint. Returns the triangles and their parents' indices."""
    parents = np.arange(len(triangles))
    finished = []
    while len(triangles):
        following = np.roll(triangles, -1, axis=1)
        excess = np.linalg.norm(following - triangles, axis=2) / longest((triangles + following) / 2)
        split = excess.max(axis=1) > 1
        finished.append((triangles[~split], parents[~split]))
        a, b, c = _starting_at(triangles[split], excess[split].argmax(axis=1)).swapaxes(0, 1)
        middle = (a + b) / 2
        triangles = np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
        parents = np.tile(parents[split], 2)
    return np.concatenate([done for done, _ in finished]), np.concatenate([index for _, index in finished])


def clip(triangles: np.ndarray, field: Field) -> tuple[np.ndarray, np.ndarray]:
    """The part of the surface where `field` is positive, and the directed (S, 2, 3) sides of its new border."""
    values = field(triangles)
    kept = (values > 0).sum(axis=1)
    pieces, border = [triangles[kept == 3]], []
    for count, odd_corner in ((1, np.argmax), (2, np.argmin)):
        first = odd_corner(values[kept == count] > 0, axis=1)
        a, b, c = _starting_at(triangles[kept == count], first).swapaxes(0, 1)
        u, v, w = _starting_at(values[kept == count][..., None], first).swapaxes(0, 1)
        ab, ac = (a * v - b * u) / (v - u), (a * w - c * u) / (w - u)
        corners = [(a, ab, ac)] if count == 1 else [(ab, b, c), (ab, c, ac)]
        pieces += [np.stack(triangle, axis=1) for triangle in corners]
        border.append(np.stack([ab, ac] if count == 1 else [ac, ab], axis=1))
    return np.concatenate(pieces), np.concatenate(border)


def bearing(points: np.ndarray) -> np.ndarray:
    """The angle of (..., 3) points about z, in radians."""
    return np.arctan2(points[..., 1], points[..., 0])


def radius(points: np.ndarray) -> np.ndarray:
    """The distance of (..., 3) points from the z axis."""
    return np.hypot(points[..., 0], points[..., 1])


def stitch(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """The band of triangles between two (N, 3) loops that are sorted by bearing. It faces as the outer surface does."""
    order = np.argsort(np.concatenate([bearing(outer), bearing(inner)]), kind="stable")
    on_outer = order < len(outer)
    last_outer, last_inner = np.cumsum(on_outer) - on_outer - 1, np.cumsum(~on_outer) - ~on_outer - 1
    return np.stack([inner[last_inner], outer[last_outer], np.concatenate([outer, inner])[order]], axis=1)


def _starting_at(corners: np.ndarray, first: np.ndarray) -> np.ndarray:
    return np.take_along_axis(corners, ((first[:, None] + np.arange(3)) % 3)[..., None], axis=1)
