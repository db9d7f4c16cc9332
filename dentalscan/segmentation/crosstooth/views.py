"""CrossTooth's rendered views of a jaw, and the pixel at which each view sees each face."""

from dataclasses import dataclass

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import BACKGROUND, Camera, rasterise
from dentalscan.segmentation.crosstooth.paper_tools import pyrender_brightness

HIDDEN = -1
_DISTANCE = 110.0  # mm; fixed, so that a tooth has one size in the pictures whatever part of the jaw was scanned
_FOV_DEGREES = 40.0
_SAME_SURFACE = 1.0  # mm of depth within which a face counts as the surface seen at its pixel


@dataclass(frozen=True)
class Views:
    """(V, 2, S, S) images of brightness and cover, the (V, S, S) face at each pixel, and each face's (V, F) pixel.

    A face's pixel is a flat index into an image of half the size, as the image stream returns it, or HIDDEN.
    """

    images: np.ndarray
    faces: np.ndarray
    pixels: np.ndarray


def cameras(count: int) -> list[Camera]:
    """Cameras on the upper hemisphere of the jaw frame that look at its origin: one overhead, the rest in rings."""
    rings = max(1, round(np.sqrt(count) / 2))
    directions = [np.array([0, -1e-3, 1])]
    for ring, members in enumerate(np.array_split(np.arange(count - 1), rings)):
        elevation = np.radians(20 + 50 * (ring + 0.5) / rings)
        for azimuth in 2 * np.pi * (np.arange(len(members)) + 0.5) / len(members):
            directions.append(np.array([np.sin(azimuth), np.cos(azimuth), np.tan(elevation)]))
    return [
        Camera.looking_at(np.zeros(3), direction, _DISTANCE, np.array([0, 0, 1]), _FOV_DEGREES)
        for direction in directions
    ]


def brightness(normals: np.ndarray) -> np.ndarray:
    """Matt shading under a white light that shines straight down. It wraps round, so undercuts keep their shape."""
    return (1 + normals[:, 2]) / 2


def render_views(mesh: Mesh, rig: list[Camera], size: int, renderer: str = "own") -> Views:
    """Draw a mesh that is in the jaw frame from each camera."""
    faces = np.stack([rasterise(mesh, camera, size) for camera in rig])
    covered = faces != BACKGROUND
    shaded = pyrender_brightness(mesh, rig, size) if renderer == "pyrender" else brightness(mesh.face_normals)[faces]
    images = np.stack([(4 * shaded - 2) * covered, covered], axis=1).astype(np.float32)
    return Views(
        images, faces, np.stack([_pixels(mesh, camera, seen) for camera, seen in zip(rig, faces, strict=True)])
    )


def _pixels(mesh: Mesh, camera: Camera, seen: np.ndarray) -> np.ndarray:
    size = len(seen)
    column, row, depth = camera.project(mesh.centroids, size).T
    column, row = np.rint(column).astype(np.int64), np.rint(row).astype(np.int64)
    inside = (column >= 0) & (column < size) & (row >= 0) & (row < size)
    front = seen.take(row * size + column, mode="clip")
    facing = np.einsum("ij,ij->i", mesh.area_vectors, camera.eye - mesh.centroids) > 0
    visible = inside & facing & (front != BACKGROUND) & (depth < depth[front] + _SAME_SURFACE)
    return np.where(visible, row // 2 * (size // 2) + column // 2, HIDDEN)
