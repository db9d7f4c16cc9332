"""From the numbering's own posterior to the chance that a tooth's number is right."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, logit

UNCALIBRATED = (0.0, 1.0, 0.0, 0.0)
_WHOLE_CROWN = 70.0  # square millimetres that even a lower incisor shows


def confidence_features(posteriors: Mapping[int, float], labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(K, 4) for each tooth: one, its posterior's log-odds, how little of it is seen, and how few teeth there are."""
    seen = np.bincount(labels, areas, 49)
    odds = logit(np.clip(list(posteriors.values()), 1e-4, 1 - 1e-4))
    scant = 1 - np.minimum(seen[list(posteriors)] / _WHOLE_CROWN, 1)
    return np.column_stack([np.ones_like(odds), odds, scant, np.full_like(odds, 4 / max(int((seen[1:] > 0).sum()), 2))])


def calibrated(
    posteriors: Mapping[int, float], labels: np.ndarray, areas: np.ndarray, coefficients: Sequence[float]
) -> dict[int, float]:
    """Confidences by number, given (F,) labels and areas and a logistic regression's coefficients."""
    chances = expit(confidence_features(posteriors, labels, areas) @ np.array(coefficients))
    return dict(zip(posteriors, chances.tolist(), strict=True))
