import subprocess
import sys

import numpy as np
import pytest

import dentalscan
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, concatenate, transform_points
from dentalscan.mesh.repair import weld
from dentalscan.teeth.arch import pose_from_labels
from dentalscan.teeth.numbers import ARCH
from Testing.shapes import ball, motion, numbers, sample, small_jaw, terrain
from Training.segmentation.data.dentition import with_cingula
from Training.segmentation.data.variants import in_jaw_frame
from Training.segmentation.evaluate.metrics import overlap_scores
from Training.simulation import defects
from Training.simulation.extraction import close_gap, extract
from Training.simulation.hardware import add_hardware, revolve


def test_the_sample_case_is_numbered_and_its_gap_named():
    lower, upper = sample("lower"), sample("upper")
    assert (lower.jaw, upper.jaw) == ("lower", "upper")
    assert numbers(lower) == [number for number in ARCH["lower"][1:-1] if number != 36]
    assert numbers(upper) == list(ARCH["upper"][1:-1])
    assert lower.missing == (36,)
    assert not lower.warnings and not any(tooth.doubtful for tooth in lower.teeth + upper.teeth)
    assert next(tooth for tooth in lower.teeth if tooth.number == 46).size[0] == pytest.approx(11.7, abs=1)


@pytest.mark.parametrize("jaw", ["upper", "lower"])
def test_left_teeth_are_on_the_patients_left(jaw):
    # The sample case lies as a patient does, in LPS: +x is the left.
    assert all((tooth.centroid[0] > 0) == (tooth.number // 10 in (2, 3)) for tooth in sample(jaw).teeth)


def test_a_mirrored_jaw_lacks_the_tooth_on_the_other_side():
    mirrored = dentalscan.segment(sample().mesh.transformed(np.diag([-1.0, 1, 1, 1])))
    assert 46 in mirrored.missing and 36 in numbers(mirrored)


@pytest.mark.parametrize("seed", range(3))
def test_rigid_motion_face_order_and_winding_change_nothing(seed):
    still, matrix = sample(), motion(seed)
    order = np.random.default_rng(seed).permutation(len(still.labels))
    mesh = Mesh(still.mesh.vertices, still.mesh.faces[order]).transformed(matrix)
    mesh = mesh.inside_out() if seed == 2 else mesh
    before = mesh.vertices.copy(), mesh.faces.copy()
    moved = dentalscan.segment(mesh)
    assert np.mean(moved.labels == still.labels[order]) > 0.9999
    assert np.allclose(
        [t.centroid for t in moved.teeth],
        transform_points(matrix, np.array([t.centroid for t in still.teeth])),
        atol=0.1,
    )
    assert np.array_equal(moved.mesh.vertices, before[0]) and np.array_equal(moved.mesh.faces, before[1])


@pytest.mark.parametrize(
    ("jaw", "slots", "expected"), [("upper", (10.5, 15.5), [24, 25, 26, 27]), ("lower", (0, 5.5), [47, 46, 45, 44, 43])]
)
def test_a_part_of_an_arch_is_posed_and_numbered(jaw, slots, expected):
    part = defects.crop(in_jaw_frame(sample(jaw)), *slots, np.random.default_rng(0))
    result = dentalscan.segment(part.mesh.transformed(motion(5)))
    assert [number for number in numbers(result) if (result.labels == number).sum() > 600] == expected


def test_neither_a_base_nor_a_bare_ridge_nor_hardware_is_a_tooth():
    rng = np.random.default_rng(1)
    jaw = defects.add_base(extract(in_jaw_frame(sample("upper")), [15, 16, 21], rng), rng)
    jaw = add_hardware(add_hardware(jaw, 16, rng), 21, rng)
    result = dentalscan.segment(weld(jaw.mesh))
    assert numbers(result) == numbers(jaw) and {15, 16, 21} <= set(result.missing)


def test_a_raised_cingulum_belongs_to_its_tooth():
    front = [13, 12, 11, 21, 22, 23]
    jaw = with_cingula(in_jaw_frame(sample("upper")), front, np.random.default_rng(0))
    labels = dentalscan.segment(jaw.mesh).labels
    for number in front:
        assert np.average(labels == number, weights=jaw.mesh.areas * (jaw.labels == number)) > 0.98


@pytest.mark.parametrize("name", ["upper", "lower"])
def test_a_jaw_of_very_few_faces_keeps_its_teeth(name):
    jaw = small_jaw(name, 2000)
    assert overlap_scores(jaw.labels, dentalscan.segment(jaw.mesh).labels)["pooled_iou"] > 90


def test_the_jaw_given_overrides_the_shape_with_a_warning():
    result = dentalscan.segment(sample().mesh, jaw="Upper")
    assert result.jaw == "upper" and max(numbers(result)) < 30 and "looks like the other" in result.warnings[0]


def test_a_pinned_number_is_entered_and_its_neighbours_follow():
    part = defects.crop(in_jaw_frame(sample("upper")), 10.5, 15.5, np.random.default_rng(0))
    molar = next(tooth.centroid for tooth in part.teeth if tooth.number == 26)
    result = dentalscan.segment(part.mesh, pin=(27, molar))
    assert np.bincount(result.labels[part.labels == 26]).argmax() == 27
    assert np.bincount(result.labels[part.labels == 27]).argmax() == 28
    assert [tooth.number for tooth in result.teeth if tooth.confidence is None] == [27]
    assert not result.tooth(28).doubtful


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"jaw": "left"}, "upper or lower"),
        ({"pin": (19, (0, 0, 0))}, "not an FDI"),
        ({"pin": (36, (0, 0, 0)), "jaw": "upper"}, "not in the upper jaw"),
        ({"pin": (36, (0, 0, 90))}, "from the nearest tooth"),
        ({"device": "abacus"}, "cannot be used"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, cause):
    with pytest.raises(DentalScanError, match=cause):
        dentalscan.segment(sample().mesh, **options)


