import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.output import write_design
from dentalscan.abutment.restoration.crown.model import SHIPPED_MODEL
from dentalscan.abutment.restoration.crown.proposal import propose_crowns
from dentalscan.abutment.rings import ring_normals
from dentalscan.abutment.site.gap import site_at
from dentalscan.abutment.site.surfaces import distances_to
from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.mesh import transform_points
from dentalscan.resources import SAMPLE_ANTAGONIST
from Testing.abutment.real import CASE, case, sample
from Testing.abutment.restoration.solids import distance, one_solid, tooth
from Testing.abutment.sites import antagonist, design, motion, moved
from Testing.data import needs_data
from Training.crowns.evaluation import without
from Training.crowns.soundness import cuts_itself
from Training.simulation.extraction import drift, extract


def crowns(scan, *teeth, antagonist=None):
    return propose_crowns(scan, [site_at(scan, number) for number in teeth], antagonist)


@cache
def sample_crown():
    return crowns(sample(), 36, antagonist=read_mesh(SAMPLE_ANTAGONIST))[0]


def test_a_crown_meets_its_neighbours_and_enters_nothing():
    solid = one_solid(sample_crown().mesh)
    for number in (35, 37):
        assert -0.03 < distance(solid, tooth(sample(), number)) < 0.1
    assert distance(solid, read_mesh(SAMPLE_ANTAGONIST)) > -0.03
    assert sample_crown().mirrored == 46


@pytest.mark.parametrize("number", [41, 43, 45, 46, 47])
def test_a_crown_is_like_the_tooth_that_was_removed(number):
    [crown] = crowns(without(sample(), [number]), number)
    one_solid(crown.mesh)
    assert distances_to(crown.mesh, tooth(sample(), number).centroids, 60).mean() < 0.7


@pytest.mark.parametrize("row", [(44, 45, 46), (46, 47), (31, 41)], ids=["bounded", "free end", "across the midline"])
def test_crowns_in_a_row_meet_each_other(row):
    made = crowns(without(sample(), row), *row)
    for first, second in itertools.pairwise(made):
        assert -0.03 < distance(one_solid(first.mesh), second.mesh) < 0.6
    for number, crown in zip(row, made, strict=True):
        assert distances_to(crown.mesh, tooth(sample(), number).centroids, 60).mean() < 1


def test_a_crown_stands_in_the_gap_that_a_drifted_molar_has_left():
    scan = drift(extract(sample(), [45, 46], np.random.default_rng(0)), 46, 7, 11)
    [crown], site = crowns(scan, 46), site_at(scan, 46)
    assert np.abs(site.axes[:2] @ (crown.mesh.vertices.mean(0) - site.gap.mean(0))).max() < 1.5
    for number in (44, 47):
        assert -0.03 < distance(one_solid(crown.mesh), tooth(scan, number)) < 0.1


def test_a_crown_that_enters_another_tooth_is_not_exported(tmp_path):
    found = design(sample())
    crown = found.case.crown
    inside = crown.rings[16] - 0.5 * ring_normals(crown.rings)[16]
    found = replace(found, case=replace(found.case, crown=replace(crown, others=inside)))
    paths = write_design(found, tmp_path, "lower", ["crown", "abutment"])
    assert [path.suffix for path in paths] == [".json", ".html"]
    assert all("the crown would enter another tooth" in path.read_text("utf-8") for path in paths)


def test_a_crown_moves_with_its_scan():
    matrix = motion((40, 70, -110), (30, -20, 50))
    [crown], [elsewhere] = crowns(sample(), 36), crowns(moved(sample(), matrix), 36)
    assert np.abs(transform_points(matrix, crown.rings) - elsewhere.rings).max() < 0.1


def test_a_crown_needs_no_implant():
    restoration = design(without(sample(), [44]), tooth=44).restoration
    one_solid(restoration.mesh("crown"))
    with pytest.raises(DentalScanError, match="no sound custom abutment for 44: the implant's position is unknown"):
        restoration.mesh("abutment")


@pytest.mark.parametrize("towards", ["antagonist", "neighbour"])
def test_a_moved_crown_is_flattened_against_what_it_meets(towards):
    mesial, _, up = site_at(sample(), 36).axes
    step, met = (2 * up, read_mesh(SAMPLE_ANTAGONIST)) if towards == "antagonist" else (2 * mesial, tooth(sample(), 35))
    crown = sample_crown().moved(motion(shift=step))
    assert (crown.rings - sample_crown().rings).mean((0, 1)) @ step > 1
    assert distance(one_solid(crown.mesh), met) > -0.05


def test_a_crown_cannot_be_moved_out_of_its_gap():
    with pytest.raises(DentalScanError, match="over 3 mm"):
        sample_crown().moved(motion(shift=(4, 0, 0)))


def test_the_crowns_axis_decides_the_angulation_and_the_screw_access():
    found = design(sample())
    assert found.demands.tilt == pytest.approx(degrees_between(found.pose.axis, found.case.crown.axis))
    assert found.screw_access == "occlusal"
    buccal = found.case.site.axes[1]
    leaning = design(sample(), platform=found.pose.platform + 2 * buccal, axis=found.pose.axis + 0.7 * buccal)
    assert leaning.screw_access == "buccal"


def test_the_model_is_small():
    assert SHIPPED_MODEL.stat().st_size < 5e6


@needs_data
def test_the_real_cases_crown_enters_nothing():
    upper = read_mesh(CASE / "upper.ply")
    solid = one_solid(crowns(case(), 46, antagonist=upper)[0].mesh)
    assert distance(solid, upper) > -0.03
    assert -0.03 < distance(solid, tooth(case(), 45)) < 0.1


@pytest.mark.parametrize("grown", [2, 3])
def test_an_incisal_edge_neither_folds_nor_pierces_an_antagonist_that_has_grown_into_the_gap(grown):
    scan = without(sample(), [41])
    frame = site_at(scan, 41).frame
    edge = frame.local(tooth(sample(), 41).centroids)[:, 2].max()
    roof = antagonist(edge - grown, half_width=8).transformed(frame.matrix)
    solid = one_solid(crowns(scan, 41, antagonist=roof)[0].mesh)
    assert distance(solid, roof) > -0.03
    assert not cuts_itself(solid)


def test_a_crown_keeps_out_of_a_neighbour_whose_border_is_labelled_too_high():
    scan = sample()
    from_gum = cKDTree(scan.mesh.centroids[scan.labels == 0]).query(scan.mesh.centroids)[0]
    [crown] = crowns(replace(scan, labels=np.where(from_gum < 0.4, 0, scan.labels)), 36)
    mesial, _, up = site_at(scan, 36).axes
    assert distance(one_solid(crown.moved(motion(shift=2 * mesial - up)).mesh), tooth(scan, 35)) > -0.03
