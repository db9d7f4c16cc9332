"""Where planes through an axis cut a surface. Meshes are in a frame's coordinates, with z along the axis."""

from dataclasses import dataclass

import numpy as np

from dentalscan.mesh.arrays import expand_runs
from dentalscan.mesh.mesh import Mesh

BEARINGS = 72
AZIMUTHS = np.arange(BEARINGS) * 2 * np.pi / BEARINGS  # 0 is mesial, and pi / 2 buccal
DIRECTIONS = np.column_stack([np.cos(AZIMUTHS), np.sin(AZIMUTHS)])
SIDES = {"buccal": BEARINGS // 4, "lingual": 3 * BEARINGS // 4, "mesial": 0, "distal": BEARINGS // 2}


@dataclass(frozen=True, eq=False)
class Fan:
    """Sections along every bearing: (S, 2, 2) `segments` of radii and heights, with their (S,) bearings and faces."""

    segments: np.ndarray
    bearings: np.ndarray
    faces: np.ndarray


def cut(local: Mesh, azimuth: float) -> tuple[np.ndarray, np.ndarray]:
    """Cut a mesh with the plane that holds the axis and an azimuth.

    Returns (S, 2, 2) segments, each end as its distance towards the azimuth and its height, and their (S,) faces.
    """
    direction = np.array([np.cos(azimuth), np.sin(azimuth)])
    a, b, c = ((local.vertices[:, :2] @ [-direction[1], direction[0]] > 0)[corner] for corner in local.faces.T)
    faces = np.flatnonzero((a != b) | (b != c))
    segments, crossed = _cut_triangles(_corners(local, faces), np.tile(direction, (len(faces), 1)))
    return segments, faces[crossed]


def cut_fan(local: Mesh, reach: float) -> Fan:
    """Cut the faces that may come within `reach` mm of the axis with the half-plane of each bearing."""
    x, y, _ = local.vertices.T
    beyond = np.packbits([x > reach, x < -reach, y > reach, y < -reach], axis=0)[0]
    a, b, c = (beyond[corner] for corner in local.faces.T)
    faces = np.flatnonzero((a & b & c) == 0)
    turns = (np.arctan2(y, x) * BEARINGS / (2 * np.pi))[np.ascontiguousarray(local.faces.take(faces, axis=0).T)]
    turns -= BEARINGS * np.rint((turns - turns[0]) / BEARINGS)
    low, high = turns.min(0), turns.max(0)
    first, last = np.ceil(low - 1e-6).astype(int), np.floor(high + 1e-6).astype(int)
    # A face that spans half the circle holds the axis, and so meets every half-plane.
    row, bearings = expand_runs(first, np.where(high - low > BEARINGS / 2 - 1, BEARINGS, last - first + 1))
    faces, bearings = faces[row], bearings % BEARINGS
    segments, crossed = _cut_triangles(_corners(local, faces), DIRECTIONS.take(bearings, axis=0))
    return Fan(segments, bearings[crossed], faces[crossed])


def crossings(segments: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where (S, 2, 2) segments have one of the sorted `positions` as their first coordinate.

    Returns each crossing's segment, its index among the positions, and its second coordinate.
    """
    (u0, v0), (u1, v1) = segments[:, 0].T, segments[:, 1].T
    first, last = np.searchsorted(positions, np.sort([u0, u1], axis=0))
    segment, index = expand_runs(first, last - first)
    return segment, index, v0[segment] + (positions[index] - u0[segment]) * (v1 - v0)[segment] / (u1 - u0)[segment]


def on_bearings(bearings: np.ndarray, radii: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(N, 3) local points from their bearings' indices, radii and heights."""
    return np.column_stack([DIRECTIONS[bearings] * radii[:, None], heights])


def _corners(mesh: Mesh, faces: np.ndarray) -> np.ndarray:
    """`take` gathers rows several times faster than indexing does."""
    return mesh.vertices.take(mesh.faces.take(faces, axis=0), axis=0)


def _cut_triangles(triangles: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The segments in which (N, 3, 3) triangles meet the planes of their (N, 2) directions, and which ones do."""
    x, y, z = triangles.transpose(2, 0, 1)
    cosine, sine = directions.T[..., None]
    across, points = y * cosine - x * sine, np.stack([x * cosine + y * sine, z], axis=-1)
    face, start = np.nonzero((across > 0) != (np.roll(across, -1, axis=1) > 0))
    end = (start + 1) % 3
    (before, after), (first, last) = (
        values.reshape(-1, *values.shape[2:]).take([3 * face + start, 3 * face + end], axis=0)
        for values in (across, points)
    )
    ends = first + (before / (before - after))[:, None] * (last - first)
    return ends.reshape(-1, 2, 2), face[::2]
