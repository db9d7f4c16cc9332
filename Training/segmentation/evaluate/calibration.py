"""Confidences fitted to how often numbers are right on jaws that training did not see."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.model import SegmentationModel, read_model
from dentalscan.segmentation.inference import predict
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.stages.confidence import Regressors
from Training.segmentation.data.datasets import usable_jaws
from Training.segmentation.data.patients import patients_of
from Training.segmentation.evaluate.conditions import trial_forms
from Training.segmentation.evaluate.metrics import numbered_right
from Training.segmentation.train.provenance import unseen

FEWEST_PATIENTS = 5
_CONDITIONS = ("whole", "simulated", "short-rows", "extracted", "quadrants")
_SURE = 0.97  # well-trained weights give real teeth over 0.99, and other shapes less; weaker ones are not held to it
_PULL = 1.0  # towards the coefficients as they were, which matters when there are few mistakes to learn from


@dataclass(frozen=True)
class Observation:
    """One scan's features, whether its jaw, its side and each of its teeth came out right, and how sure the network
    was that they are teeth."""

    features: Regressors
    jaw_right: bool
    side_right: bool
    slots_right: np.ndarray
    sureness: float


def calibrate(weights: Path, paths: Sequence[Path]) -> ModelConfig:
    """Fit the coefficients on those of the scans that the weights did not see, and write them into the file."""
    model = read_model(weights)
    usable = [path for path, _ in unseen(model.config, usable_jaws(paths))]
    if (count := len(set(patients_of(usable).values()))) < FEWEST_PATIENTS:
        raise DentalScanError(
            f"calibration needs {FEWEST_PATIENTS} patients or more whom the weights did not see, and these scans have "
            f"{count}; the weights are left as they are"
        )
    model.config = fitted(model.config, list(observe(model, usable_jaws(usable))))
    model.save(weights)
    return model.config


def observe(model: SegmentationModel, jaws: Iterable[tuple[Path, Segmentation]]) -> Iterator[Observation]:
    """Segment whole, cut and simulated forms of each jaw. Forms in which no tooth is found are passed over."""
    lenient = SegmentationModel(replace(model.config, least_sureness=0.0)).to(model.device).eval()
    lenient.load_state_dict(model.state_dict())
    for path, jaw in jaws:
        for _, truth in (form for condition in _CONDITIONS for form in trial_forms(path.stem, jaw, condition)):
            try:
                prediction = predict(lenient, truth.mesh)
            except DentalScanError:
                continue
            result, numbers = prediction.segmentation, prediction.labelling.numbers[1:]
            kept = np.isin(numbers, list(result.confidence))
            yield Observation(
                replace(prediction.features, slots=prediction.features.slots[kept]),
                result.jaw == truth.jaw,
                bool(result.pose[1, :3] @ truth.pose[1, :3] > 0),
                np.array(numbered_right(truth.labels, result.labels, numbers[kept].tolist()), bool),
                prediction.labelling.sureness,
            )


def fitted(config: ModelConfig, observations: Sequence[Observation]) -> ModelConfig:
    """The config with its three regressions fitted. A tooth's slot counts only where the jaw and side are right."""
    posed = [each for each in observations if each.jaw_right and each.side_right]
    if not posed:
        raise DentalScanError("the weights number no scan in the right jaw, so there is nothing to calibrate")
    slots = np.concatenate([each.features.slots for each in posed])
    jaws, sides = (np.array([getattr(each.features, name) for each in observations]) for name in ("jaw", "side"))
    return replace(
        config,
        calibration=_regression(slots, np.concatenate([each.slots_right for each in posed]), config.calibration),
        jaw_calibration=_regression(jaws, [each.jaw_right for each in observations], config.jaw_calibration),
        side_calibration=_regression(sides, [each.side_right for each in observations], config.side_calibration),
        least_sureness=_SURE if np.quantile([each.sureness for each in observations], 0.02) > _SURE else 0.0,
    )


def _regression(features: np.ndarray, right: Sequence[bool] | np.ndarray, start: Sequence[float]) -> list[float]:
    signs = np.where(right, 1, -1)

    def loss(coefficients: np.ndarray) -> float:
        misfit = np.logaddexp(0, -signs * (features @ coefficients)).sum()
        return misfit + _PULL / 2 * np.square(coefficients - start).sum()

    return minimize(loss, start).x.round(4).tolist()
