"""Ways for a ridge to heal. Training sees only the first, so the second tests how far SSA3D depends on it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA
from Training.simulation.extraction import extract


def membrane(jaw: Segmentation, tooth: int, rng: np.random.Generator) -> Segmentation:
    """A full ridge: a domed membrane over the socket."""
    return extract(jaw, [tooth], rng)


def resorbed(jaw: Segmentation, tooth: int, rng: np.random.Generator) -> Segmentation:
    """Lost bone: a thin plate carried on from the gum around, sunk, dimpled and flat on the cheek side.

    It shares the membrane's triangles and the neighbours' walls, but not its shape.
    """
    healed = extract(jaw, [tooth], rng)
    axes, centre = jaw.arch.axes(tooth), jaw.arch.centre(tooth)
    before, points = ((transform_points(jaw.pose, m.vertices) - centre) @ axes.T for m in (jaw.mesh, healed.mesh))
    on_teeth = np.zeros(len(points), bool)
    on_teeth[healed.mesh.faces[healed.labels != GINGIVA]] = True
    socket = np.setdiff1d(jaw.mesh.faces[jaw.labels == tooth], np.flatnonzero(on_teeth))
    from_socket = cKDTree(points[socket]).query(points)[0]
    # The plate is held by the gum that the extraction left alone and by the neighbours' gum lines.
    held = np.zeros(len(points), bool)
    held[: len(before)] = np.linalg.norm(points[: len(before)] - before, axis=1) < 1e-6
    held |= on_teeth
    held &= np.isin(np.arange(len(points)), healed.mesh.faces[healed.labels == GINGIVA]) & (from_socket < 3.5)
    plate = RBFInterpolator(points[held, :2], points[held, 2], smoothing=20.0)

    free = np.clip(cKDTree(points[on_teeth]).query(points)[0] / 2.5, 0, 1)
    free = free * (2 - free)
    near = from_socket < 1.5
    points[near, 2] += (free * (1 - from_socket / 1.5))[near] * (plate(points[near, :2]) - points[near, 2])
    along, across, _ = (points - points[socket].mean(axis=0)).T
    loss = free * np.exp(-((from_socket / 3.5) ** 2) - (along / 5) ** 2)
    dimple = np.exp(-(along**2 + across**2) / rng.uniform(2, 5))
    points[:, 2] -= loss * (rng.uniform(0.5, 1.8) + rng.uniform(0, 0.7) * dimple)
    points[:, 1] -= loss * rng.uniform(0.3, 1.5) * np.clip(across / 4, 0, 1)
    vertices = transform_points(np.linalg.inv(jaw.pose), points @ axes + centre)
    return replace(healed, mesh=Mesh(vertices, healed.mesh.faces, healed.mesh.space))


HEALINGS: dict[str, Callable[[Segmentation, int, np.random.Generator], Segmentation]] = {
    "membrane": membrane,
    "resorbed": resorbed,
}
