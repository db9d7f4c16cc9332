"""From what the networks and the numbering say to the probability that they are right.

Each probability is a logistic regression, whose coefficients are in the weights file. They are fitted on patients whom
the networks did not see.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from dentalscan.teeth.numbers import SLOTS

UNCALIBRATED = (0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
UNCALIBRATED_JAW = (0.0, 1.0, 0.0)
UNCALIBRATED_SIDE = (6.0, 1.0, -2.0)
_WHOLE_CROWN = 70.0  # square millimetres that even a lower incisor shows
_SUREST = 1e-4
_MIDLINE = (SLOTS - 1) / 2
_GROUP_STARTS = (5, 8, 11)  # the slots of the right canine, the left central incisor and the left first premolar


@dataclass(frozen=True)
class Regressors:
    """The inputs of the regressions: a row for each tooth's slot, one for the jaw, and one for the side."""

    slots: np.ndarray
    jaw: np.ndarray
    side: np.ndarray


def slot_features(
    slots: np.ndarray,
    posteriors: np.ndarray,
    network: np.ndarray,
    areas: np.ndarray,
    beside_gap: np.ndarray,
    pinned: int | None = None,
) -> np.ndarray:
    """(K, 7) for each tooth: one, the log-odds of its number in the whole numbering, how little of it is seen, how few
    teeth there are, whether it stands beside a closed gap, the log-odds that the network alone gives, and the least
    log-odds among it and the teeth mesial to it in its group.

    A group is the front or the back teeth of one side. A miscount there carries on distally, even where the later teeth
    look sure, but not past the `pinned` slot. A tooth that is mostly unseen casts no doubt on the others.
    """
    odds, scant = _odds(posteriors), 1 - np.minimum(areas / _WHOLE_CROWN, 1)
    few = np.full(len(areas), _fewness(len(areas)))
    group, from_midline = np.digitize(slots, _GROUP_STARTS), np.abs(slots - _MIDLINE)
    mesial = (group[:, None] == group) & (from_midline < from_midline[:, None]) & (scant < 0.5)
    if pinned is not None:
        is_past = from_midline >= abs(pinned - _MIDLINE)
        mesial &= (is_past[:, None] == is_past) | (group != np.digitize(pinned, _GROUP_STARTS))
    weakest = np.where(mesial, odds, odds[:, None]).min(axis=1)
    return np.column_stack([np.ones(len(areas)), odds, scant, few, beside_gap, _odds(network), weakest])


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
