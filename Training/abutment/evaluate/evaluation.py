"""Errors, the paper's interval IoU, and how often the intervals hold the truth."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.parts.ranking import nearest_part
from dentalscan.abutment.ssa3d.inference import AbutmentModel
from dentalscan.abutment.ssa3d.prediction import COVERAGE
from dentalscan.abutment.ssa3d.prompts import implant_text, prompt_texts
from Training.abutment.data.examples import Example, Label
from Training.common.tables import markdown

PAPER_IOU = (30.58, 70.69, 41.41)
_ANY_PROMPT = ""
_AT_ONCE = 16


def interval_iou(errors: np.ndarray) -> np.ndarray:
    """Equation 13 in percent: the overlap of two 1 mm intervals that are `errors` apart."""
    return 100 * np.maximum(1 - np.abs(errors), 0) / (1 + np.abs(errors))


def true_sizes(examples: Sequence[Example]) -> np.ndarray:
    """(N, 3) labels."""
    return np.array([example.label.sizes for example in examples])


def predict_examples(
    model: AbutmentModel, examples: Sequence[Example], meshes: Sequence[Example] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """(N, 3) sizes and expected errors for the examples' prompts, on their own patches or on those of `meshes`."""
    results = []
    for first in range(0, len(examples), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        features = np.stack([example.patches().features for example in (meshes or examples)[some]], dtype=np.float32)
        text = torch.stack([model.text(example.label.tooth, example.label.implant) for example in examples[some]])
        results.append(model.run(features, text))
    sizes, spreads = np.concatenate(results, axis=1)
    return sizes, spreads


def calibrate(model: AbutmentModel, examples: Sequence[Example]) -> list[float] | None:
    """The reach that covers 90% of held-out examples, by split conformal prediction. None for fewer than nine."""
    rank = int(np.ceil((len(examples) + 1) * COVERAGE))
    if rank > len(examples):
        return None
    sizes, spreads = predict_examples(model, examples)
    return np.sort(np.abs(sizes - true_sizes(examples)) / spreads, axis=0)[rank - 1].tolist()


def prompt_medians(examples: Sequence[Example]) -> dict[str, list[float]]:
    """Median sizes for each prompt, for each implant, and over all."""
    groups = defaultdict(list)
    for example in examples:
        for key in _median_keys(example.label):
            groups[key].append(example.label.sizes)
    return {key: np.median(sizes, axis=0).tolist() for key, sizes in groups.items()}


def median_sizes(medians: dict[str, list[float]], examples: Sequence[Example]) -> np.ndarray:
    """(N, 3) answers of the baseline that ignores the scan."""
    return np.array([next(medians[key] for key in _median_keys(each.label) if key in medians) for each in examples])


def _median_keys(label: Label) -> tuple[str, str, str]:
    return prompt_texts(label.tooth, label.implant)[0], label.implant, _ANY_PROMPT


def nearest_stock(sizes: np.ndarray, examples: Sequence[Example]) -> np.ndarray:
    """(N, 3) sizes of the nearest whole part, as a design shows them. Those of an implant not in the catalogue stay."""
    stock = defaultdict(list)
    for part in load_catalogue().parts:
        stock[implant_text(part.system, part.series)].append(part)
    nearest = sizes.copy()
    for row, example in zip(nearest, examples, strict=True):
        if parts := stock[example.label.implant]:
            part = nearest_part(tuple(parts), tuple(row))
            row[:] = part.transgingival, part.diameter, part.height
    return nearest


def score(model: AbutmentModel, examples: Sequence[Example]) -> dict[str, dict[str, np.ndarray]]:
    """Measures of the three sizes, for all the examples and for each kind of site."""
    truth = true_sizes(examples)
    sizes, spreads = predict_examples(model, examples)
    others = [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]
    median, stock = median_sizes(model.medians, examples), nearest_stock(sizes, examples)
    low, high = np.moveaxis(model.intervals(sizes, spreads), -1, 0)
    measures = {
        "error, mm": np.abs(sizes - truth),
        "median's error, mm": np.abs(median - truth),
        "error with meshes shuffled, mm": np.abs(predict_examples(model, examples, others)[0] - truth),
        "nearest stock size's error, mm": np.abs(stock - truth),
        "interval IoU": interval_iou(sizes - truth),
        "nearest stock size's IoU": interval_iou(stock - truth),
        "median's IoU": interval_iou(median - truth),
        "coverage, %": 100.0 * ((low <= truth) & (truth <= high)),
        "interval width, mm": high - low,
    }
    kinds = np.array([example.label.kind for example in examples])
    groups = {"all": np.ones(len(kinds), bool)} | {kind: kinds == kind for kind in sorted(set(kinds))}
    return {
        f"{group} ({members.sum()})": {name: values[members].mean(axis=0) for name, values in measures.items()}
        for group, members in groups.items()
        if group == "all" or not members.all()
    }


def score_table(scores: dict[str, dict[str, np.ndarray]]) -> str:
    """Markdown, with transgingival / diameter / height in each cell."""
    rows = [
        [name, *(triple(measures[name], 2 if name.endswith("mm") else 1) for measures in scores.values())]
        for name in next(iter(scores.values()))
    ]
    return markdown(["", *scores], rows)


def triple(values: Sequence[float] | np.ndarray, digits: int = 2) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in values)
