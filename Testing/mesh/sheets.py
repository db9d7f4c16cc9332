"""A wavy sheet of a jaw's size, for tests that need any valid mesh."""

from dataclasses import replace

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import typical_centres
from dentalscan.teeth.numbers import ARCH


def quads(side):
    corner = (np.arange(side - 1)[:, None] * side + np.arange(side - 1)).ravel()
    return corner[:, None] + [0, side, side + 1, 1]


def sheet(side=12, space=None):
    x, y = np.mgrid[-25 : 25 : side * 1j, -20 : 20 : side * 1j].reshape(2, -1)
    vertices = np.stack([x, y, 4 * np.sin(x / 3) + y / 7], axis=1).astype(np.float32).astype(np.float64)
    return Mesh(vertices, quads(side)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), space)


def corners(mesh):
    return mesh.vertices[mesh.faces]


def painted(jaw="lower", without=(), space=None):
    """A segmentation with a disc for each tooth of an average arch, up to the second molars."""
    flat = sheet(60, space)
    mesh = replace(flat, vertices=flat.vertices * [1.5, 1.5, 0.25])
    labels = np.zeros(len(mesh.faces), np.int64)
    for number, centre in zip(ARCH[jaw], typical_centres(jaw), strict=True):
        if number % 10 < 8 and number not in without:
            labels[np.linalg.norm((mesh.centroids - centre)[:, :2], axis=1) < 3] = number
    confidence = {int(number): 0.5 if number % 10 == 7 else 0.99 for number in np.unique(labels)[1:]}
    return Segmentation(mesh, labels, jaw, np.eye(4), confidence, ("a warning",))


def patient(number, jaw="lower", source=None):
    """A painted jaw whose shape is that of no other `number`."""
    result = painted(jaw)
    return replace(result, mesh=replace(result.mesh, vertices=result.mesh.vertices + number, source=source))
