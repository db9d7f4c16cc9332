"""A prepared jaw as the two networks' inputs and targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.rendering import BACKGROUND
from dentalscan.mesh.sampling import face_rings
from dentalscan.segmentation.arch import crown_centres
from dentalscan.segmentation.frames import classes_of, rotated
from dentalscan.segmentation.networks.crosstooth import CLASSES, Inputs
from dentalscan.segmentation.networks.model import Model
from dentalscan.segmentation.networks.orientation import Patches
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.views import cameras
from Training.segmentation.augmentation import cut_at_a_contact, pose_error, reshape, unknown_pose
from Training.segmentation.cache import read_prepared
from Training.segmentation.config import TrainingConfig
from Training.simulation.impostors import both_jaws, not_a_jaw

IGNORED = -100
_PLAIN_SHARE = 0.3
_STRANGE_SHARE = 0.015
_PAIR_SHARE = 0.04


@dataclass(frozen=True)
class FaceExample:
    """CrossTooth's inputs; (F,) classes, (F, 3) steps to the crown's centre, (F, 9) neighbours and pixel classes."""

    inputs: Inputs
    classes: Tensor
    offsets: Tensor
    rings: Tensor
    pixel_classes: Tensor | None
    upper: bool


@dataclass(frozen=True)
class PoseExample:
    """The orientation network's inputs, the rotation from the jaw frame, the (N, 9) share of gum and of each of a
    quadrant's teeth in each patch, and how many jaws the scan holds."""

    patches: Patches
    rotation: Tensor
    kinds: Tensor
    inverted: bool
    jaws: int


@dataclass(frozen=True)
class Batch:
    """One step's examples."""

    faces: list[FaceExample]
    poses: list[PoseExample]


def draw_batch(
    files: Sequence[Sequence[Path]], odds: np.ndarray, model: Model, config: TrainingConfig, rng: np.random.Generator
) -> Batch:
    """Random variants of jaws drawn by their `odds`, augmented."""

    def draw() -> Segmentation:
        variants = files[rng.choice(len(files), p=odds / odds.sum())]
        plain = rng.random() < _PLAIN_SHARE
        jaw = reshape(read_prepared(variants[0 if plain else int(rng.integers(len(variants)))]), rng)
        return cut_at_a_contact(jaw, rng) if rng.random() < (0.4 if plain else 0.05) else jaw

    faces, poses = [], []
    for _ in range(config.batch):
        jaw, jaws = (not_a_jaw(rng), 0) if rng.random() < _STRANGE_SHARE else (draw(), 1)
        faces.append(_face_example(jaw, model, config.views_per_step, rng))
        if jaws and rng.random() < _PAIR_SHARE:
            jaw, jaws = both_jaws(jaw, draw(), rng), 2
        poses.append(_pose_example(jaw, jaws, model, rng))
    return Batch(faces, poses)


def _face_example(jaw: Segmentation, model: Model, views: int, rng: np.random.Generator) -> FaceExample:
    mesh = rotated(jaw.mesh, pose_error(jaw, rng))
    mesh = Mesh(mesh.vertices + rng.normal(0, [2, 2.5, 1.2]), mesh.faces)
    classes = classes_of(jaw.labels, jaw.jaw)
    centres = np.zeros((CLASSES, 3))
    for index, centre in crown_centres(mesh, classes).items():
        centres[index] = centre
    rig = cameras(model.config.views)
    inputs, drawn = model.crosstooth.inputs(mesh, [rig[index] for index in rng.permutation(len(rig))[:views]])
    pixel_classes = None
    if drawn is not None:
        seen = drawn.faces[:, ::2, ::2]
        pixel_classes = torch.from_numpy(np.where(seen == BACKGROUND, IGNORED, classes[seen]))
    offsets = torch.from_numpy((centres[classes] - mesh.centroids).astype(np.float32))
    return FaceExample(
        inputs,
        torch.from_numpy(classes),
        offsets,
        torch.from_numpy(face_rings(mesh)),
        pixel_classes,
        jaw.jaw == "upper",
    )


def _pose_example(jaw: Segmentation, jaws: int, model: Model, rng: np.random.Generator) -> PoseExample:
    rotation, inverted = unknown_pose(jaw.mesh, rng), bool(rng.random() < 0.15)
    mesh = rotated(jaw.mesh, rotation)
    patches = model.orientation.inputs(mesh.inside_out() if inverted else mesh)
    counts = np.bincount(9 * patches.of_face.numpy() + jaw.labels % 10, minlength=9 * len(patches.features)).reshape(
        -1, 9
    )
    kinds = torch.tensor(counts / counts.sum(axis=1, keepdims=True)).float()
    return PoseExample(patches, torch.tensor(rotation).float(), kinds, inverted, jaws)
