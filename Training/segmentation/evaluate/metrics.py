"""Scores of one jaw's predicted labels against the true ones, in per cent."""

from collections.abc import Iterable

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.mesh.topology import half_edges, paired_sides
from dentalscan.segmentation.result import DOUBTFUL_BELOW, Segmentation
from dentalscan.teeth.numbers import GINGIVA, LABELS, contralateral, successor, successors


def label_ious(truth: np.ndarray, predicted: np.ndarray) -> dict[int, float]:
    """IoU of each label that is in either, gingiva included. A primary tooth counts as its successor."""
    truth, predicted = successors(truth), successors(predicted)
    both = np.bincount(truth[truth == predicted], minlength=LABELS)
    either = np.bincount(truth, minlength=LABELS) + np.bincount(predicted, minlength=LABELS) - both
    return {int(label): float(100 * both[label] / either[label]) for label in np.flatnonzero(either)}


def numbered_right(truth: np.ndarray, predicted: np.ndarray, numbers: Iterable[int]) -> list[bool]:
    """For each number, whether its true and predicted faces have an IoU above a half."""
    ious = label_ious(truth, predicted)
    return [ious[successor(number)] > 50 for number in numbers]


def overlap_scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Pooled IoU, class mIoU and the share of teeth numbered right, all over faces."""
    truth, predicted = successors(truth), successors(predicted)
    right = int(np.sum((truth == predicted) & (truth != GINGIVA)))
    ious = label_ious(truth, predicted)
    return {
        "pooled_iou": 100 * right / max(right + int(np.sum(truth != predicted)), 1),
        "class_miou": float(np.mean(list(ious.values()))),
        "numbered_right": 100 * float(np.mean(numbered_right(truth, predicted, np.unique(truth[truth != GINGIVA])))),
    }


def confidence_scores(confidence: np.ndarray, right: np.ndarray) -> dict[str, float]:
    """From (T,) confidences of predicted teeth and whether each is right: the expected calibration error over ten bins,
    the share of teeth marked doubtful, and the share of wrong ones that are."""
    doubtful, wrong = confidence < DOUBTFUL_BELOW, right == 0
    return {
        "calibration_error": 100
        * float(np.abs(np.bincount((confidence * 10).astype(int), confidence - right)).sum())
        / len(right),
        "doubtful": 100 * float(doubtful.mean()),
        "wrong_marked": 100 * float(doubtful[wrong].mean()) if wrong.any() else float("nan"),
    }


def incisor_asymmetries(jaw: Segmentation) -> list[float]:
    """For each pair of left and right incisors, how much their widths differ in millimetres."""
    widths = {tooth.number: tooth.size[0] for tooth in jaw.teeth}
    pairs = ((number, contralateral(number)) for number in (11, 12, 41, 42))
    return [abs(widths[right] - widths[left]) for right, left in pairs if {right, left} <= widths.keys()]


def boundary_scores(mesh: Mesh, truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """IoU of the faces with another label among their 8 nearest, and of those with more than 4, the paper's rule."""
    around = nearest(mesh.centroids, mesh.centroids, 9)[1][:, 1:]
    true_count, predicted_count = ((labels[around] != labels[:, None]).sum(axis=1) for labels in (truth, predicted))

    def iou(above: int) -> float:
        a, b = true_count > above, predicted_count > above
        return 100 * int(np.sum(a & b)) / max(int(np.sum(a | b)), 1)

    return {"boundary_iou": iou(0), "boundary_iou_paper": iou(4)}


def boundary_spacing(mesh: Mesh, labels: np.ndarray, downsampled: Mesh) -> float:
    """The paper's Table 1: the mean distance in millimetres from a downsampled boundary face to its 4 nearest."""
    points = downsampled.centroids
    own = labels[nearest(mesh.centroids, points, 1)[1][:, 0]]
    distance, around = (columns[:, 1:] for columns in nearest(points, points, 5))
    return float(distance[(own[around] != own[:, None]).any(axis=1)].mean())


def _gum_line(mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """(2, E, 3) ends of the edges between gingiva and a tooth, on a welded mesh."""
    sides = paired_sides(mesh.faces)
    is_gum = labels[sides // 3] == GINGIVA
    return mesh.vertices[np.stack(half_edges(mesh.faces))[:, sides[is_gum[:, 0] != is_gum[:, 1], 0]]]


def gum_line_distance(mesh: Mesh, truth: np.ndarray, predicted: np.ndarray) -> float:
    """Mean distance in millimetres from the predicted gum line to the true one, on a welded mesh."""
    true_line, (start, end) = _gum_line(mesh, truth), _gum_line(mesh, predicted)
    if not len(start) or not true_line.size:
        return float("nan")
    distance = nearest(np.linspace(true_line[0], true_line[1], 21).reshape(-1, 3), (start + end) / 2, 1)[0][:, 0]
    return float(np.average(distance, weights=np.linalg.norm(end - start, axis=1)))
