"""Teeth, probe depths and healing abutment sizes, as they are typed in a command or a case list."""

import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dentalscan.abutment.implant.sources.probe import Probe, parse_probe
from dentalscan.errors import DentalScanError
from dentalscan.study.abutment_job import parse_probes, parse_size, parse_teeth
from dentalscan.teeth.notation import NOTATIONS, label, parse_tooth
from Testing.properties import SPACES, in_any_case, seeded, with_either_decimal_mark

PERMANENT = [10 * quadrant + position for quadrant in range(1, 5) for position in range(1, 9)]
PRIMARY = [10 * quadrant + position for quadrant in range(5, 9) for position in range(1, 6)]
SIDES = {"buccal": "buccal", "labial": "buccal", "palatal": "lingual", "lingual": "lingual", "mesial": "mesial"}
MILLIMETRES = st.integers(1, 120).map(lambda tenths: tenths / 10)


@st.composite
def typed_length(draw, mm):
    return draw(with_either_decimal_mark(mm)) + draw(SPACES) + draw(st.sampled_from(["", "mm", "MM"]))


@st.composite
def typed_probes(draw):
    name, mm = draw(st.sampled_from(list(SIDES))), draw(MILLIMETRES)
    between = draw(st.sampled_from([":", ": ", " = ", " "]))
    return draw(in_any_case(name)) + between + draw(typed_length(mm)), Probe(SIDES[name], mm)


@seeded()
@given(st.sampled_from(PERMANENT + PRIMARY), st.sampled_from(NOTATIONS), SPACES, st.data())
def test_a_tooth_is_read_back_from_every_notation(number, notation, space, data):
    assert parse_tooth(space + data.draw(in_any_case(label(number, notation))) + space, notation) == number


@seeded()
@given(st.integers(-20, 200).filter(lambda number: number not in PERMANENT + PRIMARY))
def test_no_other_number_is_taken_for_a_tooth(number):
    with pytest.raises(DentalScanError, match="is not a tooth"):
        parse_teeth(str(number))


@seeded()
@given(st.lists(st.sampled_from(PERMANENT), min_size=1, max_size=4), st.sampled_from([",", "; ", " ", "+", " and "]))
def test_several_teeth_keep_their_order(numbers, separator):
    assert parse_teeth(separator.join(map(str, numbers))) == tuple(numbers)


@seeded()
@given(st.lists(typed_probes(), min_size=1, max_size=3), st.sampled_from([",", ", ", "; "]))
def test_probe_depths_are_read_however_they_are_typed(probes, separator):
    texts, expected = zip(*probes, strict=True)
    assert tuple(map(parse_probe, parse_probes(separator.join(texts)))) == expected


@seeded()
@given(MILLIMETRES, MILLIMETRES, st.sampled_from(["x", " X ", "*", " \N{MULTIPLICATION SIGN} "]), st.data())
def test_a_healing_abutments_size_is_read_however_it_is_typed(diameter, height, times, data):
    assert parse_size(data.draw(typed_length(diameter)) + times + data.draw(typed_length(height))) == (diameter, height)


@seeded(150)
@given(st.lists(st.sampled_from([*"0345.,-ex: ", "mm", "cm", "nan"]), max_size=5).map("".join))
def test_a_length_is_refused_unless_it_is_one_plain_number_of_millimetres(text):
    plain = re.fullmatch(r"[ :]*([\d.,]+) *(mm)? *", text)
    for parse in (lambda: parse_probe(f"buccal:{text}").mm, lambda: parse_size(f"5x{text}")[1]):
        with suppress(DentalScanError):
            mm = parse()
            assert plain and mm == float(plain[1].replace(",", "."))
