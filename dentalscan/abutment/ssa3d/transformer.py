"""The mesh encoder that both branches share, and the decoder that restores masked patches."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dentalscan.abutment.ssa3d.features import CENTRE, FEATURES, NORMAL, PATCH_VERTICES
from dentalscan.mesh.remeshing import PATCH_FACES

_POSITION_UNIT = 4.0  # mm
_TYPICAL_FACE = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.6, 1.0, 1.55, 0.95, 0.95, 0.95)


def split_patches(features: Tensor) -> tuple[Tensor, Tensor]:
    """(..., 64, 13) features as the same about their patch's centre and near zero, and the (..., 3) centres.

    Only constants and the centre are subtracted, so sizes stay in millimetres.
    """
    centres = features[..., CENTRE].mean(dim=-2)
    offset = functional.pad(centres, (CENTRE.start, FEATURES - CENTRE.stop)) + features.new_tensor(_TYPICAL_FACE)
    return features - offset[..., None, :], centres


class Block(nn.Module):
    """A standard pre-norm Transformer block on (B, N, width) tokens."""

    def __init__(self, width: int, heads: int, mlp_ratio: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.out = nn.Linear(width, width)
        hidden = mlp_ratio * width
        self.mlp = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # Written out, this trains twice as fast on a CPU as torch's fused attention does at these sizes.
        attended = torch.softmax((query * query.shape[-1] ** -0.5) @ key.mT, dim=-1) @ value
        tokens = tokens + self.out(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


class PositionEmbedding(nn.Sequential):
    """Embeds (..., 3) patch centres."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Linear(3, 128), nn.GELU(), nn.Linear(128, width))

    def forward(self, centres: Tensor) -> Tensor:
        return super().forward(centres / _POSITION_UNIT)


def _stack(blocks: int, width: int, heads: int, mlp_ratio: int) -> nn.Sequential:
    return nn.Sequential(*(Block(width, heads, mlp_ratio) for _ in range(blocks)), nn.LayerNorm(width))


class MeshEncoder(nn.Module):
    """(B, P, 64, 13) features of any number of patches to (B, P, width) tokens."""

    def __init__(self, blocks: int, width: int, heads: int, mlp_ratio: int) -> None:
        super().__init__()
        self.patch = nn.Linear(PATCH_FACES * FEATURES, width)
        self.position = PositionEmbedding(width)
        self.blocks = _stack(blocks, width, heads, mlp_ratio)

    def forward(self, features: Tensor) -> Tensor:
        shapes, centres = split_patches(features)
        return self.blocks(self.patch(shapes.flatten(-2)) + self.position(centres))


class PointNetEncoder(nn.Module):
    """The PointNet baseline: one perceptron on every face's centre and normal, with a maximum over each patch."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.points = nn.Sequential(nn.Linear(6, 64), nn.ReLU(), nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, width))

    def forward(self, features: Tensor) -> Tensor:
        points = torch.cat([features[..., NORMAL], features[..., CENTRE] / _POSITION_UNIT], dim=-1)
        return self.points(points).amax(dim=-2)


class MeshDecoder(nn.Module):
    """Restores hidden patches from the tokens of the visible ones."""

    def __init__(self, encoder_width: int, blocks: int, width: int, heads: int, mlp_ratio: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(encoder_width, width)
        self.mask = nn.Parameter(torch.zeros(width))
        self.position = PositionEmbedding(width)
        self.blocks = _stack(blocks, width, heads, mlp_ratio)
        self.vertices = nn.Linear(width, PATCH_VERTICES * 3)
        self.features = nn.Linear(width, PATCH_FACES * FEATURES)

    def forward(self, visible: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        """(B, M, 45, 3) vertices and (B, M, 64, 13) features of the hidden patches, each about its centre.

        `visible` is (B, V, encoder width), and `centres` is (B, V + M, 3) with the visible patches first.
        """
        batch, shown = visible.shape[:2]
        masks = self.mask.expand(batch, centres.shape[1] - shown, -1)
        tokens = torch.cat([self.narrow(visible), masks], dim=1) + self.position(centres)
        hidden = self.blocks(tokens)[:, shown:]
        return self.vertices(hidden).unflatten(-1, (-1, 3)), self.features(hidden).unflatten(-1, (-1, FEATURES))
