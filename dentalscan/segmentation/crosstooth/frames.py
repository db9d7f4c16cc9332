"""The size and the frames in which the networks see a scan, alike in training and in use."""

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.mesh.downsampling import downsample_with_owners
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.paper_tools import pymeshlab_downsample
from dentalscan.teeth.numbers import ARCH, GINGIVA, LABELS, Jaw, successors

# The four ways to lay a scan along its principal axes without mirroring it.
HALF_TURNS = [np.diag(signs).astype(float) for signs in ([1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1])]
# The networks pool on a grid, so the least change of pose alters their answer a little. Poses therefore come from a
# lattice: a scan that another program has moved and rounded then lies on the grid exactly as it did before.
_QUATERNION_STEP = 1 / 30  # about 4 degrees
_ORIGIN_STEP = 1.0  # mm


def face_budget(mesh: Mesh, config: ModelConfig) -> int:
    """How many faces to downsample to: fewer for a small scan, so that its teeth get no more than a whole jaw's."""
    return max(200, min(config.faces, int(config.density * mesh.areas.sum())))


def downsample_for(config: ModelConfig, mesh: Mesh, faces: int | None = None) -> tuple[Mesh, np.ndarray]:
    """The mesh as a model sees it, on its budget of faces by default, and the coarse vertex of each fine one."""
    faces = faces or face_budget(mesh, config)
    if config.decimation == "pymeshlab":
        return pymeshlab_downsample(mesh, faces)
    return downsample_with_owners(mesh, faces, config.concave_weight)


def principal_axes(mesh: Mesh) -> np.ndarray:
    """The rotation onto the surface's principal axes, longest first, each pointing to the side of its longer tail."""
    weights = mesh.areas / mesh.areas.sum()
    offsets = mesh.centroids - weights @ mesh.centroids
    axes = np.linalg.eigh((offsets.T * weights) @ offsets)[1].T[::-1]
    along = axes @ offsets.T
    axes = axes * np.where((along * along * along) @ weights < 0, -1, 1)[:, None]
    axes[0] = np.cross(axes[1], axes[2])  # an arch is symmetric along the first, so its tail says least
    return axes


def standard_form(mesh: Mesh) -> tuple[Mesh, np.ndarray, np.ndarray]:
    """A welded mesh in a pose and an order that follow from its shape alone, whatever they were in its file.

    Returns that mesh, the rigid 4 x 4 matrix into its frame, and the (F,) new index of each face.
    """
    matrix = np.eye(4)
    matrix[:3, :3] = principal_axes(mesh)
    matrix[:3, 3] = -matrix[:3, :3] @ (mesh.areas @ mesh.centroids) / mesh.areas.sum()
    vertices = transform_points(matrix, mesh.vertices).astype(np.float32)
    by_place = np.argsort(vertices @ np.array([1, 1e-3, 1e-6]))
    a, b, c = _ranks(by_place).take(mesh.faces.T)
    low = np.minimum(np.minimum(a, b), c)
    second, third = np.where(a == low, b, np.where(b == low, c, a)), np.where(a == low, c, np.where(b == low, a, b))
    by_corners = np.argsort(low << 39 | (np.minimum(second, third) - low) << 16 | np.maximum(second, third) & 0xFFFF)
    faces = np.stack([low, second, third]).take(by_corners, axis=1).T
    return Mesh(vertices.take(by_place, axis=0), faces), matrix, _ranks(by_corners)


def _ranks(order: np.ndarray) -> np.ndarray:
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return ranks


def rotated(mesh: Mesh, rotation: np.ndarray) -> Mesh:
    """The mesh turned by a 3 x 3 rotation, with the origin amid its vertices at the height of the crowns."""
    vertices = mesh.vertices @ rotation.T
    origin = np.array([*vertices[:, :2].mean(axis=0), np.quantile(vertices[:, 2], 0.75)])
    return Mesh(vertices - snapped_point(origin), mesh.faces)


def snapped_point(point: np.ndarray) -> np.ndarray:
    """The nearest point of the lattice."""
    return np.round(point / _ORIGIN_STEP) * _ORIGIN_STEP


def snapped_rotation(rotation: np.ndarray) -> np.ndarray:
    """The nearest 3 x 3 rotation of the lattice."""
    return Rotation.from_quat(np.round(Rotation.from_matrix(rotation).as_quat() / _QUATERNION_STEP)).as_matrix()


def class_numbers(jaw: Jaw) -> np.ndarray:
    """(17,) the FDI number that each of CrossTooth's classes has in a jaw."""
    return np.array([GINGIVA, *(ARCH[jaw] if jaw == "upper" else ARCH[jaw][::-1])])


def classes_of(labels: np.ndarray, jaw: Jaw) -> np.ndarray:
    """CrossTooth's classes for FDI numbers. A primary tooth has its successor's."""
    table = np.zeros(LABELS, np.int64)
    table[class_numbers(jaw)] = np.arange(len(class_numbers(jaw)))
    return table[successors(labels)]
