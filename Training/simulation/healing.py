"""Ways for a ridge to heal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.extraction import extract
from Training.simulation.surfaces import smooth

_PAPILLA = 2.5  # mm from a tooth, within which it holds the ridge up
_RESORPTION_REACH = 17.0  # mm from the socket


def membrane(jaw: Segmentation, tooth: int, rng: np.random.Generator) -> Segmentation:
    """A full ridge: a domed membrane over the socket."""
    return extract(jaw, [tooth], rng)


def resorbed(jaw: Segmentation, tooth: int, rng: np.random.Generator, severity: float = 1.0) -> Segmentation:
    """Lost bone: the full ridge sunk, rounded and narrowed, most of all from the cheek side.

    A `severity` over 1 is a ridge that has been bare for years.
    """
    healed = extract(jaw, [tooth], rng)
    axes, centre = jaw.arch.axes(tooth), jaw.arch.centre(tooth)
    points = (transform_points(jaw.pose, healed.mesh.vertices) - centre) @ axes.T
    on_teeth = np.zeros(len(points), bool)
    on_teeth[healed.mesh.faces[healed.labels != GINGIVA]] = True
    socket = np.setdiff1d(jaw.mesh.faces[jaw.labels == tooth], np.flatnonzero(on_teeth))
    along, across, up = (points - np.median(points[socket], axis=0)).T
    near = np.sqrt(along**2 + across**2 + up**2) < _RESORPTION_REACH
    free = np.minimum(cKDTree(points[on_teeth]).query(points[near], distance_upper_bound=_PAPILLA)[0] / _PAPILLA, 1)
    loss = np.zeros(len(points))
    loss[near] = free * (2 - free)
    loss *= np.exp(-((along / 7) ** 4) - (across / 10) ** 4 - (up / 8) ** 4)
    points[:, 2] -= loss * (rng.uniform(0.5, 2.5) + 2.5 * (severity - 1))
    narrowing = np.where(across > 0, rng.uniform(0.1, 0.4), rng.uniform(0, 0.25))
    points[:, 1] -= loss * np.clip(across, -5, 5) * (narrowing + 0.2 * (severity - 1))
    rounded = smooth(Mesh(points, healed.mesh.faces), loss > 0.3, 3).vertices
    vertices = transform_points(np.linalg.inv(jaw.pose), rounded @ axes + centre)
    return replace(healed, mesh=Mesh(vertices, healed.mesh.faces, healed.mesh.space))


HEALINGS: dict[str, Callable[[Segmentation, int, np.random.Generator], Segmentation]] = {
    "membrane": membrane,
    "resorbed": resorbed,
    "atrophic": partial(resorbed, severity=1.7),
}
