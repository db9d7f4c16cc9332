from pathlib import Path

import numpy as np
import pytest

from Training.abutment.data.examples import Example, Label
from Training.abutment.evaluate.evaluation import interval_iou, median_sizes, prompt_medians


def examples(*rows):
    return [Example(Label(tooth, implant, [size] * 3), Path()) for tooth, implant, size in rows]


def test_interval_iou_is_the_papers_042_at_an_error_of_04_mm():
    assert interval_iou(np.array([0, 0.4, -0.4, 1, 3])) == pytest.approx([100, 42.86, 42.86, 0, 0], abs=0.01)


def test_the_median_of_an_unseen_prompt_is_its_implants_or_else_everyones():
    medians = prompt_medians(examples((36, "A R", 1), (45, "A R", 2), (45, "A R", 4), (36, "B R", 9)))
    asked = examples((45, "A R", 0), (11, "A R", 0), (11, "C R", 0))
    assert median_sizes(medians, asked)[:, 0].tolist() == [3, 2, 3]
