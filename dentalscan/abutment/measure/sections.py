"""Where a plane through an axis cuts a surface."""

import numpy as np

from dentalscan.mesh.mesh import Mesh


def cut(local: Mesh, azimuth: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut a mesh, given in a frame's coordinates, with the plane that holds the axis and an azimuth.

    Returns (S, 2, 2) segments, each end as its distance towards the azimuth and its height, and their (S,) faces.
    """
    cosine, sine = np.cos(azimuth), np.sin(azimuth)
    across = local.vertices @ [-sine, cosine, 0]
    a, b, c = ((across > 0)[corner] for corner in local.faces.T)
    faces = np.flatnonzero((a != b) | (b != c))
    start = local.faces[faces]
    end = np.roll(start, -1, axis=1)
    crossing = (across[start] > 0) != (across[end] > 0)
    start, end = start[crossing], end[crossing]
    share = across[start] / (across[start] - across[end])
    points = local.vertices[start] + share[:, None] * (local.vertices[end] - local.vertices[start])
    return (points @ [[cosine, 0], [sine, 0], [0, 1]]).reshape(-1, 2, 2), faces


def crossings(segments: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where (S, 2, 2) segments have one of the sorted `positions` as their first coordinate.

    Returns each crossing's index among the positions, and its second coordinate.
    """
    (u0, v0), (u1, v1) = segments[:, 0].T, segments[:, 1].T
    first = np.searchsorted(positions, np.minimum(u0, u1))
    counts = np.searchsorted(positions, np.maximum(u0, u1)) - first
    segment = np.repeat(np.arange(len(segments)), counts)
    index = np.arange(len(segment)) + (first - np.cumsum(counts) + counts)[segment]
    return index, v0[segment] + (positions[index] - u0[segment]) * (v1 - v0)[segment] / (u1 - u0)[segment]


def highest(index: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    """(count,) greatest height at each index, NaN where there is none."""
    top = np.full(count, -np.inf)
    np.maximum.at(top, index, heights)
    return np.where(np.isfinite(top), top, np.nan)
