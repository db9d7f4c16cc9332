from functools import cache

import numpy as np
import pytest
from scipy.spatial import cKDTree

from dentalscan.mesh.topology import border_sides, components, face_adjacency, half_edges
from Testing.data import DATA, needs_data
from Testing.training.simulation.geometry import distances
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.motion import random_motion
from Training.simulation.sites import FLOORS, KINDS, UnsuitableSite, simulate_site

pytestmark = needs_data
BRIDGED_CORNER = 0.2  # mm: the mesh cuts across the corner between mucosa and hardware


@cache
def jaw():
    return load_jaw(DATA / "3d-iosseg" / "train" / "020_L.ply")


@cache
def site(kind="open", tooth=36, **options):
    return simulate_site(jaw(), tooth, kind, np.random.default_rng(4), plain=True, **options)


def about_axis(simulated, points=None):
    offsets = (simulated.segmentation.mesh.vertices if points is None else points) - simulated.truth.platform
    return np.linalg.norm(np.cross(offsets, simulated.truth.axis), axis=1), offsets @ simulated.truth.axis


def hole_edges(simulated):
    """The vertices on any border near the implant."""
    mesh = simulated.segmentation.mesh
    points = mesh.vertices[border_sides(mesh.faces)[:, 0]]
    radius, height = about_axis(simulated, points)
    return points[(radius < 4.5) & (height > -3)]


