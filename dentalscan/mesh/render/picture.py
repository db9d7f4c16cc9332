"""Shaded pictures of a mesh, for people to look at."""

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

from dentalscan.files.atomic import replacing
from dentalscan.files.paths import PathLike
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import BACKGROUND, Camera, rasterise
from dentalscan.mesh.repair import weld

PAPER = (255, 255, 255)
_OVERSAMPLING = 1.5
_PIXELS_AT_ONCE = 16384  # pieces that stay in the processor's cache
_FOV_DEGREES = 12.0
_KEY_LIGHT = unit(np.array([-0.35, 0.45, 1.0]))  # Right, up and towards the viewer.


def framing(points: np.ndarray, direction: np.ndarray, up: np.ndarray, margin: float = 0.06) -> Camera:
    """A distant camera on the side that `direction` points to, whose square picture just holds (N, 3) points."""
    axes = Camera.looking_at(np.zeros(3), direction, 1, up, _FOV_DEGREES).axes
    seen = points @ axes.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    half = (high - low) / 2
    distance = half[:2].max() * (1 + margin) / np.tan(np.radians(_FOV_DEGREES) / 2) + half[2]
    return Camera.looking_at((low + half) @ axes, direction, distance, up, _FOV_DEGREES)


def shade(mesh: Mesh, face_colours: np.ndarray, camera: Camera, size: int) -> Image.Image:
    """A square picture on white, lit from over the viewer's left shoulder. `face_colours` is (F, 3), 0 to 255."""
    fine = round(size * _OVERSAMPLING)
    seen = rasterise(mesh, camera, fine)
    covered = seen != BACKGROUND
    normals, depths = _surface_at_pixels(weld(mesh), camera, seen)
    diffuse = np.clip(normals @ _KEY_LIGHT.astype(np.float32), 0, 1)
    gloss = np.clip(normals @ unit(_KEY_LIGHT + np.array([0, 0, 1])).astype(np.float32), 0, 1) ** 60
    light = (0.42 + 0.46 * diffuse + 0.18 * normals[:, 2]) * _openness(depths, covered)
    pixels = np.full((fine, fine, 3), PAPER, np.uint8)
    pixels[covered] = np.clip(face_colours[seen[covered]] * light[:, None] + 45 * gloss[:, None], 0, 255)
    return Image.fromarray(pixels).resize((size, size), Image.Resampling.LANCZOS)


def save_picture(path: PathLike, image: Image.Image) -> None:
    """Write a picture atomically, in the format that its name asks for."""
    with replacing(path) as temporary:
        image.save(temporary)


def _surface_at_pixels(mesh: Mesh, camera: Camera, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At each covered pixel, the smooth normal in the camera's axes, turned to the viewer, and the depth."""
    rows, columns = np.nonzero(seen != BACKGROUND)
    projected = np.ascontiguousarray(camera.project(mesh.vertices, len(seen)).T, np.float32)
    turned = (camera.axes @ mesh.vertex_normals.T).astype(np.float32)
    normals, depths = np.empty((3, len(rows)), np.float32), np.empty(len(rows), np.float32)
    for first in range(0, len(rows), _PIXELS_AT_ONCE):
        piece = slice(first, first + _PIXELS_AT_ONCE)
        corners = np.ascontiguousarray(mesh.faces.take(seen[rows[piece], columns[piece]], axis=0).T)
        x, y, depth = projected.take(corners, axis=1)
        x, y = x - columns[piece].astype(np.float32), y - rows[piece].astype(np.float32)
        weights = np.abs(x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]) + np.float32(1e-9)
        weights /= weights.sum(axis=0)
        normal = (weights * turned.take(corners, axis=1)).sum(axis=1)
        normals[:, piece] = unit(normal.T).T * np.where(normal[2] < 0, np.float32(-1), np.float32(1))
        depths[piece] = (weights * depth).sum(axis=0)
    return normals.T, depths


def _openness(depths: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Less than one where a pixel lies deeper than those around it, as fissures and gaps between teeth do."""
    depth = np.zeros(covered.shape, np.float32)
    depth[covered] = depths
    width = len(covered) // 40 + 1
    around = uniform_filter(depth, width)[covered] / uniform_filter(covered.astype(np.float32), width)[covered]
    return 1 - 0.3 * np.tanh(np.maximum(depths - around, 0) / 0.8)
