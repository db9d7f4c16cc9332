"""A wavy sheet of a jaw's size, for tests that need any valid mesh."""

import numpy as np

from dentalscan.mesh.mesh import Mesh


def quads(side):
    corner = (np.arange(side - 1)[:, None] * side + np.arange(side - 1)).ravel()
    return corner[:, None] + [0, side, side + 1, 1]


def sheet(side=12, space=None):
    x, y = np.mgrid[-25 : 25 : side * 1j, -20 : 20 : side * 1j].reshape(2, -1)
    vertices = np.stack([x, y, 4 * np.sin(x / 3) + y / 7], axis=1).astype(np.float32).astype(np.float64)
    return Mesh(vertices, quads(side)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), space)


def corners(mesh):
    return mesh.vertices[mesh.faces]
