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


def clip(triangles: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of the surface where (T, 3) `values` are positive, and the directed (S, 2, 3) sides of the cut."""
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


def loop_of(sides: np.ndarray) -> np.ndarray | None:
    """The (S, 3) points of directed (S, 2, 3) sides in their order, or None unless they make one closed loop."""
    following = {start.tobytes(): index for index, start in enumerate(sides[:, 0])}
    order = [0]
    for _ in sides:
        order.append(following.get(sides[order[-1], 1].tobytes(), -1))
    is_loop = len(sides) >= 3 and order[-1] == 0 and set(order) == set(range(len(sides)))
    return sides[order[:-1], 0] if is_loop else None


def stitch(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """The band of triangles, facing up, between two (N, 3) loops that run anticlockwise about z."""
    outer, inner = (np.roll(loop, -bearing(loop).argmin(), axis=0) for loop in (outer, inner))
    progress = [np.maximum.accumulate(np.unwrap(bearing(loop))) for loop in (outer, inner)]
    order = np.argsort(np.concatenate(progress), kind="stable")
    on_outer = order < len(outer)
    last_outer, last_inner = np.cumsum(on_outer) - on_outer - 1, np.cumsum(~on_outer) - ~on_outer - 1
    return np.stack([inner[last_inner], outer[last_outer], np.concatenate([outer, inner])[order]], axis=1)


def polar(bearings: np.ndarray, radii: np.ndarray | float, heights: np.ndarray | float = 0.0) -> np.ndarray:
    """(..., 3) points from bearings in radians, distances from the z axis and heights."""
    return np.stack(np.broadcast_arrays(radii * np.cos(bearings), radii * np.sin(bearings), heights), axis=-1)


def _starting_at(corners: np.ndarray, first: np.ndarray) -> np.ndarray:
    return np.take_along_axis(corners, ((first[:, None] + np.arange(3)) % 3)[..., None], axis=1)
