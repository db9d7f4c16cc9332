"""Scores for any weights, or for a folder of predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import replacing, write_json
from dentalscan.files.tables import write_table
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.crosstooth.model import SegmentationModel
from dentalscan.segmentation.inference import segment_mesh
from dentalscan.segmentation.label_arrays import point_labels
from dentalscan.segmentation.picture import draw_segmentation
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA, Jaw, jaw_of, successors
from Training.segmentation.data.datasets import find_predictions, load_jaw, read_labelled, usable_jaws
from Training.segmentation.evaluate.challenge import challenge_scores
from Training.segmentation.evaluate.conditions import trial_forms
from Training.segmentation.evaluate.metrics import (
    boundary_scores,
    confidence_scores,
    gum_line_distance,
    incisor_asymmetries,
    label_ious,
    numbered_right,
    overlap_scores,
)
from Training.segmentation.train.provenance import unseen

_WORST_DRAWN = 6
_UNEQUAL = 0.6  # mm
_SLIVER = 5.0  # square millimetres


@dataclass(frozen=True)
class Trial:
    """A named jaw's true and predicted labels, on the same mesh."""

    name: str
    truth: Segmentation
    predicted: Segmentation


def predict(model: SegmentationModel, mesh: Mesh, jaw: Jaw | None = None) -> Segmentation:
    """The product's own result. A refused scan counts as all gingiva."""
    try:
        return segment_mesh(model, mesh, jaw)
    except DentalScanError as error:
        return Segmentation(mesh, np.zeros(len(mesh.faces), np.int64), jaw or "upper", np.eye(4), {}, (str(error),))


def run_trials(
    model: SegmentationModel,
    paths: Sequence[Path],
    condition: str = "whole",
    give_jaw: bool = False,
    include_seen: bool = False,
) -> Iterator[Trial]:
    """Segment each jaw that the model was not trained on under a condition, without its colours, in a random pose."""
    for path, jaw in usable_jaws(paths) if include_seen else unseen(model.config, usable_jaws(paths)):
        for name, truth in trial_forms(path.stem, jaw, condition):
            yield Trial(name, truth, predict(model, truth.mesh, truth.jaw if give_jaw else None))


def read_trials(paths: Sequence[Path], folder: Path) -> Iterator[Trial]:
    """Pair each labelled jaw with the prediction of the same stem in a folder. One that is absent is an error."""
    for path, prediction in zip(paths, find_predictions(folder, paths), strict=True):
        mesh, labels = read_labelled(path)
        predicted = read_labelled(path, prediction)[1] if prediction.suffix == ".json" else read_labelled(prediction)[1]
        if len(predicted) != len(labels):
            raise DentalScanError(f"{prediction}: {len(predicted)} faces, where {path.name} has {len(labels)}")
        truth = replace(load_jaw(path), mesh=mesh, labels=labels)
        yield Trial(path.stem, truth, replace(truth, labels=predicted))


def score(trial: Trial) -> dict[str, float]:
    """Every metric of one trial: percentages, and the gum line's distance in millimetres."""
    mesh, truth, predicted = trial.truth.mesh, successors(trial.truth.labels), successors(trial.predicted.labels)

    sizeable = 1 + np.flatnonzero(np.bincount(truth, mesh.areas)[1:] >= _SLIVER)
    same_jaw = bool(predicted.any()) and jaw_of(int(predicted.max())) == jaw_of(int(truth.max()))
    return (
        overlap_scores(truth, predicted)
        | boundary_scores(mesh, truth, predicted)
        | challenge_scores(mesh.vertices, point_labels(mesh, truth), point_labels(mesh, predicted))
        | {
            "numbered_right_no_slivers": 100 * float(np.mean(numbered_right(truth, predicted, sizeable))),
            "jaw_right": 100.0 * same_jaw,
            "missing_named": 100.0 * (same_jaw and trial.truth.missing == trial.predicted.missing),
            "gum_line_mm": gum_line_distance(mesh, truth, predicted),
        }
    )


def summarise(trials: Iterable[Trial], out: Path | None = None) -> dict[str, float]:
    """Means over the trials. In `out` go each jaw's scores, each tooth's IoU and a picture of the worst jaws."""
    rows: dict[str, dict[str, float]] = {}
    by_tooth: dict[int, list[float]] = {}
    worst: list[Trial] = []
    asymmetries: list[float] = []
    judged: list[tuple[float, bool]] = []
    for trial in trials:
        rows[trial.name] = score(trial)
        for number, iou in label_ious(trial.truth.labels, trial.predicted.labels).items():
            by_tooth.setdefault(number, []).append(iou)
        asymmetries += incisor_asymmetries(trial.predicted)
        stated = trial.predicted.confidence
        judged += zip(stated.values(), numbered_right(trial.truth.labels, trial.predicted.labels, stated), strict=True)
        worst = sorted([*worst, trial], key=lambda each: rows[each.name]["pooled_iou"])[:_WORST_DRAWN]
    if not rows:
        raise DentalScanError("there is no jaw to score")
    names = list(next(iter(rows.values())))
    means = {"scans": len(rows)} | {
        name: float(np.ma.masked_invalid([row[name] for row in rows.values()]).mean()) for name in names
    }
    means |= confidence_scores(*np.array(judged).T) if judged else {}
    if asymmetries:
        means["unequal_incisors"] = 100 * float(np.mean(np.array(asymmetries) > _UNEQUAL))
    if out is not None:
        write_table(
            out / "scans.csv",
            ["scan", *names],
            ({"scan": name} | {k: round(v, 3) for k, v in row.items()} for name, row in rows.items()),
        )
        teeth = (
            {"fdi": n or "gingiva", "scans": len(v), "iou": round(float(np.mean(v)), 2)}
            for n, v in sorted(by_tooth.items())
        )
        write_table(out / "teeth.csv", ["fdi", "scans", "iou"], teeth)
        write_json(
            out / "summary.json",
            {k: v if np.isfinite(v) else None for k, v in means.items()} | {"worst": [trial.name for trial in worst]},
        )
        _draw(worst, out / "worst.png")
    return means


def _draw(trials: list[Trial], path: Path, size: int = 480) -> None:
    """Truth above and prediction below, the worst on the left."""
    sheet = Image.new("RGB", (size * len(trials), 2 * size))
    for column, trial in enumerate(trials):
        shown = (
            trial.predicted
            if (trial.predicted.labels != GINGIVA).any()
            else replace(trial.truth, labels=trial.predicted.labels)
        )
        sheet.paste(draw_segmentation(trial.truth, size), (column * size, 0))
        sheet.paste(draw_segmentation(shown, size), (column * size, size))
    with replacing(path) as temporary:
        sheet.save(temporary, "PNG")
