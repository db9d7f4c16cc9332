"""A whole segmentation training run: prepare, fit, validate and write the weights."""

import math
from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.config import ModelConfig
from dentalscan.segmentation.networks.model import Model, read_model
from Training.loop import fit
from Training.segmentation.cache import prepare, read_prepared
from Training.segmentation.config import TrainingConfig
from Training.segmentation.datasets import find_jaws, split_by_patient
from Training.segmentation.evaluation import predict
from Training.segmentation.examples import draw_batch
from Training.segmentation.metrics import overlap_scores
from Training.segmentation.module import SegmentationModule
from Training.segmentation.variants import rarity

# The curves follow few enough jaws and views that validation stays a small part of a run. `evaluate` takes them all.
_MOST_WATCHED, _MOST_VIEWS = 24, 5


def train(
    data: Path,
    out: Path,
    model_config: ModelConfig,
    config: TrainingConfig,
    *,
    init: Path | None = None,
    cache: Path | None = None,
    seed: int = 0,
    every: int = 500,
    device: str = "auto",
    precision: str = "32-true",
    workers: int = 1,
) -> Path:
    """Train on the labelled scans under `data`, and return the weights file. With `init`, its config is the model's."""
    workers = max(workers, 1)  # PyTorch's users give 0 for "this process alone".
    torch.manual_seed(seed)
    model = Model(model_config) if init is None else read_model(init).train()
    paths = find_jaws(data)
    draws_per_jaw = math.ceil(config.steps * config.batch / len(paths))
    variants = min(config.variants, draws_per_jaw)
    prepared = prepare(paths, cache or out / "cache", model.config, variants, workers)
    if not prepared:
        raise DentalScanError(f"{data}: none of its scans can be used")
    training, validation = split_by_patient(list(prepared), config.validation_share)
    print(f"{len(training)} jaws for training, {len(validation)} for validation")
    files = [prepared[path] for path in training]
    odds = np.array([rarity(read_prepared(forms[0])) for forms in files])
    watched = min(_MOST_WATCHED, math.ceil(config.steps * config.batch / 50))
    weights = out / "weights.safetensors"
    first = fit(
        SegmentationModule(model, config),
        # Loading processes get a copy that stays on the CPU. Windows would pickle the live one, which can zero it.
        partial(draw_batch, files, odds, deepcopy(model), config),
        out,
        steps=config.steps,
        seed=seed,
        identity=repr((model.config, replace(config, steps=0), str(init), [each[0].parent.name for each in files])),
        validate=partial(_validate, model, [prepared[path] for path in validation[:watched]]),
        every=every,
        device=device,
        precision=precision,
        workers=workers - 1,
    )
    if first:
        model.save(weights)
    return weights


def _validate(model: Model, files: Sequence[Sequence[Path]]) -> dict[str, float]:
    """Mean scores of the whole pipeline on the unchanged validation jaws, and on one simulated scan of each."""
    means: dict[str, float] = {}
    model = copy(model)
    model.config = replace(model.config, views=min(model.config.views, _MOST_VIEWS))
    for index, name in enumerate(("plain", "simulated")):
        jaws = [read_prepared(variants[index]) for variants in files if index < len(variants)]
        with torch.autocast(model.device.type, enabled=False):
            scores = [overlap_scores(jaw.labels, predict(model, jaw.mesh).labels) for jaw in jaws]
        means |= (
            {f"{name}_{key}": float(np.mean([each[key] for each in scores])) for key in scores[0]} if scores else {}
        )
    return means
