"""The shipped point stream: a U-Net over ever coarser grid cells, whose block is a linear map and a local maximum."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dentalscan.mesh.sampling import grid_cells, nearest

FAR = 1e4  # cells: a distance at which one point has no effect on another
MOST_NEIGHBOURS = 16
_ATTENTION_FROM = 5.5  # mm: stages with cells this large have few enough points to attend to all of them


@dataclass(frozen=True)
class Cells:
    """One stage: (N, 3) points in units of its cell, their (K, N) neighbours, and how the finer stage pools into it.

    `scans` is the (N,) scan of each point, where training has joined several.
    """

    points: Tensor
    neighbours: Tensor
    parent: Tensor
    offsets: Tensor
    share: Tensor
    scans: Tensor | None = None

    @cached_property
    def distances(self) -> Tensor:
        """(N, N) distances between the points."""
        distances = (self.points[:, None] - self.points).norm(dim=2)
        return distances if self.scans is None else distances.masked_fill(self.scans[:, None] != self.scans, FAR)


class _NeighbourMax(torch.autograd.Function):
    """The maximum of (N, C) values over (K, N) neighbours, K at most 16.

    Which neighbour won is kept in the four lowest bits of the result. That needs no (K, N, C) tensor and no argmax,
    and is several times faster on a CPU than either.
    """

    @staticmethod
    def forward(ctx: Any, values: Tensor, neighbours: Tensor) -> Tensor:
        bits = values.view(torch.int32) & ~15
        if values.is_cuda:  # There the number of operations costs more than their size.
            ranks = torch.arange(len(neighbours), dtype=torch.int32, device=bits.device)[:, None, None]
            best = bits[neighbours].bitwise_or_(ranks).view(torch.float32).amax(dim=0)
        else:
            best = bits.index_select(0, neighbours[0]).view(torch.float32)
            candidate = torch.empty_like(bits)
            for rank in range(1, len(neighbours)):
                torch.index_select(bits, 0, neighbours[rank], out=candidate)
                torch.maximum(best, candidate.bitwise_or_(rank).view(torch.float32), out=best)
        ctx.save_for_backward(best, neighbours)
        return best

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        best, neighbours = ctx.saved_tensors
        winners = neighbours.T.contiguous().gather(1, (best.view(torch.int32) & 15).long()).long()
        return torch.zeros_like(gradient).scatter_add_(0, winners, gradient), None


class LocalBlock(nn.Module):
    """x_i + MLP(max over neighbours j of (W x_j + P (p_j - p_i)), x_i)."""

    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.message = nn.Linear(width, width, bias=False)
        self.position = nn.Parameter(0.5 * torch.randn(3, width))
        self.mix = nn.Sequential(
            nn.Linear(2 * width, expansion * width), nn.ReLU(True), nn.Linear(expansion * width, width)
        )

    def forward(self, x: Tensor, cells: Cells) -> Tensor:
        own = self.norm(x)
        # Differences of positions need all of float32, also under mixed precision.
        with full_precision(x.device.type):
            place = cells.points @ self.position
        message = self.message(own)
        pooled = _NeighbourMax.apply(place + message, cells.neighbours) - place
        return x + self.mix(torch.cat([pooled.to(message.dtype), own.to(message.dtype)], dim=1))


class GlobalBlock(nn.Module):
    """Self-attention over a stage. Each head leans towards near points by a learnt amount, and sees where they lie."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.focus = nn.Parameter(torch.linspace(-3.0, 0.0, heads)[:, None, None])
        self.out = nn.Linear(width, width)
        self.whereabouts = nn.Linear(3 * heads, width, bias=False)

    def forward(self, x: Tensor, cells: Cells) -> Tensor:
        q, k, v = self.qkv(self.norm(x)).unflatten(1, (3, len(self.focus), -1)).permute(1, 2, 0, 3)
        scores = q * q.shape[-1] ** -0.5 @ k.mT - (self.focus.exp() + 0.01) * cells.distances
        attention = scores.softmax(dim=-1).to(v.dtype)
        lies = (attention @ cells.points.to(v.dtype) - cells.points) / 2
        return (
            x + self.out((attention @ v).transpose(0, 1).flatten(1)) + self.whereabouts(lies.transpose(0, 1).flatten(1))
        )


