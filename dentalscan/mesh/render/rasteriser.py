"""A perspective rasteriser that needs no display and no OpenGL."""

from dataclasses import dataclass

import numpy as np

from dentalscan.mesh.arrays import expand_runs, unit
from dentalscan.mesh.mesh import Mesh

BACKGROUND = -1
_NEAR = 0.05
_FACES_AT_ONCE = 16384  # pieces that stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera at `eye`. The rows of `axes` point right, up and backwards, as in OpenGL."""

    eye: np.ndarray
    axes: np.ndarray
    fov_degrees: float

    @classmethod
    def looking_at(
        cls, target: np.ndarray, direction: np.ndarray, distance: float, up: np.ndarray, fov_degrees: float
    ) -> "Camera":
        """A camera `distance` away from `target`, on the side that `direction` points to."""
        back = unit(np.asarray(direction, float))
        right = unit(np.cross(up, back))
        return cls(np.asarray(target) + distance * back, np.stack([right, np.cross(back, right), back]), fov_degrees)

    def project(self, points: np.ndarray, size: int) -> np.ndarray:
        """(N, 3) column, row and depth of points in a square image. Pixel centres are at whole numbers."""
        right, up, back = self.axes @ (points - self.eye).T
        scale = size / 2 / np.tan(np.radians(self.fov_degrees) / 2) / np.maximum(-back, _NEAR)
        middle = (size - 1) / 2
        return np.stack([middle + right * scale, middle - up * scale, -back]).T


def rasterise(mesh: Mesh, camera: Camera, size: int) -> np.ndarray:
    """(size, size) index of the nearest face at each pixel, or BACKGROUND. Both sides of a face are drawn."""
    projected = np.ascontiguousarray(camera.project(mesh.vertices, size).T, np.float32)
    # Each entry holds the bits of the inverse depth above the face's index, so the largest is the nearest face.
    buffer = np.full(size * size, BACKGROUND, np.int64)
    for first in range(0, len(mesh.faces), _FACES_AT_ONCE):
        corners = projected.take(mesh.faces[first : first + _FACES_AT_ONCE].T, axis=1)
        pixels, faces, nearness = _fragments(corners, size)
        np.maximum.at(buffer, pixels, nearness.view(np.int32).astype(np.int64) << 32 | (faces + first))
    return buffer.astype(np.int32).reshape(size, size)


def _fragments(corners: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixel, face and inverse depth of all that (3 coordinates, 3 corners, F) screen triangles cover."""
    top, rows = _span(corners[1].min(axis=0), corners[1].max(axis=0), size)
    _, columns = _span(corners[0].min(axis=0), corners[0].max(axis=0), size)
    drawn = np.flatnonzero((rows > 0) & (columns > 0) & (corners[2].min(axis=0) > _NEAR))
    line_face, row = expand_runs(top[drawn], rows[drawn])
    line_face = drawn[line_face]

    # Where each scan line crosses each of its triangle's three sides.
    x, y, depth = corners.take(line_face, axis=2)
    following = [1, 2, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        along = (row.astype(np.float32) - y) / (y[following] - y)
        along[~((along >= 0) & (along <= 1))] = np.nan
    crossing = x + along * (x[following] - x)
    nearness = (1 - along) / depth + along / depth[following]
    left, right = np.fmin.reduce(crossing), np.fmax.reduce(crossing)
    at_left = np.where(crossing == left, nearness, 0).max(axis=0)
    at_right = np.where(crossing == right, nearness, 0).max(axis=0)

    line, column = expand_runs(*_span(np.nan_to_num(left, nan=1), np.nan_to_num(right), size))
    share = (column.astype(np.float32) - left[line]) / np.maximum(right - left, np.float32(1e-6))[line]
    return row[line] * size + column, line_face[line], at_left[line] + share * (at_right - at_left)[line]


def _span(low: np.ndarray, high: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The first pixel centre between two screen coordinates, and how many there are."""
    first = np.ceil(np.clip(low, 0, size)).astype(np.int64)
    last = np.floor(np.clip(high, -1, size - 1)).astype(np.int64)
    return first, np.maximum(last - first + 1, 0)
