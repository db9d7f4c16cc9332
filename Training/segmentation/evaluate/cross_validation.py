"""Scores and confidences from every patient, each judged by weights that were trained without them."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.model import read_model
from Training.segmentation.config import TrainingConfig
from Training.segmentation.data.datasets import usable_jaws
from Training.segmentation.data.patients import folds_by_patient
from Training.segmentation.evaluate.calibration import fitted, observe
from Training.segmentation.evaluate.evaluation import run_trials, summarise
from Training.segmentation.train.provenance import unseen
from Training.segmentation.train.training import train


def cross_validate(
    paths: Sequence[Path],
    out: Path,
    configs: tuple[ModelConfig, TrainingConfig],
    folds: int,
    calibrate: Path | None = None,
    **options: Any,
) -> dict[str, float]:
    """Train one set of weights for each fold under `out`, and return the scores of all the held-out scans.

    The weights file `calibrate` gets confidences fitted to them all, and the scores then use those too.
    """
    groups = folds_by_patient(paths, folds)
    target = None if calibrate is None else read_model(calibrate)
    models = [
        read_model(train(paths, out / f"fold-{index + 1}", *configs, held_out=group, **options))
        for index, group in enumerate(groups)
    ]
    pairs = list(zip(models, groups, strict=True))
    if target is not None and calibrate is not None:
        observations = [
            each for model, group in pairs for each in observe(model, unseen(model.config, usable_jaws(group)))
        ]
        for model in (*models, target):
            model.config = fitted(model.config, observations)
        target.save(calibrate)
    return summarise(chain.from_iterable(run_trials(model, group) for model, group in pairs), out)
