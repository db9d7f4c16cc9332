"""The paper's losses, and those for the crown centres and the pose."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, nll_loss, normalize, smooth_l1_loss

from dentalscan.segmentation.networks.crosstooth import CLASSES, Outputs
from dentalscan.segmentation.networks.orientation import Votes
from Training.segmentation.examples import FaceExample, PoseExample

_CONTRASTED = 600


def contrastive_boundary_loss(features: Tensor, classes: Tensor, neighbours: Tensor) -> Tensor:
    """Equation 4, on a sample of the faces that have both their own class and another among their (F, K) neighbours."""
    same = classes[neighbours] == classes[:, None]
    mixed = torch.nonzero(same.any(dim=1) & ~same.all(dim=1))[:, 0]
    mixed = mixed[torch.randperm(len(mixed), device=mixed.device)[:_CONTRASTED]]
    rows = torch.cat([mixed[:, None], neighbours[mixed]], dim=1)
    unit = normalize(features.index_select(0, rows.flatten()).float(), dim=1).unflatten(0, tuple(rows.shape))
    closeness = torch.exp(-((unit[:, 1:] - unit[:, :1]).square().sum(dim=2) + 1e-6).sqrt())
    return -torch.log((closeness * same[mixed]).sum(dim=1) / closeness.sum(dim=1)).sum() / max(len(mixed), 1)


def face_losses(outputs: Outputs, example: FaceExample, contrastive_weight: float) -> dict[str, Tensor]:
    """CrossTooth's weighted loss terms for one jaw."""
    classes = example.classes
    log_chance = outputs.classes.log_softmax(dim=1)
    chance = log_chance.exp()
    overlap = chance.new_zeros(CLASSES).index_add(0, classes, chance.gather(1, classes[:, None])[:, 0])
    size = torch.bincount(classes, minlength=CLASSES)
    iou = overlap / (chance.sum(dim=0) + size - overlap + 1)
    tooth = (classes > 0).float()
    on_boundary = (classes[example.rings[:, ::3]] != classes[:, None]).any(dim=1).float()
    # Where the number is in doubt, cross-entropy alone says little about the gum line.
    gum_line = binary_cross_entropy_with_logits(log_chance[:, 1:].logsumexp(dim=1) - log_chance[:, 0], tooth)
    distance = smooth_l1_loss(outputs.offsets, example.offsets, reduction="none", beta=0.3).sum(dim=1)
    jaw = binary_cross_entropy_with_logits(outputs.upper, torch.full_like(tooth, example.upper), tooth, reduction="sum")
    losses = {
        "classes": nll_loss(log_chance, classes),
        "overlap": 0.5 * (1 - iou[size > 0].mean()),
        "gum_line": 2 * gum_line,
        "offsets": 0.2 * (distance * tooth).sum() / tooth.sum().clamp(min=1),
        "jaw": 0.3 * jaw / tooth.sum().clamp(min=1),
        "boundary": 0.5 * binary_cross_entropy_with_logits(outputs.boundary, on_boundary),
    }
    if contrastive_weight:
        losses["contrastive"] = contrastive_weight * contrastive_boundary_loss(outputs.features, classes, example.rings)
    if outputs.pixel_classes is not None and example.pixel_classes is not None:
        total = cross_entropy(outputs.pixel_classes.float(), example.pixel_classes, reduction="sum")
        losses["pixels"] = 0.3 * total / (example.pixel_classes >= 0).sum().clamp(min=1)
    return losses


def pose_losses(votes: Votes, example: PoseExample) -> dict[str, Tensor]:
    """The orientation network's weighted loss terms for one scan. Teeth count most, as they do in the vote."""
    weights = (1.1 - example.kinds[:, 0]) / (1.1 - example.kinds[:, 0]).sum()

    def judged(log_odds: Tensor, truth: bool) -> Tensor:
        return binary_cross_entropy_with_logits(log_odds, torch.full_like(log_odds, truth), weights, reduction="sum")

    one_jaw = example.jaws == 1
    misses = (votes.up - example.rotation[:, 2]).norm(dim=1) + (votes.forward - example.rotation[:, 1]).norm(dim=1)
    return {
        "axes": 0.4 * (weights * misses).sum() * one_jaw,
        "kinds": 0.6 * cross_entropy(votes.kinds, example.kinds),
        "winding": 0.2 * judged(votes.inverted, example.inverted) * one_jaw,
        "both_jaws": 0.1 * judged(votes.both_jaws, example.jaws == 2),
    }