def floor_heights(simulated, within):
    radius, height = about_axis(simulated)
    return height[(radius < within) & (np.abs(height) < 4)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_plain_site_is_one_closed_and_consistently_wound_surface_around_the_implant(kind):
    scan = site(kind).segmentation
    radius, height = about_axis(site(kind))
    near = (radius < 5) & (height > -3)
    start, end = half_edges(scan.mesh.faces[near[scan.mesh.faces].all(axis=1)])
    assert 36 in scan.missing
    assert not len(hole_edges(site(kind)))
    assert len(set(zip(start, end, strict=True))) == len(start)


@pytest.mark.parametrize("seed", range(8))
def test_the_rim_of_a_random_site_lies_on_the_surface_at_equal_bearings(seed):
    simulated = simulate_site(jaw(), (36, 46)[seed // 4], KINDS[seed % 4], np.random.default_rng(seed), joined=True)
    for truth in (simulated.truth, *simulated.truth.others.values()):
        outwards = truth.rim - truth.platform - truth.rim_heights[:, None] * truth.axis
        outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
        np.testing.assert_allclose((outwards * np.roll(outwards, 1, axis=0)).sum(axis=1), np.cos(np.radians(5)))
        away_from_holes = truth.rim_seen & np.roll(truth.rim_seen, 2) & np.roll(truth.rim_seen, -2)
        errors = distances(simulated.segmentation.mesh, truth.rim[away_from_holes])
        assert np.median(errors) < 0.08 and errors.max() < (BRIDGED_CORNER if truth.part else 0.08)
        assert truth.rim_heights.min() == pytest.approx(truth.features.depth, abs=0.02)


@pytest.mark.parametrize("tooth", [36, 45])
def test_the_rim_runs_from_mesial_through_buccal_on_both_sides_of_the_mouth(tooth):
    scan, truth = site("closed", tooth).segmentation, site("closed", tooth).truth
    axes = scan.arch.axes(tooth) @ scan.pose[:3, :3]
    sides = (truth.rim[::18] - truth.platform) @ axes.T
    np.testing.assert_allclose(sides[:, :2], [(2, 0), (0, 2), (-2, 0), (0, -2)], atol=0.05)
    depths = [truth.probe_depths[side] for side in ("mesial", "buccal", "distal", "lingual")]
    np.testing.assert_allclose(sides[:, 2], depths, atol=0.02)
    assert distances(scan.mesh, truth.rim[::18]).max() < 0.02


def test_the_rim_of_a_funnel_is_where_the_lip_has_turned_half_way():
    simulated = site(lip=0.9)
    mesh, truth = simulated.segmentation.mesh, simulated.truth
    normals = mesh.vertex_normals[cKDTree(mesh.vertices).query(truth.rim)[1]]
    assert 30 < np.median(np.degrees(np.arccos(normals @ truth.axis))) < 50


def test_an_open_funnel_shows_a_ledge_on_the_platform_round_a_recess():
    radius, height = about_axis(site())
    ledge = (radius > 1.6) & (radius < 1.85) & (np.abs(height) < 4)
    assert site().truth.shows_platform
    assert ledge.sum() > 20 and np.abs(height[ledge]).max() < 0.02
    assert floor_heights(site(), 0.6).max() < -0.95


@pytest.mark.parametrize("floor", FLOORS[1:])
def test_no_other_floor_shows_the_platform(floor):
    radius, height = about_axis(site(floor=floor))
    assert not site(floor=floor).truth.shows_platform
    assert height[(radius > 1) & (radius < 1.3) & (np.abs(height) < 4)].min() > 0.05


def test_a_filled_floor_is_flat_slanted_or_a_bowl_at_its_stated_height():
    flat, slanted, bowl = (floor_heights(site(floor=floor, floor_height=1.5), 1.2) for floor in FLOORS[2:])
    np.testing.assert_allclose(flat, 1.5, atol=0.02)
    assert np.ptp(slanted) > 0.4 and slanted.mean() == pytest.approx(1.5, abs=0.05)
    assert np.ptp(bowl) > 0.08 and bowl.min() == pytest.approx(1.5, abs=0.02)


def test_a_funnel_narrower_than_the_platform_is_filled():
    simulated = site(width=2.5, depth=4.0)
    radius, height = about_axis(simulated)
    assert radius[(np.abs(height - 3) < 0.2) & (radius < 2)].mean() == pytest.approx(1.25, abs=0.12)
    assert not simulated.truth.shows_platform
    with pytest.raises(ValueError, match="hides a platform"):
        site(width=2.5, floor="connection")


def test_a_funnel_can_be_oval_and_lean_away_from_the_implant():
    def wall(simulated):
        radius, height = about_axis(simulated)
        return radius[(np.abs(height - 3) < 0.15) & (radius < 2.6)]

    shape = {"width": 3.0, "depth": 4.0}
    oval = wall(site(ovality=1.3, **shape))
    assert np.ptp(wall(site(**shape))) < 0.08
    assert oval.max() / oval.min() == pytest.approx(1.3, abs=0.06)
    assert np.ptp(wall(site(lean=6.0, **shape))) == pytest.approx(2 * 3 * np.tan(np.radians(6)), abs=0.1)


@pytest.mark.parametrize(("kind", "bearing"), [("open", 45), ("healing_abutment", 250)])
def test_a_recession_lowers_the_rim_at_its_own_bearing_alone(kind, bearing):
    level, receded = site(kind).truth, site(kind, recession=1.5, recession_bearing=bearing).truth
    drop = np.roll((level.rim - receded.rim) @ level.axis, -bearing // 5)
    assert drop[0] == pytest.approx(1.5, abs=0.3)
    assert np.abs(drop[20:52]).max() < 0.2


def test_the_axis_has_the_tilt_that_was_entered():
    simulated = site("scan_body", tilt=25.0, tilt_bearing=90.0)
    scan = simulated.segmentation
    mesial, buccal, _ = scan.arch.axes(36) @ scan.pose[:3, :3] @ simulated.truth.axis
    assert simulated.truth.angulation == pytest.approx(25, abs=0.5)
    assert (mesial, buccal) == pytest.approx((0, np.sin(np.radians(25))), abs=0.02)


def test_a_healing_abutment_has_its_stated_size():
    simulated = site("healing_abutment", width=5.5)
    diameter, top = simulated.healing_abutment
    radius, height = about_axis(simulated)
    assert diameter == 5.5
    assert height[radius < 2].max() == pytest.approx(top, abs=0.05)
    assert about_axis(simulated, simulated.truth.rim)[0].mean() == pytest.approx(diameter / 2, abs=0.3)


def test_a_scan_body_stands_on_the_platform_and_may_have_a_moat():
    tight, loose = site("scan_body"), site("scan_body", moat=0.8)
    radius, height = about_axis(tight)
    assert tight.scan_body.vertices[:, 2].min() == 0
    assert height[radius < 1.5].max() == pytest.approx(tight.scan_body.vertices[:, 2].max(), abs=0.01)
    assert about_axis(tight, tight.truth.rim)[0] == pytest.approx(tight.truth.part.radius, abs=0.05)
    assert about_axis(loose, loose.truth.rim)[0].min() > loose.truth.part.radius + 0.7


@pytest.mark.parametrize("kind", ["healing_abutment", "scan_body"])
def test_hardware_can_have_a_hole_in_its_top_or_an_open_channel(kind):
    holed, channelled = site(kind, top_hole=1.0), site(kind, open_channel=True)
    edge, part = hole_edges(holed), holed.truth.part
    assert np.linalg.norm(edge - edge.mean(axis=0), axis=1).mean() == pytest.approx(0.5, abs=0.12)
    assert about_axis(holed, edge)[1].min() > part.height - 0.8
    assert about_axis(channelled, hole_edges(channelled))[0] == pytest.approx(part.screw_radius, abs=0.15)


@pytest.mark.parametrize("kind", ["healing_abutment", "scan_body"])
def test_hardware_can_be_unjoined_to_the_mucosa(kind):
    def is_joined(simulated):
        mesh, truth = simulated.segmentation.mesh, simulated.truth
        piece = components(face_adjacency(mesh.faces), len(mesh.faces))
        top = cKDTree(mesh.centroids).query(truth.platform + truth.part.height * truth.axis)[1]
        return piece[top] == np.bincount(piece).argmax()

    assert is_joined(site(kind)) and not is_joined(site(kind, joined=False))


def test_a_hole_in_the_mucosa_hides_its_stretch_of_the_rim():
    simulated = site(mucosa_hole=1.5, mucosa_hole_bearing=90.0)
    truth = simulated.truth
    assert not truth.rim_seen[18] and 3 <= (~truth.rim_seen).sum() <= 9
    assert np.linalg.norm(hole_edges(simulated) - truth.rim[18], axis=1) == pytest.approx(0.75, abs=0.2)


def test_no_ring_of_vertices_betrays_the_construction():
    radius, height = about_axis(site("scan_body"))
    on_side = np.sort(height[(radius > 1.9) & (radius < 2.5) & (height > 5.5) & (height < 7.5)])
    assert len(on_side) > 400 and np.diff(on_side).max() < 0.05


def test_neighbouring_implants_each_have_their_own_truth():
    row = {35: {"tilt": 12.0, "tilt_bearing": 0.0}, 37: {}}
    simulated = simulate_site(
        jaw(), 36, "scan_body", np.random.default_rng(0), plain=True, neighbours=row, antagonist=True
    )
    truth = simulated.truth
    assert list(truth.others) == [35, 37] and {35, 36, 37} <= set(simulated.segmentation.missing)
    assert np.degrees(np.arccos(truth.axis @ truth.others[35].axis)) == pytest.approx(12, abs=1)
    for each in (truth, *truth.others.values()):
        assert distances(simulated.segmentation.mesh, each.rim).max() < BRIDGED_CORNER
        assert each.part.height == simulated.scan_body.vertices[:, 2].max()
        assert each.restorative_space > each.rim_heights.max() + 1


def test_every_feature_is_drawn_at_random_unless_forced():
    sites = [
        simulate_site(jaw(), 36, "open", np.random.default_rng(seed), spacing=0.4, depth=4.0) for seed in range(24)
    ]
    features = [vars(each.truth.features) for each in sites]
    assert [name for name in features[0] if len({each[name] for each in features}) == 1] == ["depth"]
    assert min(each["width"] for each in features) < 3.5
    assert any(each.truth.others for each in sites)


@pytest.mark.parametrize("tooth", [36, 37, 44])
def test_the_antagonist_touches_the_teeth_and_leaves_the_true_space(tooth):
    simulated = site("closed", tooth, antagonist=True)
    scan, patch = simulated.segmentation, simulated.antagonist
    teeth = scan.mesh.submesh(scan.labels > 0).vertices
    distance, nearest = cKDTree(patch.vertices).query(teeth, distance_upper_bound=0.5)
    close = np.isfinite(distance) & ~np.isin(nearest, border_sides(patch.faces))
    gaps = ((teeth[close] - patch.vertices[nearest[close]]) * patch.vertex_normals[nearest[close]]).sum(axis=1)
    radius, height = about_axis(simulated, patch.vertices)
    assert gaps.min() == pytest.approx(0, abs=0.03)
    assert -1e-9 <= height[radius <= 2].min() - simulated.truth.restorative_space < 0.15


def test_noise_moves_the_surface_and_not_the_truth():
    clean, noisy = site(), site(noise=0.03)
    moved = np.linalg.norm(noisy.segmentation.mesh.vertices - clean.segmentation.mesh.vertices, axis=1)
    assert np.sqrt((moved**2).mean()) == pytest.approx(0.03, rel=0.2)
    np.testing.assert_array_equal(noisy.truth.rim, clean.truth.rim)


def test_a_ridge_sinks_as_it_loses_bone():
    levels = [
        site("closed", healing=each).truth.rim @ jaw().pose[2, :3] for each in ("membrane", "resorbed", "atrophic")
    ]
    assert np.diff(levels, axis=0).max() < -0.4


def test_a_moved_site_carries_its_truth_along():
    here = simulate_site(jaw(), 36, "open", np.random.default_rng(0), neighbours={37: {}}, antagonist=True)
    there = here.transformed(random_motion(np.random.default_rng(0)))
    for points in (lambda each: each.antagonist.vertices, lambda each: each.truth.others[37].rim):
        np.testing.assert_allclose(about_axis(there, points(there)), about_axis(here, points(here)), atol=1e-6)
    np.testing.assert_allclose(there.truth.rim_heights, here.truth.rim_heights)
    np.testing.assert_allclose(there.segmentation.arch.centres, here.segmentation.arch.centres, atol=1e-6)


@pytest.mark.parametrize(("tooth", "message"), [(31, "too narrow"), (16, "no tooth 16")])
def test_an_implant_that_cannot_be_placed_is_refused(tooth, message):
    with pytest.raises(UnsuitableSite, match=message):
        site("open", tooth, platform_diameter=6)


def test_a_floor_above_the_rim_is_refused():
    with pytest.raises(ValueError, match="leaves no funnel"):
        site(floor_height=3.0, depth=2.0)


def test_a_misspelt_feature_is_refused():
    with pytest.raises(TypeError, match="recesion"):
        site(recesion=1.0)
