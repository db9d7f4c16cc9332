"""The size and the frames in which the networks see a scan, alike in training and in use."""

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.config import ModelConfig
from dentalscan.segmentation.teeth import ARCH, GINGIVA, Jaw

# The four ways to lay a scan along its principal axes without mirroring it.
HALF_TURNS = [np.diag(signs).astype(float) for signs in ([1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1])]


def face_budget(mesh: Mesh, config: ModelConfig) -> int:
    """How many faces to downsample to: fewer for a small scan, so that its teeth get no more than a whole jaw's."""
    return max(200, min(config.faces, int(config.density * mesh.areas.sum())))


def principal_axes(mesh: Mesh) -> np.ndarray:
    """The rotation onto the surface's principal axes, longest first, each pointing to the side of its longer tail."""
    weights = mesh.areas / mesh.areas.sum()
    offsets = mesh.centroids - weights @ mesh.centroids
    axes = np.linalg.eigh((offsets.T * weights) @ offsets)[1].T[::-1]
    axes = axes * np.where(weights @ (offsets @ axes.T) ** 3 < 0, -1, 1)[:, None]
    axes[0] = np.cross(axes[1], axes[2])  # an arch is symmetric along the first, so its tail says least
    return axes


def rotated(mesh: Mesh, rotation: np.ndarray) -> Mesh:
    """The mesh turned by a 3 x 3 rotation, with the origin amid its vertices at the height of the crowns."""
    vertices = mesh.vertices @ rotation.T
    return Mesh(vertices - [*vertices[:, :2].mean(axis=0), np.quantile(vertices[:, 2], 0.75)], mesh.faces)


def class_numbers(jaw: Jaw) -> np.ndarray:
    """(17,) the FDI number that each of CrossTooth's classes has in a jaw."""
    return np.array([GINGIVA, *(ARCH[jaw] if jaw == "upper" else ARCH[jaw][::-1])])


def classes_of(labels: np.ndarray, jaw: Jaw) -> np.ndarray:
    """CrossTooth's classes for FDI numbers."""
    table = np.zeros(49, np.int64)
    table[class_numbers(jaw)] = np.arange(len(class_numbers(jaw)))
    return table[labels]
