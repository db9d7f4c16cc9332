from functools import cache

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from dentalscan.mesh.topology import border_sides, half_edges
from Testing.data import DATA, needs_data
from Training.segmentation.datasets import load_jaw
from Training.simulation.sites import KINDS, UnsuitableSite, simulate_site

pytestmark = needs_data


@cache
def jaw():
    return load_jaw(DATA / "3d-iosseg" / "train" / "020_L.ply")


@cache
def site(kind, **options):
    return simulate_site(jaw(), 36, kind, np.random.default_rng(4), antagonist=True, spacing=0.3, **options)


def about_axis(simulated, points):
    offsets = points - simulated.truth.platform
    return np.linalg.norm(np.cross(offsets, simulated.truth.axis), axis=1), offsets @ simulated.truth.axis


@pytest.mark.parametrize("kind", KINDS)
def test_a_site_is_one_closed_and_consistently_wound_surface_around_the_implant(kind):
    scan = site(kind).segmentation
    radius, height = about_axis(site(kind), scan.mesh.vertices)
    near = (radius < 4) & (height > -3)
    start, end = half_edges(scan.mesh.faces[near[scan.mesh.faces].all(axis=1)])
    assert 36 in scan.missing
    assert not near[border_sides(scan.mesh.faces)].any()
    assert len(set(zip(start, end, strict=True))) == len(start)


@pytest.mark.parametrize("tooth", [36, 45])
def test_the_true_rim_is_on_the_surface_on_the_side_that_it_is_named_for(tooth):
    simulated = simulate_site(jaw(), tooth, "closed", np.random.default_rng(1), spacing=0.3)
    scan, truth = simulated.segmentation, simulated.truth
    mesial, buccal, _ = scan.arch.axes(tooth) @ scan.pose[:3, :3]
    along = np.cross(buccal, truth.axis) / np.linalg.norm(np.cross(buccal, truth.axis))
    sides = {"buccal": np.cross(truth.axis, along), "mesial": along * np.sign(along @ mesial)}
    sides |= {"lingual": -sides["buccal"], "distal": -sides["mesial"]}
    points = [truth.platform + 2 * sides[side] + height * truth.axis for side, height in truth.tissue_heights.items()]
    surface = trimesh.Trimesh(scan.mesh.vertices, scan.mesh.faces, process=False)
    assert trimesh.proximity.closest_point_naive(surface, points)[1].max() < 0.02


def test_an_open_profile_shows_the_platform():
    radius, height = about_axis(site("open"), site("open").segmentation.mesh.vertices)
    ring = (radius > 1.6) & (radius < 2) & (np.abs(height) < 4)
    assert ring.sum() > 20 and np.abs(height[ring]).max() < 1e-6


def test_a_healing_abutment_has_its_stated_size():
    simulated = site("healing_abutment")
    diameter, top = simulated.healing_abutment
    radius, height = about_axis(simulated, simulated.segmentation.mesh.vertices)
    assert height[radius < diameter / 2].max() == pytest.approx(top)
    assert radius[(height > top - 1) & (radius < diameter / 2 + 0.2)].max() == pytest.approx(diameter / 2, abs=0.3)


def test_a_scan_body_is_its_library_model_standing_on_the_platform():
    simulated = site("scan_body")
    library = simulated.scan_body.vertices
    radius, height = about_axis(simulated, simulated.segmentation.mesh.vertices)
    assert library[:, 2].min() == 0
    assert height[radius < 1.5].max() == pytest.approx(library[:, 2].max())


def test_the_antagonist_touches_the_teeth_and_leaves_the_true_space():
    simulated = site("closed")
    radius, height = about_axis(simulated, simulated.antagonist.vertices)
    assert cKDTree(simulated.antagonist.vertices).query(simulated.segmentation.mesh.vertices)[0].min() < 0.5
    assert height[radius <= 2].min() == pytest.approx(simulated.truth.restorative_space, abs=0.15)


def test_noise_moves_the_surface_and_not_the_truth():
    clean, noisy = site("open"), site("open", noise=0.03)
    moved = np.linalg.norm(noisy.segmentation.mesh.vertices - clean.segmentation.mesh.vertices, axis=1)
    assert np.sqrt((moved**2).mean()) == pytest.approx(0.03, rel=0.2)
    assert noisy.truth.tissue_heights == clean.truth.tissue_heights


def test_a_resorbed_ridge_is_lower_than_a_full_one():
    def crest(simulated):
        return simulated.truth.platform + simulated.truth.tissue_heights["buccal"] * simulated.truth.axis

    assert (crest(site("closed")) - crest(site("closed", healing="resorbed"))) @ jaw().pose[2, :3] > 0.5


def test_a_moved_site_carries_its_truth_along():
    motion = np.eye(4)
    motion[:3] = np.column_stack([Rotation.from_rotvec([2, 0, 1]).as_matrix(), [5, 60, -20]])
    here, there = site("open"), site("open").transformed(motion)
    np.testing.assert_allclose(
        about_axis(there, there.antagonist.vertices), about_axis(here, here.antagonist.vertices), atol=1e-6
    )
    np.testing.assert_allclose(there.segmentation.arch.centres, here.segmentation.arch.centres, atol=1e-6)


@pytest.mark.parametrize(("tooth", "message"), [(31, "too narrow"), (16, "no tooth 16")])
def test_an_implant_that_cannot_be_placed_is_refused(tooth, message):
    with pytest.raises(UnsuitableSite, match=message):
        simulate_site(jaw(), tooth, "open", np.random.default_rng(0), platform_diameter=6)
