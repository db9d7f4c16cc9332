"""Cheap changes made to a prepared jaw each time it is drawn."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.crosstooth.frames import HALF_TURNS, principal_axes
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import crown_centres, teeth_in
from dentalscan.teeth.numbers import ARCH, GINGIVA, SLOTS, contralateral, successors
from Training.simulation.crowns import move_crowns
from Training.simulation.surfaces import waves


def reshape(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Another mouth like this one: teeth nudged, the arch bent and scaled, and half the time its mirror image."""
    mesh = _nudge_teeth(jaw, rng) if rng.random() < 0.6 else jaw.mesh
    vertices = mesh.vertices
    for wavelength, amplitude in ((70, 1.3), (22, 0.35), (8, 0.08)):
        bend = np.stack([waves(vertices, rng, wavelength) for _ in range(3)], axis=1)
        vertices = vertices + bend * amplitude * rng.random()
    stretch = (
        np.diag(rng.uniform([0.93, 0.93, 0.88], [1.07, 1.07, 1.18])) + rng.normal(0, 0.02, (3, 3))
    ) * rng.uniform(0.92, 1.06)
    mesh = Mesh(vertices @ stretch, mesh.faces)
    if rng.random() < 0.5:
        return replace(jaw, mesh=mesh)
    numbers, index = np.unique(jaw.labels, return_inverse=True)
    mirrored = np.array([number and contralateral(number) for number in numbers.tolist()])[index]
    return replace(jaw, mesh=mesh.transformed(np.diag([-1.0, 1, 1, 1])), labels=mirrored)


def cut_at_a_contact(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """One side of an upright plane between two neighbours, mostly the central incisors. It leaves remnants of teeth."""
    centres = crown_centres(jaw.mesh, successors(jaw.labels))
    slot = SLOTS // 2 - 1 if rng.random() < 0.75 else rng.integers(4, SLOTS - 5)
    pair = [centres[number] for number in ARCH[jaw.jaw][slot : slot + 2] if number in centres]
    if len(pair) < 2:
        return jaw
    across = unit((pair[1] - pair[0]) * [1, 0.5, 0]) * rng.choice([-1, 1]) + rng.normal(0, 0.04, 3)
    kept = (jaw.mesh.centroids - np.mean(pair, axis=0)) @ across > rng.normal(-0.1, 0.35) * rng.choice([1, 1, 4])
    if len(np.unique(jaw.labels[kept])) < 5:
        return jaw
    return replace(jaw, mesh=jaw.mesh.submesh(kept), labels=jaw.labels[kept])


def pose_error(jaw: Segmentation, rng: np.random.Generator) -> np.ndarray:
    """A rotation like the orientation network's error, which is larger on a part of an arch."""
    partial = len(np.unique(jaw.labels)) < 10
    spread = np.array([8, 8, 18] if partial else [5, 5, 6]) * (2.5 if rng.random() < 0.12 else 1)
    return Rotation.from_rotvec(rng.normal(0, spread), degrees=True).as_matrix()


def unknown_pose(mesh: Mesh, rng: np.random.Generator) -> np.ndarray:
    """A rotation in which the orientation network may meet a scan: along its principal axes, or nearly right."""
    if rng.random() < 0.35:
        return Rotation.from_rotvec(rng.normal(0, [12, 12, 22]), degrees=True).as_matrix()
    wobble = Rotation.from_rotvec(rng.normal(0, [20, 6, 6]), degrees=True).as_matrix()
    return wobble @ HALF_TURNS[rng.integers(4)] @ principal_axes(mesh)


def _nudge_teeth(jaw: Segmentation, rng: np.random.Generator) -> Mesh:
    """Turn, tip, shift and resize each crown a little; the gum follows, and recedes or swells."""
    changes = {GINGIVA: (np.eye(3), np.array([0, 0, rng.normal(-0.3, 0.6)]))}
    for number in teeth_in(jaw.labels):
        turn = Rotation.from_rotvec(rng.normal(0, [3, 3, 5]), degrees=True).as_matrix()
        changes[number] = turn * rng.normal(1, 0.03), rng.normal(0, [0.2, 0.2, 0.35])
    return move_crowns(jaw, changes)
