import numpy as np
import pytest

import dentalscan
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.segmentation.crosstooth.model import load_model
from dentalscan.teeth.numbers import ARCH
from Testing.data import DATA, needs_data
from Testing.shapes import motion, numbers
from Training.segmentation.data.datasets import find_jaws, load_jaw
from Training.segmentation.evaluate.evaluation import run_trials, summarise
from Training.segmentation.evaluate.metrics import gum_line_distance

pytestmark = needs_data


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lower-152k", ARCH["lower"][1:-1]),
        ("bite-upper-cast", ARCH["upper"][1:-1]),
        ("bite-lower-cast", ARCH["lower"]),
        ("upper-edentulous-spans-200k", (14, 13, 12, 11, 21, 22, 23, 24, 27)),
    ],
)
def test_raw_scans_have_the_teeth_that_can_be_seen_on_them(name, expected):
    assert numbers(dentalscan.segment(DATA / "raw" / f"{name}.ply")) == list(expected)


@pytest.mark.parametrize("name", ["sextant-104k", "sextant-with-debris-132k"])
def test_a_sextant_has_two_premolars_and_two_molars(name):
    assert sorted(number % 10 for number in numbers(dentalscan.segment(DATA / "raw" / f"{name}.ply"))) == [4, 5, 6, 7]


def test_two_molars_alone_are_numbered_right_or_doubted():
    whole = dentalscan.segment(DATA / "raw" / "lower-152k.ply")
    assert not any(tooth.doubtful for tooth in whole.teeth)
    for pair in ([47, 46], [36, 37]):
        distances = [np.linalg.norm(whole.mesh.centroids - whole.tooth(number).centroid, axis=1) for number in pair]
        part = dentalscan.segment(
            whole.mesh.submesh((np.min(distances, axis=0) < 9) & np.isin(whole.labels, [0, *pair]))
        )
        assert numbers(part) == pair or all(tooth.doubtful for tooth in part.teeth)


def test_a_real_childs_dentition_is_flagged_and_no_third_molar_is_placed_on_its_base():
    child = dentalscan.segment(DATA / "teeth3ds" / "upper" / "013TXGFK" / "013TXGFK_upper.obj")
    assert [child.tooth(number).alternative for number in (15, 25)] == [55, 65]
    assert "Primary teeth" in " ".join(child.warnings) and child.absent_third_molars == ()


def test_a_young_childs_low_primary_molars_are_flagged():
    child = dentalscan.segment(DATA / "3d-iosseg" / "test" / "096_U.ply")
    assert "child's dentition" in " ".join(child.warnings) and child.tooth(15).alternative == 55


def test_casts_in_bite_saved_as_one_mesh_are_refused():
    casts = [dentalscan.read_mesh(DATA / "raw" / f"bite-{jaw}-cast.ply") for jaw in ("upper", "lower")]
    with pytest.raises(DentalScanError, match="both jaws"):
        dentalscan.segment(concatenate(casts))


def test_the_gum_line_on_a_dense_scan_is_close_to_the_labelled_one():
    jaw = load_jaw(DATA / "raw" / "upper-labelled-100k.vtp")
    result = dentalscan.segment(jaw.mesh)
    assert np.mean(result.labels == jaw.labels) > 0.95
    assert gum_line_distance(jaw.mesh, jaw.labels, result.labels) < 0.2


@pytest.mark.parametrize(("folder", "pooled", "right"), [("3d-iosseg/test", 92, 95), ("teeth3ds", 94, 99)])
def test_the_shipped_weights_stay_above_their_floor(folder, pooled, right):
    scores = summarise(run_trials(load_model(), find_jaws(DATA / folder)))
    assert scores["pooled_iou"] >= pooled and scores["numbered_right"] >= right


def test_a_close_call_comes_out_the_same_in_any_pose_and_rounding():
    """The two broken-down molars of this jaw could each have either of two numbers."""
    scan, results = dentalscan.read_mesh(DATA / "implant" / "case" / "upper.ply"), []
    for seed in range(3):
        moved = scan.transformed(motion(seed))
        results.append(dentalscan.segment(Mesh(moved.vertices.astype(np.float32), moved.faces)).confidence)
    for other in results[1:]:
        assert other == pytest.approx(results[0], abs=0.1)
