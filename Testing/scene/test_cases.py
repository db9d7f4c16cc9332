from pathlib import Path

import numpy as np
import pytest

from dentalscan.mesh.mesh import Mesh
from dentalscan.scene.mrml import cases
from dentalscan.scene.mrml.models import add_model

TRIANGLE = Mesh(np.eye(3), np.array([[0, 1, 2]]))


def add(logic, path, jaw=None):
    model = add_model(logic.scene, TRIANGLE, Path(path))
    if jaw:
        model.SetAttribute("DentalScan.segmentation", f'{{"jaw": "{jaw}"}}')
    return model


@pytest.mark.parametrize(
    "names",
    [
        ("lower", "upper", "bite", "lower-scanbody"),
        ("LowerJawScan", "UpperJawScan", "BiteScan2", "LowerAbutmentAlignmentScan"),
        ("2024-03-05_17-lowerjaw", "2024-03-05_17-upperjaw", "2024-03-05_17-TotalJaw", "2024-03-05_17-lowerjaw-marker"),
        ("Müller Mandible", "Müller Maxilla", "Müller Occlusion 1", "Müller Mandible Scan Body"),
    ],
)
def test_a_scanners_files_are_one_case_in_which_each_has_its_role(logic, names):
    jaws = ("lower", "upper", None, "lower")
    lower, upper, bite, bodies = (add(logic, f"a/{name}.stl", jaw) for name, jaw in zip(names, jaws, strict=True))
    add(logic, f"b/{names[1]}.stl", "upper")
    assert cases.other_jaw_scans(lower) == [upper, bodies] and cases.case_key(bite) == cases.case_key(lower)
    assert cases.proposed_antagonist(bodies) is upper and cases.proposed_antagonist(upper) is lower
    assert cases.proposed_tissue_scan(bodies) is lower and cases.proposed_tissue_scan(lower) is None


def test_another_patient_in_the_same_folder_is_never_proposed(logic):
    lower, upper = add(logic, "p1_lower.stl", "lower"), add(logic, "p2_upper.stl", "upper")
    assert cases.proposed_antagonist(lower) is None
    cases.group_as_case([lower, upper])
    assert cases.proposed_antagonist(lower) is upper
    cases.group_as_case([lower, upper, add(logic, "another.stl", "upper")])
    assert cases.proposed_antagonist(lower) is None
