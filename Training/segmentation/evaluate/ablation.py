"""The paper's ablations: each row a config, trained at one budget and scored face by face on the validation jaws."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_json, write_text
from dentalscan.segmentation.crosstooth.frames import downsample_for, rotated
from dentalscan.segmentation.crosstooth.model import SegmentationModel, read_model
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.stages.evidence import gather_evidence
from dentalscan.teeth.numbers import ARCH, GINGIVA, successors
from Training.common.tables import markdown, mean_and_spread
from Training.segmentation.config import read_config
from Training.segmentation.data.cache import relabelled
from Training.segmentation.data.datasets import usable_jaws
from Training.segmentation.data.patients import split_by_patient
from Training.segmentation.data.variants import draw_variant, in_jaw_frame
from Training.segmentation.evaluate.metrics import boundary_scores, overlap_scores
from Training.segmentation.train.training import train

# For each set: the row's title, its config, and the paper's mIoU and boundary IoU on Teeth3DS where it gives them.
_FULL = "95.86 / 82.06"
SETS = {
    "streams": [
        ("Fused", "ablation", _FULL),
        ("Points only", "ablation-points-only", "95.12 / 81.57"),
        ("Images only", "ablation-images-only", "89.49"),
    ],
    "views": [
        ("No view", "ablation-points-only", ""),
        ("1 view", "ablation-1-view", ""),
        ("5 views", "ablation", ""),
        ("16 views", "ablation-16-views", ""),
    ],
    "downsampling": [("Selective", "ablation", _FULL), ("Plain QEM", "ablation-plain-qem", "93.88 / 80.73")],
    "boundary-loss": [("With boundary loss", "ablation", _FULL), ("No boundary loss", "ablation-no-boundary-loss", "")],
    "blocks": [("Grid block", "ablation", ""), ("Point Transformer", "ablation-point-transformer", _FULL)],
}
_COLUMNS = {"pooled_iou": "Pooled IoU", "class_miou": "Class mIoU", "boundary_iou": "Boundary IoU"}


def run_ablations(
    name: str, paths: Sequence[Path], out: Path, seeds: int, overrides: list[str], options: dict[str, Any]
) -> str:
    """Train and score what a set still lacks under `out`, and return its Markdown table."""
    if name != "all" and name not in SETS:
        raise DentalScanError(f"{name}: no such set; choose all or one of {', '.join(SETS)}")
    table = []
    for title, config, paper in (row for key, rows in SETS.items() if name in (key, "all") for row in rows):
        runs = [_run(config, paths, out / f"{config}-{seed}", seed, overrides, options) for seed in range(seeds)]
        cells = [mean_and_spread([run[column] for run in runs]) for column in _COLUMNS]
        table.append([title, str(seeds), *cells, paper])
    write_text(out / f"{name}.md", text := markdown(["Model", "Runs", *_COLUMNS.values(), "Paper"], table) + "\n")
    return text


def _run(
    name: str, paths: Sequence[Path], out: Path, seed: int, overrides: list[str], options: dict[str, Any]
) -> dict[str, float]:
    model_config, config = read_config(name, overrides)
    record, settings = out / "scores.json", repr((model_config, config))
    if record.exists() and (stored := json.loads(record.read_bytes()))["settings"] == settings:
        return stored["scores"]
    validation = split_by_patient(paths, config.validation_share)[1]
    if not validation:
        raise DentalScanError("ablations need two patients or more, to hold one out")
    model = read_model(train(paths, out, model_config, config, seed=seed, every=config.steps, **options))
    scores = mean_scores(model, trial_scans(validation))
    write_json(record, {"settings": settings, "scores": scores})
    return scores


def trial_scans(paths: Sequence[Path]) -> Iterator[Segmentation]:
    """Each jaw and two simulated scans of it, in the jaw frame. They are the same for every row."""
    for index, (_, jaw) in enumerate(usable_jaws(paths)):
        rng = np.random.default_rng(index)
        yield from (in_jaw_frame(jaw), draw_variant(jaw, rng), draw_variant(jaw, rng))


@torch.inference_mode()
def mean_scores(model: SegmentationModel, scans: Iterable[Segmentation]) -> dict[str, float]:
    """The network's own answer in the true pose, with no clustering or numbering, which would hide the differences.

    It is scored on the scan's own faces, since a row's downsampled ones would favour the rows with few at borders.
    """
    scores = []
    for jaw in scans:
        coarse = downsample_for(model.config, jaw.mesh)[0]
        likeliest = gather_evidence(model, rotated(coarse, np.eye(3)), jaw.jaw).probabilities.argmax(axis=1)
        labels = relabelled(
            replace(jaw, mesh=coarse, labels=np.take([GINGIVA, *ARCH[jaw.jaw]], likeliest)), jaw.mesh
        ).labels
        scores.append(overlap_scores(jaw.labels, labels) | boundary_scores(jaw.mesh, successors(jaw.labels), labels))
    return {column: float(np.mean([each[column] for each in scores])) for column in _COLUMNS}
