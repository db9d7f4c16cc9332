"""A small network that tells how a scan lies, and whether it is inside out or holds both jaws."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from dentalscan.mesh.arrays import sum_by
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import grid_cells
from dentalscan.segmentation.crosstooth.frames import snapped_point
from dentalscan.segmentation.crosstooth.grid import Cells, GridUNet, full_precision

_CELL = 2.0


@dataclass(frozen=True)
class OrientationInputs:
    """(N, 7) features of a scan's 2 mm patches, their stages, and the (F,) patch of each face."""

    features: Tensor
    stages: list[Cells]
    of_face: Tensor


@dataclass(frozen=True)
class Votes:
    """What each of N patches holds: (N, 3) directions to the crowns and to the front, (N, 9) scores for being gum or
    each of a quadrant's teeth, and (N,) log-odds that the winding is inverted and that the scan holds both jaws."""

    up: Tensor
    forward: Tensor
    kinds: Tensor
    inverted: Tensor
    both_jaws: Tensor


class OrientationNetwork(nn.Module):
    """Every patch votes, so that a part of a jaw can be posed as well as the whole."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.points = GridUNet(
            7, widths, [1] + [2] * (len(widths) - 1), [10] * len(widths), spacing=_CELL, cell=2.25 * _CELL
        )
        self.head = nn.Linear(widths[0], 17)
        nn.init.constant_(self.head.bias[15:], -2)  # inverted winding and two jaws are rare

    def inputs(self, mesh: Mesh) -> OrientationInputs:
        """What the network reads from a downsampled mesh in any frame, on the CPU."""
        points, patch = grid_cells(mesh.centroids - snapped_point(mesh.vertices.mean(axis=0)), _CELL)
        normals = sum_by(patch, mesh.area_vectors, len(points)) / (np.bincount(patch, mesh.areas)[:, None] + 1e-9)
        roughness = 4 * (1 - np.linalg.norm(normals, axis=1, keepdims=True))
        features = np.concatenate([points / 20, normals, roughness], axis=1, dtype=np.float32)
        return OrientationInputs(torch.from_numpy(features), self.points.stages(points), torch.from_numpy(patch))

    def forward(self, patches: OrientationInputs) -> Votes:
        features = self.points(patches.features, patches.stages)
        with full_precision(features.device.type):
            votes = self.head(features.float())
        return Votes(votes[:, :3], votes[:, 3:6], votes[:, 6:15], votes[:, 15], votes[:, 16])
