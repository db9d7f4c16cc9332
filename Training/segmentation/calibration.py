"""Confidences fitted to how often numbers are right on jaws that training did not see."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.confidence import UNCALIBRATED, confidence_features
from dentalscan.segmentation.networks.model import read_model
from Training.segmentation.evaluation import run_trials
from Training.segmentation.metrics import numbered_right

_TRIALS = [("whole", 0), ("whole", 1), ("quadrants", 0), ("extracted", 0), ("simulated", 0), ("simulated", 1)]
_SURE = 0.97  # well-trained weights give real teeth over 0.99, and other shapes less; weaker ones are not held to it
_PULL = 1.0  # towards leaving the posterior as it is, which matters when there are few mistakes to learn from


def calibrate(weights: Path, validation: Sequence[Path]) -> list[float]:
    """Fit the coefficients on whole, cut and simulated forms of the jaws, write them into the file, and return them."""
    model = read_model(weights)
    model.config = replace(model.config, calibration=UNCALIBRATED, least_sureness=_SURE)
    if not all(trial.predicted.labels.any() for trial in run_trials(model, validation)):
        model.config = replace(model.config, least_sureness=0.0)
    rows, right = [], []
    for condition, seed in _TRIALS:
        for trial in run_trials(model, validation, condition, seed=seed):
            result = trial.predicted
            rows.append(confidence_features(result.confidence, result.mesh, result.labels))
            right += numbered_right(trial.truth.labels, result.labels, result.confidence)
    if not right:
        raise DentalScanError("no validation jaw has a tooth to calibrate on")
    features, signs = np.concatenate(rows), np.where(right, 1, -1)

    def loss(coefficients: np.ndarray) -> float:
        return (
            np.logaddexp(0, -signs * (features @ coefficients)).sum()
            + _PULL / 2 * np.square(coefficients - UNCALIBRATED).sum()
        )

    coefficients = minimize(loss, UNCALIBRATED).x.round(4).tolist()
    model.config = replace(model.config, calibration=coefficients)
    model.save(weights)
    return coefficients
