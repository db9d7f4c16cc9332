"""Small meshes and jaws for tests."""

from dataclasses import replace
from functools import cache

import numpy as np

import dentalscan
from dentalscan.mesh.downsampling import downsample
from dentalscan.mesh.mesh import Mesh
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from Training.simulation.hardware import revolve
from Training.simulation.motion import random_motion


def ball(radius=10.0, spacing=0.8):
    turn = np.linspace(-np.pi / 2, np.pi / 2, int(np.pi * radius / spacing) + 2)
    return revolve(radius * np.stack([np.cos(turn).round(12), np.sin(turn)], axis=1), spacing)


def terrain(height, side=40, step=0.5, seed=0):
    """A jittered square sheet about the origin that faces +z."""
    x, y = (np.indices((side, side)) - side / 2 + np.random.default_rng(seed).uniform(0.3, 0.7, (2, side, side))) * step
    index = np.arange(side * side).reshape(side, side)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Mesh(np.stack([x, y, height(x, y)], axis=-1).reshape(-1, 3), faces)


def motion(seed):
    return random_motion(np.random.default_rng(seed), reach=80)


@cache
def sample(jaw="lower"):
    """The sample case's jaw, segmented."""
    return dentalscan.segment(SAMPLE_SCAN if jaw == "lower" else SAMPLE_ANTAGONIST)


@cache
def small_jaw(jaw="lower", faces=4000):
    from Training.segmentation.data.cache import relabelled

    return replace(relabelled(sample(jaw), downsample(sample(jaw).mesh, faces)), confidence={})


def numbers(segmentation):
    return [tooth.number for tooth in segmentation.teeth]
