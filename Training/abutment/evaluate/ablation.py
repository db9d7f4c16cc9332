"""The paper's tables, from runs of equal length on the same examples."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dentalscan.abutment.ssa3d.inference import load_model
from dentalscan.files.atomic import write_json
from Training.abutment.data.clip import embed_prompts
from Training.abutment.data.examples import Example
from Training.abutment.evaluate.evaluation import (
    interval_iou,
    median_sizes,
    predict_examples,
    prompt_medians,
    triple,
    true_sizes,
)
from Training.abutment.settings import ABLATIONS, Settings, settings_of
from Training.abutment.train.training import WEIGHTS, train
from Training.common.configuration import load_config, merged
from Training.common.tables import markdown, mean_and_spread

_HEADER = ("", "interval IoU", "mean IoU", "error, mm", "CPU minutes", "the paper's IoU")


def run_ablation(
    name: str,
    base: dict[str, Any],
    examples: Callable[[Settings], tuple[list[Example], list[Example], list[Example]]],
    out: Path,
    seeds: int = 1,
    device: str = "auto",
) -> str:
    """Train each row of a set that `out` does not hold yet, and return the table.

    `examples` gives the training, validation and test examples for a row. With several seeds, the mean IoU has their
    standard deviation.
    """
    ablation = load_config(name, ABLATIONS)
    rows = []
    for row in ablation["row"]:
        settings = settings_of(merged(base, row.get("changes", {})))
        training, validation, test = examples(settings)
        if row.get("median"):
            runs = [(median_sizes(prompt_medians(training), test), 0.0)]
        else:
            seeded = (replace(settings, training=replace(settings.training, seed=seed)) for seed in range(seeds))
            runs = [_run(each, training, validation, test, out, device) for each in seeded]
        errors = np.array([sizes for sizes, _ in runs]) - true_sizes(test)
        iou = interval_iou(errors).mean(axis=1)
        mean = mean_and_spread(iou.mean(axis=1))
        minutes = f"{np.mean([seconds for _, seconds in runs]) / 60:.1f}"
        paper = triple(row["paper"], 1) if "paper" in row else ""
        rows.append(
            [row["name"], triple(iou.mean(axis=0), 1), mean, triple(np.abs(errors).mean(axis=(0, 1))), minutes, paper]
        )
    return f"{ablation['title']} (transgingival / diameter / height)\n\n{markdown(_HEADER, rows)}"


def _run(
    settings: Settings,
    training: Sequence[Example],
    validation: Sequence[Example],
    test: Sequence[Example],
    out: Path,
    device: str,
) -> tuple[np.ndarray, float]:
    """(N, 3) test predictions and the CPU seconds of training. Sets that share a row share its run."""
    folder = (
        out / hashlib.sha256(repr((settings, [each.file.parent.name for each in training])).encode()).hexdigest()[:12]
    )
    timing = folder / "seconds.json"
    if not timing.is_file():
        start = time.process_time()
        train(settings, training, validation, folder, device=device)
        write_json(timing, time.process_time() - start)
    # Every row is scored on the same sites, also those of an implant that its share of the data lacked.
    embeddings = embed_prompts(example.label.implant for example in test)
    model = replace(load_model(folder / WEIGHTS, device), embeddings=embeddings)
    return predict_examples(model, test)[0], json.loads(timing.read_bytes())