@pytest.mark.parametrize(
    "mesh",
    [
        ball(25, 1),
        terrain(lambda x, y: np.sin(x / 3) * y / 9, 100),
        Mesh(np.eye(3) * 40, np.array([[0, 1, 2]])),
        ball(100, 5),
        revolve([(0, 0), (5, 0), (5, 40), (0, 40)], 1),
    ],
    ids=["ball", "sheet", "triangle", "globe", "rod"],
)
def test_what_is_not_a_jaw_is_refused(mesh):
    with pytest.raises(DentalScanError, match="does not look like a scan of a jaw"):
        dentalscan.segment(mesh)


def test_both_jaws_in_one_mesh_are_refused():
    with pytest.raises(DentalScanError, match="both jaws"):
        dentalscan.segment(concatenate([sample("lower").mesh, sample("upper").mesh]))


def test_importing_the_package_loads_nothing_that_slicer_lacks():
    check = (
        "import sys, dentalscan, dentalscan.segmentation.result; assert not {'torch', 'safetensors'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_remnant_of_a_cut_tooth_keeps_its_number_and_does_not_tilt_the_pose():
    jaw = in_jaw_frame(sample("upper"))
    depth = (jaw.mesh.centroids - jaw.arch.centre(23)) @ jaw.arch.axes(23)[0]
    edge = np.sort(depth[jaw.labels == 23])[round(0.05 * (jaw.labels == 23).sum())]
    kept = (depth < edge) & (jaw.mesh.centroids[:, 0] > 8)
    result = dentalscan.segment(jaw.mesh.submesh(kept), jaw="upper")
    assert numbers(result) == [23, 24, 25, 26, 27] and np.mean(result.labels[jaw.labels[kept] == 23] == 23) > 0.5
    without = pose_from_labels(result.mesh, result.labels * (result.labels != 23), "upper")
    assert np.allclose(result.pose[:3, :3], without[:3, :3], atol=0.03)


@pytest.mark.parametrize(("name", "tens"), [("upper", 20), ("lower", 40)])
def test_molars_behind_a_closed_gap_keep_their_numbers_and_the_rest_of_the_arch_is_not_doubted(name, tens):
    jaw = close_gap(in_jaw_frame(small_jaw(name, 16000)), tens + 4, np.random.default_rng(0))
    result = dentalscan.segment(jaw.mesh)
    assert all(np.mean(result.labels[jaw.labels == number] == number) > 0.8 for number in (tens + 6, tens + 7))
    assert {tooth.number for tooth in result.teeth if tooth.doubtful} <= set(range(tens + 3, tens + 8))


def test_a_mirrored_scan_whose_faces_are_inside_out_has_every_number_in_doubt():
    mesh = sample().mesh
    result = dentalscan.segment(Mesh(mesh.vertices * [-1, 1, 1], mesh.faces))
    assert all(tooth.doubtful for tooth in result.teeth) and "left and right are swapped" in result.warnings[0]
