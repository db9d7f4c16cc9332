"""The paper's equations 1 to 3 and 9 to 11, and the loss that teaches the network its own error."""

import torch
from torch import Tensor
from torch.nn import functional

from dentalscan.abutment.ssa3d.network import SSA3D
from dentalscan.abutment.ssa3d.transformer import split_patches


def chamfer(predicted: Tensor, true: Tensor) -> Tensor:
    """Equation 1 for (..., N, 3) point sets: mean distance to the other set, summed over both directions."""
    squares = predicted.square().sum(-1)[..., None] + true.square().sum(-1)[..., None, :] - 2 * predicted @ true.mT
    to_true, to_predicted = (squares.min(dim=side).values.clamp_min(1e-8).sqrt().mean() for side in (-1, -2))
    return to_true + to_predicted


def reconstruction_loss(
    network: SSA3D, features: Tensor, vertices: Tensor, mask_ratio: float, feature_weight: float
) -> Tensor:
    """Chamfer distance of the vertices + `feature_weight` x squared error of the features, the paper's equation 3.

    The last `mask_ratio` of the patches are hidden.
    """
    visible = visible_patches(features.shape[1], mask_ratio)
    restored_vertices, restored_features = network.reconstruct(features, visible)
    shapes, centres = split_patches(features[:, visible:])
    with torch.autocast(features.device.type, enabled=False):
        distance = chamfer(restored_vertices.float(), vertices[:, visible:] - centres[:, :, None])
        return distance + feature_weight * functional.mse_loss(restored_features.float(), shapes)


def visible_patches(patches: int, mask_ratio: float) -> int:
    """How many patches the encoder is shown: at least one, and never all."""
    return min(max(round(patches * (1 - mask_ratio)), 1), patches - 1)


def regression_loss(sizes: Tensor, true: Tensor, threshold: float, squared_weight: float) -> Tensor:
    """Equation 11: smooth L1 plus mean squared error, which has a weight of 1 in the paper."""
    return functional.smooth_l1_loss(sizes, true, beta=threshold) + squared_weight * functional.mse_loss(sizes, true)


def spread_loss(sizes: Tensor, spreads: Tensor, true: Tensor) -> Tensor:
    """Laplace likelihood, least where `spreads` is the mean absolute error. It does not move `sizes`."""
    return ((sizes.detach() - true).abs() / spreads + spreads.log()).mean()
