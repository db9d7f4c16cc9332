"""The forms in which a labelled jaw is put to the test."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dentalscan.mesh.topology import subdivide
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import THIRD_MOLARS
from Training.segmentation.data.variants import draw_variant, in_jaw_frame
from Training.simulation.defects import crop
from Training.simulation.extraction import extract
from Training.simulation.motion import random_motion


def _whole(jaw: Segmentation, rng: np.random.Generator) -> list[Segmentation]:
    return [jaw]


def _subdivided(jaw: Segmentation, rng: np.random.Generator) -> list[Segmentation]:
    """Sixteen times the faces."""
    return [replace(jaw, mesh=subdivide(subdivide(jaw.mesh)), labels=np.repeat(jaw.labels, 16))]


def _quadrants(jaw: Segmentation, rng: np.random.Generator) -> list[Segmentation]:
    """Both halves, cut by the plane between the central incisors."""
    jaw = in_jaw_frame(jaw)
    beyond = jaw.mesh.centroids[:, 0] > jaw.arch.centres[7:9, 0].mean()
    return [replace(jaw, mesh=jaw.mesh.submesh(half), labels=jaw.labels[half]) for half in (beyond, ~beyond)]


def _extracted(jaw: Segmentation, rng: np.random.Generator) -> list[Segmentation]:
    """One to three teeth removed, third molars aside, with the ridge healed."""
    numbers = [tooth.number for tooth in jaw.teeth if tooth.number not in THIRD_MOLARS]
    return [extract(jaw, rng.permutation(numbers)[: min(rng.integers(1, 4), len(numbers) - 1)].tolist(), rng)]


def _short_rows(jaw: Segmentation, rng: np.random.Generator) -> list[Segmentation]:
    """Two stretches of two to five teeth, from anywhere in the arch."""
    jaw, parts = in_jaw_frame(jaw), []
    for _ in range(2):
        length = rng.uniform(1.6, 5)
        first = rng.uniform(0.3, 14.7 - length)
        parts.append(crop(jaw, first, first + length, rng))
    return [part for part in parts if part.labels.any()]


def _simulated(jaw: Segmentation, rng: np.random.Generator) -> list[Segmentation]:
    """Two draws of the training simulation."""
    return [draw_variant(jaw, rng) for _ in range(2)]


CONDITIONS: dict[str, Callable[[Segmentation, np.random.Generator], list[Segmentation]]] = {
    "whole": _whole,
    "subdivided": _subdivided,
    "quadrants": _quadrants,
    "short-rows": _short_rows,
    "extracted": _extracted,
    "simulated": _simulated,
}


def trial_forms(name: str, jaw: Segmentation, condition: str, seed: int = 0) -> Iterator[tuple[str, Segmentation]]:
    """A jaw's named forms under a condition, each in a random pose. They depend only on the name and the seed."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    forms = CONDITIONS[condition](jaw, rng)
    for index, form in enumerate(forms):
        yield f"{name}-{index + 1}" if len(forms) > 1 else name, in_random_pose(form, rng)


def in_random_pose(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """The jaw turned any way and moved up to 50 mm along each axis."""
    motion = random_motion(rng)
    return replace(jaw, mesh=jaw.mesh.transformed(motion), pose=jaw.pose @ np.linalg.inv(motion))
