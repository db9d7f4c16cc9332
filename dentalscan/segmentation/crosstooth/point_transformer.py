"""The paper's point stream: Point Transformer (Zhao et al., 2021) in plain torch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from dentalscan.mesh.sampling import farthest_points, nearest

_STRIDE = 4
_SHARED_PLANES = 8
_RADIUS = 40.0  # mm: one unit of the network's coordinates


@dataclass(frozen=True)
class Level:
    """One stage: (N, 3) points, their (N, K) neighbours here and in the finer stage, and that stage's interpolation."""

    points: Tensor
    neighbours: Tensor
    finer: Tensor
    sources: Tensor
    weights: Tensor


class _ScanNorm(nn.BatchNorm1d):
    """Batch normalisation over one scan's points. Training passes one scan at a time, so running means do not fit."""

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.batch_norm(x, None, None, self.weight, self.bias, training=True)


class _Normalise(nn.Module):
    """Batch normalisation of the last axis, then ReLU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = _ScanNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(x.flatten(0, -2)).relu().view(x.shape)


def _dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), _Normalise(outputs))


def _rows(values: Tensor, index: Tensor) -> Tensor:
    return values.index_select(0, index.flatten()).unflatten(0, tuple(index.shape))


class TransformerBlock(nn.Module):
    """y_i = sum over neighbours j of softmax(gamma(k_j - q_i + delta)) * (v_j + delta), in a residual bottleneck."""

    def __init__(self, width: int) -> None:
        super().__init__()
        groups = width // _SHARED_PLANES
        self.enter = _dense(width, width)
        self.qkv = nn.Linear(width, 3 * width)
        self.delta = nn.Sequential(_dense(3, 3), nn.Linear(3, width))
        self.gamma = nn.Sequential(_Normalise(width), _dense(width, groups), nn.Linear(groups, groups))
        self.leave = nn.Sequential(_Normalise(width), nn.Linear(width, width, bias=False), _ScanNorm(width))

    def forward(self, x: Tensor, stage: Level) -> Tensor:
        q, k, v = self.qkv(self.enter(x)).chunk(3, dim=1)
        delta = self.delta(_rows(stage.points, stage.neighbours) - stage.points[:, None])
        attention = self.gamma(_rows(k, stage.neighbours) - q[:, None] + delta).softmax(dim=1)
        values = (_rows(v, stage.neighbours) + delta).unflatten(2, (_SHARED_PLANES, -1))
        return (x + self.leave((values * attention[:, :, None]).sum(dim=1).flatten(1))).relu()


class PointTransformer(nn.Module):
    """Features for (N, C) inputs, through stages that each keep a quarter of the points by farthest-point sampling."""

    def __init__(self, inputs: int, widths: list[int], blocks: list[int], neighbours: list[int]) -> None:
        super().__init__()
        self.neighbours = neighbours
        steps = list(pairwise(widths))
        self.stem = _dense(inputs, widths[0])
        self.down = nn.ModuleList(_dense(fine + 3, coarse) for fine, coarse in steps)
        self.encoder = nn.ModuleList(
            nn.ModuleList(TransformerBlock(width) for _ in range(count))
            for width, count in zip(widths, blocks, strict=True)
        )
        self.summary = _dense(2 * widths[-1], widths[-1])
        self.up = nn.ModuleList(_dense(coarse, fine) for fine, coarse in steps)
        self.skip = nn.ModuleList(_dense(fine, fine) for fine, _ in steps)
        self.decoder = nn.ModuleList(TransformerBlock(width) for width in widths)

    def stages(self, points: np.ndarray, rings: np.ndarray | None = None) -> list[Level]:
        """The hierarchy over (N, 3) points in millimetres. Neighbours are by distance, so `rings` goes unused."""
        points = (points / _RADIUS).astype(np.float32)
        # Any first part of a farthest-point order is itself one, so one ordering serves all the stages.
        order = farthest_points(points, max(2, len(points) // _STRIDE))
        stages, finer = [], points
        for depth, count in enumerate(self.neighbours):
            own = points[order[: max(2, len(points) // _STRIDE**depth)]] if depth else points
            distance, sources = nearest(own, finer, 3)
            closeness = (1 / (distance + 1e-8)).astype(np.float32)
            arrays = own, nearest(own, own, count)[1], nearest(finer, own, count)[1], sources
            stages.append(Level(*map(torch.from_numpy, (*arrays, closeness / closeness.sum(axis=1, keepdims=True)))))
            finer = own
        return stages

    def forward(self, features: Tensor, stages: list[Level]) -> Tensor:
        x, skips = self.stem(features), []
        for depth, stage in enumerate(stages):
            if depth:
                offsets = _rows(stages[depth - 1].points, stage.finer) - stage.points[:, None]
                x = self.down[depth - 1](torch.cat([_rows(x, stage.finer), offsets], dim=2)).amax(dim=1)
            for block in self.encoder[depth].children():
                x = block(x, stage)
            skips.append(x)
        x = self.decoder[-1](self.summary(torch.cat([x, x.mean(dim=0).expand_as(x)], dim=1)), stages[-1])
        for depth in reversed(range(len(stages) - 1)):
            coarse = stages[depth + 1]
            spread = (_rows(self.up[depth](x), coarse.sources) * coarse.weights[..., None]).sum(dim=1)
            x = self.decoder[depth](self.skip[depth](skips[depth]) + spread, stages[depth])
        return x
