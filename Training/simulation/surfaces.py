"""Smooth random fields and smoothing, which the simulations share."""

import numpy as np

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import edges, graph


def waves(points: np.ndarray, rng: np.random.Generator, wavelength: float) -> np.ndarray:
    """(N,) smooth random values of unit variance at (N, 3) points, varying over about `wavelength` millimetres."""
    frequencies = unit(rng.normal(size=(6, 3))) * rng.uniform(0.6, 1.4, (6, 1)) * 2 * np.pi / wavelength
    phases = (points @ frequencies.T + rng.uniform(0, 2 * np.pi, 6)).astype(np.float32)
    return np.sin(phases) @ np.full(6, 3**-0.5)


def smooth(mesh: Mesh, movable: np.ndarray, rounds: int, rate: float = 0.6) -> Mesh:
    """Move the (V,) `movable` vertices towards the mean of their neighbours, `rounds` times."""
    links = graph(edges(mesh.faces)[0], len(mesh.vertices))[movable]
    degree = links.getnnz(axis=1)[:, None]
    vertices = mesh.vertices.copy()
    for _ in range(rounds):
        vertices[movable] += rate * (links @ vertices - degree * vertices[movable]) / np.maximum(degree, 1)
    return Mesh(vertices, mesh.faces, mesh.space)
