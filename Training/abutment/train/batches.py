"""Random batches. Every change to an example is rigid, since any other would falsify its label in millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from dentalscan.abutment.ssa3d.features import CENTRE, NORMAL
from dentalscan.mesh.remeshing import patch_layout
from Training.abutment.data.examples import Example

# Standard deviations of the error in a predicted gap's frame.
_TURN_DEGREES = (3.0, 3.0, 7.0)
_SHIFT = (0.5, 0.5, 0.15)


class SiteBatch(NamedTuple):
    """(B, P, 64, 13) features, (B, P, 45, 3) vertices, (B, 3, 512) text and (B, 3) sizes. Patches are shuffled."""

    features: torch.Tensor
    vertices: torch.Tensor
    text: torch.Tensor
    sizes: torch.Tensor


@dataclass(frozen=True, eq=False)
class Batches:
    """Called with a generator, draws `size` examples. `texts` has each one's tokens.

    With `mirror`, sites are also flipped mesiodistally and buccolingually, which a whole jaw does not allow.
    """

    examples: Sequence[Example]
    texts: Sequence[torch.Tensor]
    size: int
    mirror: bool

    def __call__(self, rng: np.random.Generator) -> SiteBatch:
        chosen = rng.choice(len(self.examples), self.size, replace=self.size > len(self.examples))
        features, vertices = zip(*(self._moved(self.examples[index], rng) for index in chosen), strict=True)
        text = torch.stack([self.texts[index] for index in chosen])
        sizes = torch.tensor([self.examples[index].label.sizes for index in chosen], dtype=torch.float32)
        return SiteBatch(torch.stack(features), torch.stack(vertices), text, sizes)

    def _moved(self, example: Example, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
        patches = example.patches()
        flips = np.append(rng.choice([-1, 1] if self.mirror else [1], 2), 1)
        turn = torch.tensor(
            Rotation.from_rotvec(rng.normal(0, _TURN_DEGREES), degrees=True).as_matrix() * flips
        ).float()
        shift = torch.tensor(rng.normal(0, _SHIFT)).float()
        order = rng.permutation(len(patches.features))
        features = patches.features[order]
        if flips.prod() < 0:
            features = features.take(mirrored_faces(), axis=1)
        change = torch.eye(features.shape[-1])
        change[NORMAL, NORMAL] = change[CENTRE, CENTRE] = turn.T
        moved = torch.from_numpy(features).float() @ change
        moved[..., CENTRE] += shift
        return moved, torch.from_numpy(patches.vertices[order]).float() @ turn.T + shift


@cache
def mirrored_faces() -> np.ndarray:
    """The (64,) order that a patch's faces have once its winding is reversed, as a mirror image's is."""
    weights = patch_layout().centroids
    return cKDTree(weights).query(weights[:, [0, 2, 1]])[1]
