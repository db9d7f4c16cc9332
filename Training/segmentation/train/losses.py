"""The paper's losses, and those for the crown centres and the pose."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize, one_hot, smooth_l1_loss

from dentalscan.segmentation.crosstooth.network import CLASSES, CrossToothOutputs
from dentalscan.segmentation.crosstooth.orientation import Votes
from Training.segmentation.train.examples import FaceExample, PoseExample

_CONTRASTED = 600  # faces a scan


def contrastive_boundary_loss(features: Tensor, classes: Tensor, neighbours: Tensor, scans: int = 1) -> Tensor:
    """-log(sum of exp(-d) over a face's neighbours of its own class / sum over all of them), the paper's equation 4.

    d is the distance between unit features. It is averaged over a sample of the faces that have both their own class
    and another among their (F, K) neighbours.
    """
    same = classes[neighbours] == classes[:, None]
    mixed = torch.nonzero(same.any(dim=1) & ~same.all(dim=1))[:, 0]
    mixed = mixed[torch.randperm(len(mixed), device=mixed.device)[: scans * _CONTRASTED]]
    rows = torch.cat([mixed[:, None], neighbours[mixed]], dim=1)
    unit = normalize(features.index_select(0, rows.flatten()).float(), dim=1).unflatten(0, tuple(rows.shape))
    closeness = torch.exp(-((unit[:, 1:] - unit[:, :1]).square().sum(dim=2) + 1e-6).sqrt())
    return -torch.log((closeness * same[mixed]).sum(dim=1) / closeness.sum(dim=1)).sum() / max(len(mixed), 1)


def face_losses(outputs: CrossToothOutputs, example: FaceExample, contrastive_weight: float) -> dict[str, Tensor]:
    """CrossTooth's weighted loss terms. Every scan counts the same, however many faces it has."""
    classes, scans, count = example.classes, example.scans.long(), example.count
    in_scan = one_hot(scans, count).T.float()

    def by_scan(values: Tensor) -> Tensor:
        with torch.autocast(values.device.type, enabled=False):
            return in_scan @ values

    def shares(counted: Tensor) -> Tensor:
        return counted / (count * by_scan(counted).clamp(min=1))[scans]

    tooth = classes > 0
    of_faces, of_teeth = shares(torch.ones_like(outputs.upper)), shares(tooth.float())
    log_probability, truth = outputs.classes.log_softmax(dim=1), one_hot(classes, CLASSES).float()
    probability = log_probability.exp()
    overlap, size = by_scan(probability * truth), by_scan(truth)
    iou = overlap / (by_scan(probability) + size - overlap + 1)
    on_boundary = (classes[example.rings[:, ::3]] != classes[:, None]).any(dim=1)
    distance = smooth_l1_loss(outputs.offsets, example.offsets, reduction="none", beta=0.3).sum(dim=1)
    losses = {
        "classes": -((log_probability * truth).sum(dim=1) * of_faces).sum(),
        "overlap": 0.5 * (1 - (iou.sum(dim=1) / (size > 0).sum(dim=1)).mean()),
        # Where the number is in doubt, cross-entropy alone says little about the gum line.
        "gum_line": 2 * _judged(log_probability[:, 1:].logsumexp(dim=1) - log_probability[:, 0], tooth, of_faces),
        "offsets": 0.2 * (distance * of_teeth).sum(),
        "jaw": 0.3 * _judged(outputs.upper, example.upper, of_teeth),
        "boundary": 0.5 * _judged(outputs.boundary, on_boundary, of_faces),
    }
    if contrastive_weight:
        losses["contrastive"] = contrastive_weight * contrastive_boundary_loss(
            outputs.features, classes, example.rings, count
        )
    if outputs.pixel_classes is not None and example.pixel_classes is not None:
        total = cross_entropy(outputs.pixel_classes.float(), example.pixel_classes, reduction="sum")
        losses["pixels"] = 0.3 * total / (example.pixel_classes >= 0).sum().clamp(min=1)
    return losses


def pose_losses(votes: Votes, example: PoseExample) -> dict[str, Tensor]:
    """The orientation network's weighted loss terms."""
    of_one_jaw = example.weights * (example.jaws == 1)
    residuals = (torch.stack([votes.forward, votes.up], dim=1) - example.axes).norm(dim=2).sum(dim=1)
    return {
        "axes": 0.4 * (of_one_jaw * residuals).sum(),
        "kinds": 0.6 * cross_entropy(votes.kinds, example.kinds),
        "winding": 0.2 * _judged(votes.inverted, example.inverted, of_one_jaw),
        "both_jaws": 0.1 * _judged(votes.both_jaws, example.jaws == 2, example.weights),
    }


def _judged(log_odds: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(log_odds, truth.float(), weights, reduction="sum")
