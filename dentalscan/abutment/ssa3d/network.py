"""SSA3D: a regression branch and a reconstruction branch on one encoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from dentalscan.abutment.ssa3d.fusion import FUSIONS
from dentalscan.abutment.ssa3d.transformer import MeshDecoder, MeshEncoder, PointNetEncoder, split_patches

_TYPICAL_SIZES = (2.5, 5.0, 5.5)  # mm: where the heads start from
_LEAST_SPREAD = 0.05  # mm


@dataclass(frozen=True)
class NetworkConfig:
    """The network's sizes, and what it looks at: `patches` patches of the site (`crop`) or of the whole jaw."""

    patches: int = 96
    crop: bool = True
    blocks: int = 12
    width: int = 64
    heads: int = 1
    mlp_ratio: int = 2
    decoder_blocks: int = 6
    decoder_width: int = 32
    decoder_heads: int = 1
    fusion: str = "mesh-query"
    point_net: bool = False


class SSA3D(nn.Module):
    """Patches and a prompt in; transgingival height, diameter and height out."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.encoder = (
            PointNetEncoder(width)
            if config.point_net
            else MeshEncoder(config.blocks, width, config.heads, config.mlp_ratio)
        )
        self.decoder = MeshDecoder(
            width, config.decoder_blocks, config.decoder_width, config.decoder_heads, config.mlp_ratio
        )
        self.fusion = FUSIONS[config.fusion](width, config.heads)
        self.trunk = nn.Sequential(*(layer for _ in range(3) for layer in (nn.Linear(width, width), nn.GELU())))
        self.heads = nn.ModuleList(nn.Linear(width, 2) for _ in _TYPICAL_SIZES)

    def forward(self, features: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3) sizes and the (B, 3) error to expect of each, in millimetres.

        `features` is (B, P, 64, 13) and `text` is (B, 3, 512).
        """
        fused = self.fusion(self.encoder(features), text)
        shared = fused + self.trunk(fused)
        size, spread = torch.stack([head(shared) for head in self.heads], dim=1).float().unbind(dim=-1)
        return size + size.new_tensor(_TYPICAL_SIZES), functional.softplus(spread) + _LEAST_SPREAD

    def reconstruct(self, features: Tensor, visible: int) -> tuple[Tensor, Tensor]:
        """Vertices and features of all but the first `visible` patches, of which only the centres are used."""
        return self.decoder(self.encoder(features[:, :visible]), split_patches(features)[1])
