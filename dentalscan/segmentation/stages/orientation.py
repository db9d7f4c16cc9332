"""How a scan lies, from the orientation network's votes."""

from dataclasses import dataclass

import numpy as np
import torch

from dentalscan.mesh.mesh import Mesh, nearest_rotation
from dentalscan.process.threads import side_by_side
from dentalscan.segmentation.crosstooth.frames import HALF_TURNS, principal_axes, rotated, snapped_rotation
from dentalscan.segmentation.crosstooth.model import SegmentationModel, to_device


@dataclass(frozen=True)
class Orientation:
    """The rotation from a scan into the jaw frame, with the log-odds that it is inside out and that it holds
    both jaws. `agreement` is the length of the mean vote for the front: one if every patch agrees in every pose."""

    rotation: np.ndarray
    inverted: float
    both_jaws: float
    agreement: float


def find_orientation(model: SegmentationModel, mesh: Mesh) -> Orientation:
    """Vote in the four poses along the principal axes, then once more in the pose that those agree on."""
    axes = snapped_rotation(principal_axes(mesh))
    first = np.mean(side_by_side(lambda turn: _vote(model, mesh, turn @ axes), HALF_TURNS), axis=0)
    votes = (first + 2 * _vote(model, mesh, _rotation(first))) / 3
    return Orientation(_rotation(votes), float(votes[6]), float(votes[7]), float(np.linalg.norm(first[3:6])))


@torch.inference_mode()
def _vote(model: SegmentationModel, mesh: Mesh, rotation: np.ndarray) -> np.ndarray:
    """Up and forward in the scan's own frame, and the two log-odds, averaged mainly over the teeth."""
    votes = model.orientation(to_device(model.orientation.inputs(rotated(mesh, rotation)), model.device))
    weights = 1.02 - votes.kinds.softmax(dim=1)[:, 0]
    ballots = torch.column_stack([votes.up, votes.forward, votes.inverted, votes.both_jaws])
    mean = (weights @ ballots / weights.sum()).cpu().numpy()
    return np.concatenate([mean[:3] @ rotation, mean[3:6] @ rotation, mean[6:]])


def _rotation(votes: np.ndarray) -> np.ndarray:
    return snapped_rotation(nearest_rotation(np.stack([np.zeros(3), votes[3:6], 4 * votes[:3]])))
