from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from Testing.shapes import small_jaw
from Training.segmentation.data.audit import find_suspects
from Training.segmentation.data.augmentation import reshape
from Training.segmentation.data.variants import in_jaw_frame
from Training.simulation.extraction import close_gap


def patients(count):
    jaw, rng = in_jaw_frame(small_jaw("upper", 8000)), np.random.default_rng(0)
    return [(f"{index}.ply", str(index), reshape(jaw, rng)) for index in range(count)]


def test_a_molar_counted_as_a_premolar_across_a_closed_gap_is_the_only_suspect():
    *others, (_, _, jaw) = patients(16)
    closed = close_gap(jaw, 24, np.random.default_rng(0))
    counted = replace(closed, labels=closed.labels - (closed.labels > 24))
    (suspect,) = find_suspects([*others, ("closed.ply", "a", closed), ("counted.ply", "a", counted)])
    assert (suspect.scan, suspect.number, suspect.kind) == ("counted.ply", 25, "a molar")


def test_a_few_patients_are_too_few():
    with pytest.raises(DentalScanError, match="too few patients"):
        find_suspects(patients(3))
