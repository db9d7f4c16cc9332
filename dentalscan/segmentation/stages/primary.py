"""Primary teeth told from the crowns' sizes. The public data has too few children for a network to learn them from.

A second primary molar is half as wide again as the premolar that replaces it. The canine and the first molar in front
of it are lower than theirs, but so is any erupting tooth, so they count only where that molar does.
"""

import numpy as np
from scipy.special import expit

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import pose_from_labels
from dentalscan.teeth.numbers import LABELS, Jaw

# Millimetres. The widest second premolars of 3D-IOSSeg's training split measure 8.9 and 9.3.
_WIDEST_PREMOLAR: dict[Jaw, float] = {"upper": 9.2, "lower": 9.8}
_LOWEST_PERMANENT = {3: 7.0, 4: 5.9}
_SPREAD = 0.15
_WHOLE_CROWN = 40.0  # square millimetres
_QUADRANTS: dict[Jaw, tuple[int, int]] = {"upper": (10, 20), "lower": (30, 40)}


def primary_by_size(mesh: Mesh, labels: np.ndarray, jaw: Jaw) -> dict[int, float]:
    """By permanent number, the probability that a canine or a premolar is really the primary tooth before it."""
    areas = np.bincount(labels, mesh.areas, LABELS)
    sides = [tens for tens in _QUADRANTS[jaw] if areas[tens + 5] > _WHOLE_CROWN]
    if not sides:
        return {}
    measured, probabilities = Segmentation(mesh, labels, jaw, pose_from_labels(mesh, labels, jaw)), {}
    for tens in sides:
        molar = probabilities[tens + 5] = float(
            expit((measured.tooth(tens + 5).size[0] - _WIDEST_PREMOLAR[jaw]) / _SPREAD)
        )
        for position, lowest in _LOWEST_PERMANENT.items():
            if areas[tens + position] and molar > 0.01:
                height = measured.tooth(tens + position).size[2]
                probabilities[tens + position] = molar * float(expit((lowest - height) / _SPREAD))
    return probabilities
