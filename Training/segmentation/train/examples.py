"""A prepared jaw as the two networks' inputs and targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import BACKGROUND
from dentalscan.mesh.sampling import face_rings
from dentalscan.segmentation.crosstooth.frames import classes_of, rotated
from dentalscan.segmentation.crosstooth.model import SegmentationModel
from dentalscan.segmentation.crosstooth.network import CLASSES, CrossToothInputs
from dentalscan.segmentation.crosstooth.orientation import OrientationInputs
from dentalscan.segmentation.crosstooth.views import cameras
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import crown_centres
from dentalscan.teeth.numbers import tooth_type
from Training.segmentation.config import TrainingConfig
from Training.segmentation.data.augmentation import cut_at_a_contact, pose_error, reshape, unknown_pose
from Training.segmentation.data.cache import read_prepared
from Training.segmentation.train.batching import join_indices, join_inputs, join_patches, join_views
from Training.simulation.impostors import both_jaws, not_a_jaw

IGNORED = -100
_PLAIN_SHARE = 0.3
_STRANGE_SHARE = 0.015
_PAIR_SHARE = 0.04


@dataclass(frozen=True)
class FaceExample:
    """CrossTooth's inputs for one scan or several, and its targets.

    For each face: its class, the (F, 3) step to its crown's centre, its (F, 9) neighbours, whether it is in an upper
    jaw, and which of the `count` scans it is in. For each pixel: its class.
    """

    inputs: CrossToothInputs
    classes: Tensor
    offsets: Tensor
    rings: Tensor
    upper: Tensor
    scans: Tensor
    count: int
    pixel_classes: Tensor | None


@dataclass(frozen=True)
class PoseExample:
    """The orientation network's inputs for one scan or several, and its targets.

    For each patch: the (N, 2, 3) directions to the front and to the crowns, the (N, 9) share of gum and of each of a
    quadrant's teeth, whether it is inside out, how many jaws its scan holds, and its weight. The weights add up to one.
    """

    patches: OrientationInputs
    axes: Tensor
    kinds: Tensor
    inverted: Tensor
    jaws: Tensor
    weights: Tensor


@dataclass(frozen=True)
class JawBatch:
    """One step's examples. The scans are joined into one example, unless the point stream takes one at a time."""

    faces: list[FaceExample]
    poses: PoseExample


def draw_batch(
    files: Sequence[Sequence[Path]],
    odds: np.ndarray,
    model: SegmentationModel,
    config: TrainingConfig,
    rng: np.random.Generator,
) -> JawBatch:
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
    return JawBatch(faces if model.config.backbone == "transformer" else [_join_faces(faces)], _join_poses(poses))


def _join_faces(examples: Sequence[FaceExample]) -> FaceExample:
    pixel_classes = [each.pixel_classes for each in examples if each.pixel_classes is not None]
    return FaceExample(
        inputs=join_inputs([each.inputs for each in examples]),
        rings=join_indices([each.rings for each in examples], [len(each.rings) for each in examples]),
        scans=join_indices([each.scans for each in examples], [1] * len(examples)),
        count=len(examples),
        pixel_classes=join_views(pixel_classes) if pixel_classes else None,
        **_concatenated(examples, "classes", "offsets", "upper"),
    )


def _join_poses(examples: Sequence[PoseExample]) -> PoseExample:
    return PoseExample(
        patches=join_patches([each.patches for each in examples]),
        weights=torch.cat([each.weights for each in examples]) / len(examples),
        **_concatenated(examples, "axes", "kinds", "inverted", "jaws"),
    )


def _concatenated(examples: Sequence[FaceExample | PoseExample], *names: str) -> dict[str, Tensor]:
    return {name: torch.cat([getattr(each, name) for each in examples]) for name in names}


def _face_example(jaw: Segmentation, model: SegmentationModel, views: int, rng: np.random.Generator) -> FaceExample:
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
        torch.full((len(classes),), jaw.jaw == "upper"),
        torch.zeros(len(classes), dtype=torch.int32),
        1,
        pixel_classes,
    )


def _pose_example(jaw: Segmentation, jaws: int, model: SegmentationModel, rng: np.random.Generator) -> PoseExample:
    rotation, inverted = unknown_pose(jaw.mesh, rng), bool(rng.random() < 0.15)
    mesh = rotated(jaw.mesh, rotation)
    patches = model.orientation.inputs(mesh.inside_out() if inverted else mesh)
    counts = np.bincount(
        9 * patches.of_face.numpy() + tooth_type(jaw.labels), minlength=9 * len(patches.features)
    ).reshape(-1, 9)
    kinds = torch.tensor(counts / counts.sum(axis=1, keepdims=True)).float()
    weights = 1.1 - kinds[:, 0]  # Teeth count most, as they do in the vote.
    axes = torch.tensor(rotation.T[1:]).float().expand(len(kinds), 2, 3)
    return PoseExample(
        patches,
        axes,
        kinds,
        torch.full_like(weights, inverted),
        torch.full_like(weights, jaws),
        weights / weights.sum(),
    )
