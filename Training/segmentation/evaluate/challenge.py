"""The Teeth3DS challenge's scores, as its code computes them, which is not quite as its README words them."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from dentalscan.teeth.numbers import GINGIVA

_MISSED_PENALTY = 5


def challenge_scores(vertices: np.ndarray, truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """TLA, TSA and TIR in per cent, from (V,) FDI numbers on (V, 3) vertices. Each number is one tooth.

    A tooth's size is the root of its vertices' summed squared offsets along each axis, so it grows with their count.
    TSA is the share of vertices rightly told as tooth or gum, and TIR counts only teeth that have a match.
    """
    true_numbers, numbers = (np.unique(labels[labels != GINGIVA]) for labels in (truth, predicted))
    true_teeth = [vertices[truth == number] for number in true_numbers]
    true_centres = np.array([tooth.mean(axis=0) for tooth in true_teeth])
    sizes = np.array([tooth.std(axis=0) * np.sqrt(len(tooth)) for tooth in true_teeth]) + 1e-12
    centres = np.array([vertices[predicted == number].mean(axis=0) for number in numbers]).reshape(-1, 3)
    matched, matches = linear_sum_assignment(cdist(true_centres, centres))
    distances = _MISSED_PENALTY * np.linalg.norm(sizes, axis=1)
    distances[matched] = np.linalg.norm((true_centres[matched] - centres[matches]) / sizes[matched], axis=1)
    identified = (distances[matched] < 0.5) & (true_numbers[matched] == numbers[matches])
    return {
        "tla": 100 * float(np.exp(-distances.mean())),
        "tsa": 100 * float(np.mean((truth == GINGIVA) == (predicted == GINGIVA))),
        "tir": 100 * float(identified.sum()) / max(len(matched), 1),
    }
