"""A whole segmentation training run: prepare, fit, validate and write the weights."""

import math
import sys
from collections.abc import Collection, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.model import SegmentationModel, read_model
from Training.common.loop import fit
from Training.segmentation.config import TrainingConfig
from Training.segmentation.data.cache import prepare, read_prepared, signature_of
from Training.segmentation.data.patients import patients_of, split_by_patient
from Training.segmentation.data.variants import rarity
from Training.segmentation.evaluate.evaluation import predict, run_trials, summarise
from Training.segmentation.evaluate.metrics import overlap_scores
from Training.segmentation.train.examples import draw_batch
from Training.segmentation.train.module import SegmentationModule
from Training.segmentation.train.provenance import is_among

# The curves follow few enough jaws and views that validation stays a small part of a run. `evaluate` takes them all.
_MOST_WATCHED, _MOST_VIEWS = 24, 5
_DONORS = 6  # of grafted crowns, for each scan


def train(
    paths: Sequence[Path],
    out: Path,
    model_config: ModelConfig,
    config: TrainingConfig,
    *,
    init: Path | None = None,
    held_out: Sequence[Path] | None = None,
    cache: Path | None = None,
    seed: int = 0,
    every: int = 500,
    device: str = "auto",
    precision: str = "32-true",
    workers: int = 1,
) -> Path:
    """Train on labelled scans, and return the weights file. With `init`, its config is the model's.

    `held_out` are the scans to validate on instead, by default the config's share of the patients.
    """
    workers = max(workers, 1)  # PyTorch's users give 0 for "this process alone".
    torch.manual_seed(seed)
    model = SegmentationModel(model_config) if init is None else read_model(init).train()
    held = set(split_by_patient(paths, config.validation_share)[1] if held_out is None else held_out)
    variants = min(config.variants, math.ceil(config.steps * config.batch / len(paths)))
    prepared = prepare(paths, cache or out / "cache", model.config, variants, workers, _donors(paths, held), held)
    if len(prepared) < len(paths) / 2:
        raise DentalScanError(f"only {len(prepared)} of the {len(paths)} scans can be used; see the causes above")
    held = held if prepared.keys() - held else set()
    files = [forms for path, forms in prepared.items() if path not in held]
    seen = list(dict.fromkeys([*(model.config.trained_on or ()), *map(signature_of, files)]))
    validation = [path for path in prepared if path in held and not is_among(signature_of(prepared[path]), seen)]
    print(f"{len(files)} jaws for training, {len(validation)} for validation")
    if init is not None and model.config.trained_on is None:
        print(f"warning: {init} does not record its training scans, so only this run's are known", file=sys.stderr)
    before = None if init is None else _score(read_model(init), validation)
    model.config = replace(model.config, trained_on=seen)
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
        if init is not None:
            _average(model, read_model(init), config.initial_share)
        model.save(weights)
        if before is not None:
            print(_comparison(before, _score(read_model(weights), validation)))
    return weights


@torch.no_grad()
def _average(model: SegmentationModel, initial: SegmentationModel, share: float) -> None:
    for trained, start in zip(model.parameters(), initial.parameters(), strict=True):
        trained.lerp_(start.to(trained), share)


def _donors(paths: Sequence[Path], held_out: Collection[Path]) -> dict[Path, list[Path]]:
    """For each scan, the next few training scans of other patients. No held-out crown reaches training."""
    patient, training = patients_of(paths), [path for path in paths if path not in held_out]
    following = ((path, training[index + 1 : index + 1 + 2 * _DONORS]) for index, path in enumerate(training))
    return {
        path: [other for other in dict.fromkeys([*others, *training[:_DONORS]]) if patient[other] != patient[path]][
            :_DONORS
        ]
        for path, others in following
    }


def _score(model: SegmentationModel, paths: Sequence[Path]) -> dict[str, float]:
    return summarise(run_trials(model, paths, include_seen=True)) if paths else {}


def _comparison(before: dict[str, float], after: dict[str, float]) -> str:
    if not before:
        return "No held-out scan is new to these weights, so it is unknown whether fine-tuning has helped."
    lines = [f"{name}: {before[name]:.1f} before, {after[name]:.1f} after" for name in ("pooled_iou", "numbered_right")]
    if after["pooled_iou"] < before["pooled_iou"]:
        lines.append("The new weights score worse than those that they started from.")
    return "\n".join([f"Held-out scans: {before['scans']}", *lines])


def _validate(model: SegmentationModel, files: Sequence[Sequence[Path]]) -> dict[str, float]:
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
