import pytest

import dentalscan
from dentalscan.abutment.prescription import prescribe
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.exports import export
from dentalscan.segmentation.storage import load_segmentation, save_segmentation
from dentalscan.teeth.notation import NOTATIONS, label, parse_tooth, tooth_name
from Testing.shapes import numbers, sample, small_jaw
from Training.segmentation.data.datasets import load_jaw


@pytest.mark.parametrize(
    ("number", "universal", "palmer", "name"),
    [
        (55, "A", "URE", "Upper right primary second molar"),
        (61, "F", "ULA", "Upper left primary central incisor"),
        (75, "K", "LLE", "Lower left primary second molar"),
        (83, "R", "LRC", "Lower right primary canine"),
    ],
)
def test_primary_teeth_are_written_and_read_in_each_notation(number, universal, palmer, name):
    assert [label(number, notation) for notation in NOTATIONS] == [str(number), universal, palmer]
    assert {parse_tooth(label(number, notation), notation) for notation in NOTATIONS} == {number}
    assert tooth_name(number) == name


def test_a_primary_number_lasts_through_corrections_files_and_training_labels(tmp_path):
    child = editing.renumber(small_jaw(), 45, 85)
    assert numbers(child)[:4] == [47, 46, 85, 44] and child.missing == (36,)
    assert 65 in numbers(editing.switch_jaw(child))
    again = load_segmentation(save_segmentation(child, tmp_path, "child")[0])
    assert numbers(again) == numbers(child) and not again.warnings
    scan, _ = export(child, tmp_path, "child", ["teeth3ds"])
    assert 85 in numbers(load_jaw(scan, primary_numbers=True)) and 45 in numbers(load_jaw(scan))


def test_a_shifted_primary_tooth_stays_primary_where_it_can():
    child = editing.renumber(editing.renumber(small_jaw(), 34, 74), 35, 75)
    assert numbers(editing.shift(child, 74, 75, 1))[-3:] == [75, 36, 37]


def test_a_primary_tooth_can_be_pinned():
    point = next(tooth.centroid for tooth in sample().teeth if tooth.number == 45)
    assert numbers(dentalscan.segment(small_jaw(faces=12000).mesh, pin=(85, point)))[:4] == [47, 46, 85, 44]


def test_an_implant_site_is_not_named_by_a_primary_number():
    with pytest.raises(DentalScanError, match="by its successor, 45"):
        prescribe([85])
