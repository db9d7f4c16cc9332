"""From what the networks and the numbering say to the probability that they are right.

Each probability is a logistic regression, whose coefficients are in the weights file. They are fitted on patients whom
the networks did not see.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

UNCALIBRATED = (0.0, 1.0, 0.0, 0.0, 0.0, 0.0)
UNCALIBRATED_JAW = (0.0, 1.0, 0.0)
UNCALIBRATED_SIDE = (6.0, 1.0, -2.0)
_WHOLE_CROWN = 70.0  # square millimetres that even a lower incisor shows
_SUREST = 1e-4


@dataclass(frozen=True)
class Regressors:
    """The inputs of the regressions: a row for each tooth's slot, one for the jaw, and one for the side."""

    slots: np.ndarray
    jaw: np.ndarray
    side: np.ndarray


def slot_features(posteriors: np.ndarray, network: np.ndarray, areas: np.ndarray, beside_gap: np.ndarray) -> np.ndarray:
    """(K, 6) for each tooth: one, the log-odds of its number in the whole numbering, how little of it is seen, how few
    teeth there are, whether it stands beside a closed gap, and the log-odds that the network alone gives."""
    scant = 1 - np.minimum(areas / _WHOLE_CROWN, 1)
    few = np.full(len(areas), _fewness(len(areas)))
    return np.column_stack([np.ones(len(areas)), _odds(posteriors), scant, few, beside_gap, _odds(network)])


def jaw_features(log_odds: float, teeth: int) -> np.ndarray:
    """One, the network's log-odds for the jaw that was taken, and how few teeth there are."""
    return np.array([1, log_odds, _fewness(teeth)])


def side_features(agreement: float, teeth: int) -> np.ndarray:
    """One, the log-odds of how well the votes for the front agree, and how few teeth there are."""
    return np.array([1, _odds(np.array(agreement)), _fewness(teeth)])


def probability(features: np.ndarray, coefficients: Sequence[float]) -> np.ndarray:
    """A regression's answer for (..., C) features."""
    return expit(features @ np.array(coefficients))


def _odds(probabilities: np.ndarray) -> np.ndarray:
    return logit(np.clip(probabilities, _SUREST, 1 - _SUREST))


def _fewness(teeth: int) -> float:
    return 4 / max(teeth, 2)