class GridUNet(nn.Module):
    """Features for (N, C) inputs. The first stage is the points, `spacing` mm apart; cells double from `cell` mm."""

    def __init__(
        self, inputs: int, widths: list[int], blocks: list[int], neighbours: list[int], spacing: float, cell: float
    ) -> None:
        super().__init__()
        self.sizes = [spacing, *(cell * 2**stage for stage in range(len(widths) - 1))]
        self.neighbours = neighbours
        self.stem = nn.Sequential(nn.Linear(inputs, widths[0]), nn.ReLU(True), nn.Linear(widths[0], widths[0]))
        self.encoder = nn.ModuleList(self._stage(*sizes) for sizes in zip(widths, blocks, self.sizes, strict=True))
        self.decoder = nn.ModuleList(
            self._stage(width, 1, size) for width, size in zip(widths[:-1], self.sizes, strict=False)
        )
        steps = list(pairwise(widths))
        self.down = nn.ModuleList(nn.Linear(fine + 3, coarse) for fine, coarse in steps)
        self.pooled = nn.ModuleList(nn.Linear(coarse + 3, coarse) for _, coarse in steps)
        self.up = nn.ModuleList(nn.Sequential(nn.LayerNorm(coarse), nn.Linear(coarse, fine)) for fine, coarse in steps)
        self.norm = nn.LayerNorm(widths[0])

    @staticmethod
    def _stage(width: int, blocks: int, size: float) -> nn.ModuleList:
        layers: list[nn.Module] = []
        for _ in range(blocks):
            layers += [GlobalBlock(width)] if size >= _ATTENTION_FROM else []
            layers.append(LocalBlock(width, 1 if width <= 48 else 2))
        return nn.ModuleList(layers)

    def stages(self, points: np.ndarray, rings: np.ndarray | None = None) -> list[Cells]:
        """The hierarchy over (N, 3) points in millimetres. `rings` are their own (N, K) neighbours, if known."""
        stages: list[Cells] = []
        parent, offsets, share = np.zeros(0, np.int64), np.zeros((0, 3)), np.zeros(0)
        for size, count in zip(self.sizes, self.neighbours, strict=True):
            if stages:
                coarse, parent = grid_cells(points, size)
                offsets, share, points = 3 * (points - coarse[parent]) / size, 1 / np.bincount(parent), coarse
            around = rings if rings is not None and not stages else nearest(points, points, count)[1]
            stages.append(
                Cells(
                    torch.from_numpy(points / size).float(),
                    torch.from_numpy(around).T.contiguous(),
                    torch.from_numpy(parent),
                    torch.from_numpy(offsets).float(),
                    torch.from_numpy(share[:, None]).float(),
                )
            )
        return stages

    def forward(self, features: Tensor, stages: list[Cells]) -> Tensor:
        x = self.stem(nn.functional.pad(features, (0, 0, 0, len(stages[0].points) - len(features))))
        x = _through(self.encoder[0], x.float(), stages[0])
        skips = []
        for index, cells in enumerate(stages[1:]):
            skips.append(x)
            members = self.down[index](torch.cat([x, cells.offsets], dim=1)).relu().float()
            mean = (
                members.new_zeros(len(cells.points), members.shape[1]).index_add_(0, cells.parent, members)
                * cells.share
            )
            x = self.pooled[index](torch.cat([mean, cells.points * (self.sizes[index + 1] / 20)], dim=1)).float()
            x = _through(self.encoder[index + 1], x, cells)
        for index in reversed(range(len(skips))):
            x = skips[index] + self.up[index](x).float().index_select(0, stages[index + 1].parent)
            x = _through(self.decoder[index], x, stages[index])
        return self.norm(x)[: len(features)]


def full_precision(device: str) -> AbstractContextManager[Any]:
    """Mixed precision switched off on this kind of device. Older torch has none for MPS, and refuses to be asked."""
    try:
        return torch.autocast(device, enabled=False)
    except RuntimeError:
        return nullcontext()


def _through(blocks: Any, x: Tensor, cells: Cells) -> Tensor:
    for block in blocks:
        x = block(x, cells)
    return x
