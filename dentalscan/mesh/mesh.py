"""The triangle mesh that every other part passes around."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dentalscan.files.identity import Identity
from dentalscan.mesh.arrays import unit

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # half a turn about z, so also RAS to LPS


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 affine matrix to (..., 3) points."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    """The rotation, never a mirroring, that is closest to a 3 x 3 matrix."""
    u, _, vt = np.linalg.svd(matrix)
    return u @ np.diag([1, 1, np.sign(np.linalg.det(u @ vt))]) @ vt


def rigid_fit(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rigid 4 x 4 matrix that takes (N, 3) points nearest to others, by the Kabsch algorithm."""
    matrix = np.eye(4)
    matrix[:3, :3] = nearest_rotation((target - target.mean(axis=0)).T @ (source - source.mean(axis=0)))
    matrix[:3, 3] = target.mean(axis=0) - matrix[:3, :3] @ source.mean(axis=0)
    return matrix


@dataclass(frozen=True, eq=False)
class Mesh:
    """(V, 3) float vertices in millimetres and (F, 3) integer faces. Neither is changed in place.

    `space` is the SPACE tag of the file it came from, "LPS" or "RAS", if it had one. `source` is that file.
    """

    vertices: np.ndarray
    faces: np.ndarray
    space: str | None = None
    source: Path | None = field(default=None, kw_only=True)

    @cached_property
    def identity(self) -> Identity:
        """Which scan this is. Sharing vertices, saving, and turning between LPS and RAS make no difference."""
        corners = np.abs(self.vertices).astype(np.float32).take(self.faces.ravel(), axis=0)
        return Identity(hashlib.sha256(corners.data).hexdigest(), self.source)

    @cached_property
    def centroids(self) -> np.ndarray:
        """(F, 3) face centres."""
        a, b, c = (self.vertices.take(corner, axis=0) for corner in self.faces.T)
        return (a + b + c) / 3

    @cached_property
    def area_vectors(self) -> np.ndarray:
        """(F, 3) face normals, each as long as its face's area."""
        a, b, c = (self.vertices.take(corner, axis=0) for corner in self.faces.T)
        (x, y, z), (u, v, w) = (b - a).T, (c - a).T
        return np.stack([y * w - z * v, z * u - x * w, x * v - y * u], axis=1) / 2

    @cached_property
    def areas(self) -> np.ndarray:
        """(F,) face areas in square millimetres."""
        return np.sqrt(np.einsum("ij,ij->i", self.area_vectors, self.area_vectors))

    @cached_property
    def face_normals(self) -> np.ndarray:
        """(F, 3) unit normals by the right-hand rule."""
        return unit(self.area_vectors)

    @cached_property
    def vertex_normals(self) -> np.ndarray:
        """(V, 3) unit normals, weighted by area."""
        return unit(self.sum_at_vertices(self.area_vectors))

    def sum_at_vertices(self, face_values: np.ndarray) -> np.ndarray:
        """Add (F, C) face values into the (V, C) vertices at their corners."""
        from scipy.sparse import csc_matrix

        corners = self.faces.size
        incidence = csc_matrix(
            (np.ones(corners, face_values.dtype), self.faces.ravel(), np.arange(0, corners + 1, 3)),
            shape=(len(self.vertices), len(self.faces)),
        )
        return incidence @ face_values

    def transformed(self, matrix: np.ndarray) -> "Mesh":
        """A copy under a 4 x 4 affine matrix. Mirroring also reverses the winding, so outside stays outside."""
        faces = self.faces if np.linalg.det(matrix[:3, :3]) > 0 else self.faces[:, ::-1]
        return replace(self, vertices=transform_points(matrix, self.vertices), faces=faces)

    def inside_out(self) -> "Mesh":
        """A copy with every face wound the other way, from the same first corner."""
        return replace(self, faces=self.faces[:, [0, 2, 1]])

    def bulge(self, faces: np.ndarray | slice = slice(None)) -> float:
        """Three times the volume between a cap of faces and its centre: negative if the cap is wound inside out."""
        return float(np.vdot(self.centroids[faces] - self.centroids[faces].mean(axis=0), self.area_vectors[faces]))

    def wound_outwards(self) -> "Mesh":
        """A closed mesh or a cap, turned inside out if its normals point inwards."""
        return self if self.bulge() > 0 else self.inside_out()

    def submesh(self, keep: np.ndarray) -> "Mesh":
        """The faces that a mask or index array selects, in order, with only the vertices they use."""
        faces = self.faces[keep]
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        return replace(self, vertices=self.vertices[used], faces=(np.cumsum(used) - 1)[faces])


def concatenate(meshes: list[Mesh]) -> Mesh:
    """One mesh holding all the faces, in order."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
    )
