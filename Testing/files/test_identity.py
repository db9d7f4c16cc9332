from pathlib import Path

import pytest

from dentalscan.files.identity import case_name, patient_key


def key(path):
    return patient_key(Path(path).stem, Path("/scans", path))


@pytest.mark.parametrize(
    ("upper", "lower", "case"),
    [
        ("026_U", "026_L", "026"),
        ("Ada UpperJawScan", "Ada LowerJawScan", "Ada"),
        ("maxillary", "mandibular", ""),
        ("Flower_U", "Flower_L", "Flow-er"),
        ("L_Smith_upper", "L_Smith_lower", "L-Smith"),
        ("2024.03.05-a_upper", "2024.03.05-a_lower", "2024-03-05-a"),
        ("P1_UpperT1", "P1_Lower_T2", "P1"),
    ],
)
def test_a_patients_two_jaws_share_a_case_name(upper, lower, case):
    assert case_name(upper) == case_name(lower) == case


@pytest.mark.parametrize("stem", ["PAUL", "LIU", "a_Labels_Universal", "supper", "Flower", "Mdx Mx1", "a_U", "Maxilla"])
def test_no_name_suggests_the_other_jaw(stem):
    upper, lower = f"{case_name(stem)}_Upper", f"{case_name(stem)}_Lower"
    assert not any(sign in upper for sign in ("Lower", "_L", "L_", "Mandibule", "Md"))
    assert not any(sign in lower for sign in ("_U", "U_", "Maxilla", "Mx")) and "upper" not in lower.lower()


def test_areg_cannot_turn_one_patients_name_into_anothers_by_taking_out_the_time_point():
    assert case_name("PT12_UpperT1").replace("T1", "") != case_name("P2_UpperT2").replace("T2", "")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a/upper.ply", "a/LowerJawScan.stl"),
        ("upper/026_U.ply", "lower/026_L.ply"),
        ("upper/ID/ID_upper.obj", "lower/ID/ID_lower.obj"),
        ("T1/P1_UpperT1.vtk", "T2/P1_UpperT2.vtk"),
    ],
)
def test_paths_that_differ_only_in_jaw_and_time_are_one_patients(one, other):
    assert key(one) == key(other) is not None


@pytest.mark.parametrize(
    ("one", "other"),
    [("a/lower.ply", "b/upper.ply"), ("a/scan_L.ply", "b/scan_U.ply"), ("1_L.ply", "2_U.ply"), ("U/lower", "L/upper")],
)
def test_any_other_difference_means_two_patients(one, other):
    assert key(one) != key(other)
