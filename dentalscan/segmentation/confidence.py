"""From the numbering's own posterior to the chance that a tooth's number is right."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, logit

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.arch import crown_centres

UNCALIBRATED = (0.0, 1.0, 0.0, 0.0, 0.0)
_WHOLE_CROWN = 70.0  # square millimetres that even a lower incisor shows
_MILK_MOLAR_AREA, _MILK_MOLAR_SHARE = 160.0, 0.78  # least square millimetres, and share of the first molar's area
# A few validation jaws hold too few such rows to learn this from, and labellers themselves number them in several ways.
_MOST_IF_UNUSUAL = 0.8
_IN_CONTACT = {2: 10.5, 3: 10.5, 4: 10.5, 5: 13.0, 6: 13.0}  # mm between the crowns on either side of a closed gap


def confidence_features(posteriors: Mapping[int, float], mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """(K, 5) for each tooth: one, its posterior's log-odds, how little of it is seen, how few teeth there are, and
    whether it is a canine or further back in an unusual row."""
    seen, centres = np.bincount(labels, mesh.areas, 49), crown_centres(mesh, labels)
    odds = logit(np.clip(list(posteriors.values()), 1e-4, 1 - 1e-4))
    scant = 1 - np.minimum(seen[list(posteriors)] / _WHOLE_CROWN, 1)
    few = np.full_like(odds, 4 / max(len(centres), 2))
    unusual = [number % 10 >= 3 and _is_unusual(number // 10 * 10, centres, seen) for number in posteriors]
    return np.column_stack([np.ones_like(odds), odds, scant, few, unusual])


def calibrated(
    posteriors: Mapping[int, float], mesh: Mesh, labels: np.ndarray, coefficients: Sequence[float]
) -> dict[int, float]:
    """Confidences by number, given (F,) labels and a logistic regression's coefficients."""
    features = confidence_features(posteriors, mesh, labels)
    chances = np.minimum(expit(features @ np.array(coefficients)), np.where(features[:, -1], _MOST_IF_UNUSUAL, 1))
    return dict(zip(posteriors, chances.tolist(), strict=True))


def _is_unusual(tens: int, centres: Mapping[int, np.ndarray], seen: np.ndarray) -> bool:
    """Whether a quadrant is numbered as having a milk molar or a closed gap. Each is easily taken for the other."""
    closed = (
        np.linalg.norm(centres[tens + gap - 1] - centres[tens + gap + 1]) < reach
        for gap, reach in _IN_CONTACT.items()
        if tens + gap not in centres and {tens + gap - 1, tens + gap + 1} <= centres.keys()
    )
    return bool(seen[tens + 5] > max(_MILK_MOLAR_AREA, _MILK_MOLAR_SHARE * seen[tens + 6])) or any(closed)
