"""Samples of triangles and distances between them, whatever their size, winding or welding."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh

_PLASTIC = 1.324717957244746  # Its powers step through a square more evenly than random numbers do.


@dataclass(frozen=True, eq=False)
class Samples:
    """(N, 3) points spread evenly by area, their unit normals of either sign, and the (N,) face that each is on."""

    points: np.ndarray
    normals: np.ndarray
    faces: np.ndarray

    def __getitem__(self, keep: np.ndarray | slice) -> "Samples":
        return Samples(self.points[keep], self.normals[keep], self.faces[keep])

    def __len__(self) -> int:
        return len(self.points)

    def thinned(self, count: int) -> "Samples":
        """At most `count` of the samples, still spread evenly."""
        return self[:: len(self) // count + 1]


def sample_evenly(mesh: Mesh, density: float, most: int = 200_000) -> Samples:
    """`density` samples to the square millimetre, but no more than `most`."""
    area = np.cumsum(mesh.areas)
    count = min(int(area[-1] * density), most) if len(area) else 0
    steps = np.arange(count) + 0.5
    faces = np.searchsorted(area, steps * area[-1:] / max(count, 1)) if count else np.zeros(0, int)
    square = steps[:, None] / [_PLASTIC, _PLASTIC**2] % 1
    u, v = np.where(square.sum(1, keepdims=True) > 1, 1 - square, square).T[..., None]
    a, b, c = (mesh.vertices[corner] for corner in mesh.faces[faces].T)
    return Samples(a + u * (b - a) + v * (c - a), mesh.face_normals[faces], faces)


def with_smooth_normals(samples: Samples, neighbours: int = 8) -> Samples:
    """Average the scanner's noise out of the normals, but not across sharp edges."""
    if len(samples) < neighbours:
        return samples
    near = samples.normals[cKDTree(samples.points).query(samples.points, neighbours)[1]]
    agreement = np.einsum("nki,ni->nk", near, samples.normals)
    normals = unit(np.einsum("nki,nk->ni", near, np.sign(agreement) * (np.abs(agreement) > 0.7)))
    return Samples(samples.points, normals, samples.faces)


def faces_within(mesh: Mesh, frame: Frame, low: tuple[float, ...], high: tuple[float, ...]) -> np.ndarray:
    """Indices of the faces that may reach into the box between two local corners."""
    local = frame.local(mesh.vertices)
    beyond = (np.hstack([local < low, local > high]) @ 2 ** np.arange(6, dtype=np.uint8)).astype(np.uint8)
    a, b, c = mesh.faces.T
    return np.flatnonzero(beyond[a] & beyond[b] & beyond[c] == 0)


def closest_on_triangles(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """The point of each (N, 3, 3) triangle that is nearest its (N, 3) point."""
    offsets = points[:, None] - triangles
    sides = np.roll(triangles, -1, axis=1) - triangles
    normals = unit(np.cross(sides[:, 0], sides[:, 1]))
    inside = (np.einsum("nki,ni->nk", np.cross(sides, offsets), normals) > 0).all(1)
    on_plane = points - (offsets[:, 0] * normals).sum(1, keepdims=True) * normals
    shares = np.clip((offsets * sides).sum(2) / np.maximum((sides**2).sum(2), 1e-20), 0, 1)
    residuals = offsets - shares[..., None] * sides
    on_border = points - residuals[np.arange(len(points)), (residuals**2).sum(2).argmin(1)]
    return np.where(inside[:, None], on_plane, on_border)


def distances_to(mesh: Mesh, points: np.ndarray, density: float = 8.0) -> np.ndarray:
    """(N,) distances from points to a surface: to the triangle under the nearest of its samples."""
    samples = sample_evenly(mesh, density)
    if not len(samples):
        return np.full(len(points), np.inf)
    faces = samples.faces[cKDTree(samples.points, balanced_tree=False).query(points)[1]]
    return np.linalg.norm(closest_on_triangles(points, mesh.vertices[mesh.faces[faces]]) - points, axis=1)


def shortest_line(first: Mesh, second: Mesh) -> np.ndarray:
    """(2, 3) ends of the shortest line from one crown to another."""
    meshes = (first, second)
    a, b = (sample_evenly(mesh, max(25, 2 / (mesh.areas.sum() + 1e-9))) for mesh in meshes)
    for count, step in ((400, 12), (200, 1)):
        a = a[_nearest(a.points, b.points[::step], count)]
        b = b[_nearest(b.points, a.points, count)]
    distances = np.linalg.norm(a.points[:, None] - b.points, axis=2)
    i, j = np.unravel_index(np.argsort(distances, axis=None)[:300], distances.shape)
    start = end = a.points[i]
    for _ in range(6):
        end = closest_on_triangles(start, second.vertices[second.faces[b.faces[j]]])
        start = closest_on_triangles(end, first.vertices[first.faces[a.faces[i]]])
    best = np.linalg.norm(end - start, axis=1).argmin()
    return np.stack([start[best], end[best]])


def _nearest(points: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(cKDTree(others).query(points)[0])[:count]
