"""Solids given as fields that are negative inside, and their surfaces meshed as a scanner would mesh them."""

import numpy as np

from dentalscan.mesh.arrays import sum_by
from dentalscan.mesh.mesh import Mesh
from Training.simulation.cutting import Field, radius
from Training.simulation.motion import random_motion
from Training.simulation.surfaces import smooth

_BLUR = 0.13  # mm over which a scanner averages the surface, which rounds off every edge
_PROBES = _BLUR / 3**0.5 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
_JITTER = 0.11  # standard deviation of a vertex's place, as a share of the spacing
_NEWTON_STEPS = 3


def smooth_max(first: np.ndarray, second: np.ndarray, blend: np.ndarray | float) -> np.ndarray:
    """The intersection of two solids, with its edge rounded to a radius of about `blend` millimetres.

    In the middle of the rounded edge, both fields equal `-blend / 4`.
    """
    return np.maximum(first, second) + np.maximum(blend - np.abs(first - second), 0) ** 2 / (4 * blend)


def scanned(field: Field, reach: float, span: tuple[float, float], spacing: float, rng: np.random.Generator) -> Mesh:
    """The surface within `reach` of the z axis and between two heights, with edges of about `spacing` millimetres.

    The grid is turned at random and the vertices are scattered, so that no row of them follows the solid's shape.
    """
    turn = random_motion(rng)[:3, :3]
    half = np.abs(turn[:, 2]) * (span[1] - span[0]) / 2 + reach * np.hypot(turn[:, 0], turn[:, 1])
    first = np.array([0, 0, np.mean(span)]) - half @ turn
    i, j, k = np.ogrid[tuple(slice(count) for count in (2 * half / spacing).astype(int) + 2)]
    steps = spacing * turn
    points = np.stack(
        [
            (i * a + j * b + start).astype("f4") + (k * c).astype("f4")
            for start, a, b, c in zip(first, *steps, strict=True)
        ],
        axis=-1,
    )
    inside = (points[..., 2] > span[0]) & (points[..., 2] < span[1])
    inside[inside] = radius(points[inside]) < reach
    values = np.full(inside.shape, np.nan, np.float32)
    values[inside] = field(points[inside])

    corners, quads = _surface_nets(_without_saddles(values))
    even = smooth(Mesh(corners @ steps + first, _triangles(corners, quads)), np.ones(len(corners), bool), 1, 0.5)
    vertices = _onto_surface(field, even.vertices + rng.normal(0, _JITTER * spacing, corners.shape), spacing / 2)
    return Mesh(vertices, _triangles(vertices, quads))


def _without_saddles(values: np.ndarray) -> np.ndarray:
    """The samples with each square filled whose corners alternate in sign, since four faces would meet across it."""
    filling = True
    while filling:
        filling = False
        inside, outside = values < 0, values >= 0
        for axis in range(3):
            grid, solid, empty = (np.moveaxis(each, axis, 0) for each in (values, inside, outside))
            for step in (1, -1):
                grid, solid, empty = (each[:, ::step] for each in (grid, solid, empty))
                saddles = solid[:, :-1, :-1] & solid[:, 1:, 1:] & empty[:, 1:, :-1] & empty[:, :-1, 1:]
                if saddles.any():
                    grid[:, 1:, :-1][saddles], filling = -1e-3, True
    return values


def _surface_nets(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gibson's surface nets: a vertex in each cell that the surface passes, and a quad across each crossed edge.

    Returns (V, 3) vertices in grid steps and (Q, 4) quads that face the positive side. NaN is not sampled.
    """
    crossings, cells = [], []
    for axis in range(3):
        along, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        before, after = (values[(slice(None),) * axis + (part,)] for part in (slice(-1), slice(1, None)))
        crossed = ((before < 0) & (after >= 0)) | ((before >= 0) & (after < 0))
        start, low, high = np.argwhere(crossed), before[crossed], after[crossed]
        crossings.append(start + along * (low / (low - high))[:, None])
        around = start[:, None] + along + np.array([0 * u, u, u + v, v])
        cells.append(np.where((low < 0)[:, None, None], around, around[:, ::-1]))
    keys = np.ravel_multi_index(tuple(np.concatenate(cells).reshape(-1, 3).T), np.add(values.shape, 1))
    _, vertex, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = sum_by(vertex, np.repeat(np.concatenate(crossings), 4, axis=0), len(counts))
    return sums / counts[:, None], vertex.reshape(-1, 4)


def _triangles(vertices: np.ndarray, quads: np.ndarray) -> np.ndarray:
    """Each quad split along its shorter diagonal."""
    diagonals = np.linalg.norm(vertices[quads[:, :2]] - vertices[quads[:, 2:]], axis=2)
    quads = np.where(diagonals[:, :1] < diagonals[:, 1:], quads, np.roll(quads, 1, axis=1))
    return quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _onto_surface(field: Field, points: np.ndarray, longest_step: float) -> np.ndarray:
    """Newton's method on the blurred field. Four probes about each point give both its mean and its gradient."""
    for _ in range(_NEWTON_STEPS):
        values = field(points[:, None] + _PROBES)
        gradients = values @ _PROBES * 3 / (4 * _BLUR**2)
        slopes = np.maximum(np.linalg.norm(gradients, axis=1), 1e-6)
        points = (
            points - gradients * (np.clip(values.mean(axis=1) / slopes, -longest_step, longest_step) / slopes)[:, None]
        )
    return points
