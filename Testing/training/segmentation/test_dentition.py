import numpy as np
import pytest

import dentalscan
from dentalscan.mesh.sampling import nearest
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.crosstooth.frames import downsample_for
from Testing.shapes import numbers, small_jaw
from Training.segmentation.config import read_config
from Training.segmentation.data import dentition
from Training.segmentation.data.children import with_primary_teeth
from Training.segmentation.data.variants import in_jaw_frame


@pytest.fixture
def jaw():
    return in_jaw_frame(small_jaw("upper", 12000))


def crown(jaw, number):
    return jaw.mesh.centroids[jaw.labels == number]


def test_a_graft_takes_the_donors_shape_and_leaves_the_rest(jaw):
    donor = dentition.wear(jaw, [26], np.random.default_rng(4))
    grafted = dentition.graft(jaw, 26, donor, 26)
    assert np.array_equal(grafted.mesh.centroids[jaw.labels != 26], jaw.mesh.centroids[jaw.labels != 26])
    level = [
        np.sum(each.mesh.areas * (each.mesh.face_normals[:, 2] > 0.95) * (jaw.labels == 26)) for each in (jaw, grafted)
    ]
    assert level[1] > 1.3 * level[0]


def test_a_diastema_parts_a_tooth_from_both_neighbours(jaw):
    spaced = dentition.with_diastemas(jaw, 12, np.random.default_rng(0))
    for neighbour in (11, 13):
        before, after = (nearest(crown(each, 12), crown(each, neighbour), 1)[0].min() for each in (jaw, spaced))
        assert after > before


def test_a_tipped_molar_leans_forward(jaw):
    step = crown(dentition.tip(jaw, 27, 20), 27).mean(axis=0) - crown(jaw, 27).mean(axis=0)
    assert step @ jaw.arch.axes(27)[0] > 0.8


def test_a_simulated_child_is_flagged_and_one_correction_numbers_its_primary_teeth(jaw):
    child, primary = with_primary_teeth(jaw, [], np.random.default_rng(2))
    assert primary == {13, 14, 15, 23, 24, 25} and not {17, 27} & set(numbers(child))
    result = dentalscan.segment(child.mesh)
    assert "child's dentition" in " ".join(result.warnings) and result.tooth(15).alternative == 55
    taken = editing.take_alternative(result, 15)
    assert {55, 65, 16, 26} <= set(numbers(taken)) and not taken.warnings


def test_the_plain_qem_ablation_decimates_with_pymeshlab(jaw):
    pytest.importorskip("pymeshlab")
    coarse, owners = downsample_for(read_config("ablation-plain-qem")[0], jaw.mesh, 3000)
    assert len(coarse.faces) == pytest.approx(3000, abs=2)
    assert np.median(np.linalg.norm(coarse.vertices[owners] - jaw.mesh.vertices, axis=1)) < 1
