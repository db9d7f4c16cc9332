"""Meshes that segmentation must refuse."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.segmentation.result import Segmentation
from Training.simulation.hardware import revolve
from Training.simulation.motion import random_motion
from Training.simulation.surfaces import waves


def not_a_jaw(rng: np.random.Generator) -> Segmentation:
    """A ball, ring, block or sheet of a jaw's size, smooth or lumpy, with no tooth on it."""
    size, turn = rng.uniform(8, 22), np.linspace(-np.pi / 2, np.pi / 2, 16)
    profile = [
        np.stack([np.cos(turn).round(9), np.sin(turn)], axis=1),
        np.stack([1 + np.cos(2 * turn) * 0.25, np.sin(2 * turn) * 0.25], axis=1),
        np.array([(0, -0.6), (1, -0.6), (rng.uniform(0.3, 1), 0.6), (0, 0.6)]),
        np.array([(1.5, 0), (0, 0)]),
    ][rng.integers(4)]
    mesh = revolve(size * profile, size * rng.uniform(0.06, 0.15))
    vertices = np.clip(mesh.vertices, *np.array([-size, size]) * rng.choice([0.6, 2], p=[0.25, 0.75])) * rng.uniform(
        0.6, 1.4, 3
    )
    lumps = sum(waves(vertices, rng, length) * length * rng.uniform(0, 0.1) * rng.integers(2) for length in (30, 12, 6))
    vertices = (vertices + mesh.vertex_normals * np.reshape(lumps, (-1, 1))) @ random_motion(rng)[:3, :3]
    return Segmentation(Mesh(vertices, mesh.faces), np.zeros(len(mesh.faces), np.int64), "upper", np.eye(4))


def both_jaws(first: Segmentation, second: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Two jaws of the jaw frame in one mesh: in bite, held apart or side by side."""
    placement = np.eye(4)
    if rng.random() < 0.8:
        placement[:3, :3] = Rotation.from_euler("yx", [180, rng.normal(0, 2)], degrees=True).as_matrix()
        placement[:3, 3] = (
            rng.normal(0, 1),
            rng.normal(0, 2),
            rng.uniform(3, 7) + (rng.random() < 0.25) * rng.uniform(0, 20),
        )
    else:
        placement[rng.integers(2), 3] = rng.uniform(70, 90)
    mesh = concatenate([first.mesh, second.mesh.transformed(placement)])
    return replace(first, mesh=mesh, labels=np.concatenate([first.labels, second.labels]))
