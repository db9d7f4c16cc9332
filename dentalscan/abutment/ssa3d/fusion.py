"""The text-conditioned prompt module, in the shipped form and those that the ablations compare it with.

Each takes (B, P, width) mesh tokens and (B, 3, 512) CLIP embeddings, and returns (B, width).
"""

import torch
from torch import Tensor, nn

from dentalscan.abutment.ssa3d.prompts import CLIP_WIDTH


class NoPrompt(nn.Module):
    """Equation 7 alone: maximum and mean over the tokens, then a linear layer. Ignores the text."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.join = nn.Linear(2 * width, width)

    def fuse(self, mesh: Tensor, text: Tensor) -> Tensor:
        return mesh

    def forward(self, mesh: Tensor, text: Tensor) -> Tensor:
        fused = self.fuse(mesh, text)
        return self.join(torch.cat([fused.amax(dim=1), fused.mean(dim=1)], dim=-1))


class AsPrinted(NoPrompt):
    """Equation 6 to the letter. A softmax over its single key is 1, so the result does not depend on the mesh."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.project = nn.Linear(CLIP_WIDTH, width)

    def fuse(self, mesh: Tensor, text: Tensor) -> Tensor:
        key = self.project(text[:, :1])
        return torch.softmax(mesh @ key.mT / mesh.shape[-1] ** 0.5, dim=-1) @ key


class MeshAsQuery(NoPrompt):
    """Equation 6 mended: each patch chooses among several text tokens, and the result is added to the patch."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__(width, heads)
        self.project = nn.Linear(CLIP_WIDTH, width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)

    def attend(self, query: Tensor, other: Tensor) -> Tensor:
        return query + self.attention(query, other, other, need_weights=False)[0]

    def fuse(self, mesh: Tensor, text: Tensor) -> Tensor:
        return self.attend(mesh, self.project(text))


class TextAsQuery(MeshAsQuery):
    """The second row of the paper's Table 2: each text token chooses among the patches."""

    def fuse(self, mesh: Tensor, text: Tensor) -> Tensor:
        return self.attend(self.project(text), mesh)


FUSIONS = {"mesh-query": MeshAsQuery, "text-query": TextAsQuery, "as-printed": AsPrinted, "none": NoPrompt}
