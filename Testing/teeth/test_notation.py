import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.teeth.notation import (
    COLOURS,
    NOTATIONS,
    from_universal,
    label,
    parse_tooth,
    to_universal,
    tooth_name,
)
from dentalscan.teeth.numbers import ARCH

NUMBERS = [*ARCH["upper"], *ARCH["lower"]]


@pytest.mark.parametrize(
    ("number", "universal", "palmer", "name"),
    [
        (18, "1", "UR8", "Upper right third molar"),
        (21, "9", "UL1", "Upper left central incisor"),
        (36, "19", "LL6", "Lower left first molar"),
        (43, "27", "LR3", "Lower right canine"),
    ],
)
def test_each_quadrant_is_written_as_dentists_write_it(number, universal, palmer, name):
    assert [label(number, notation) for notation in NOTATIONS] == [str(number), universal, palmer]
    assert tooth_name(number) == name


@pytest.mark.parametrize("notation", NOTATIONS)
def test_every_label_is_read_back(notation):
    assert [parse_tooth(label(number, notation).lower(), notation) for number in NUMBERS] == NUMBERS


@pytest.mark.parametrize("text", ["19", "56", "0", "", "UR9"])
def test_what_is_no_tooth_is_refused(text):
    with pytest.raises(DentalScanError, match="not a tooth in FDI"):
        parse_tooth(text)


def test_universal_arrays_give_gingiva_33():
    assert to_universal(np.array([0, 18, 28, 38, 48])).tolist() == [33, 1, 16, 17, 32]
    assert from_universal(to_universal(np.array([0, *NUMBERS]))).tolist() == [0, *NUMBERS]


def test_every_tooth_has_a_colour_of_its_own():
    assert len(np.unique(COLOURS[[0, *NUMBERS]], axis=0)) == 33
