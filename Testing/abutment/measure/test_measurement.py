from dataclasses import replace

import numpy as np
import pytest

from dentalscan.abutment.measure.measurement import measure
from dentalscan.errors import DentalScanError
from Testing.abutment import sites
from Testing.abutment.sites import ENTERED, antagonist, design, gum_height, holed, jaw, motion
from Training.simulation.hardware import revolve

SCANS = {
    "closed gum": (jaw(), 2.0),
    "open profile": (jaw(sites.open_gum()), 3.0),
    "healing abutment": (jaw(hardware=sites.healing_abutment()), 2.5),
    "scan body in a funnel": (jaw(sites.open_gum(), sites.scan_body()), 3.0),
}


def rim_heights(found, radius):
    mesial, buccal, _ = found.measurements.frame.axes
    sides = {"buccal": buccal, "lingual": -buccal, "mesial": mesial, "distal": -mesial}
    return {side: gum_height(*radius * direction[:2]) for side, direction in sides.items()}


@pytest.mark.parametrize(("scan", "radius"), SCANS.values(), ids=SCANS)
def test_tissue_height_is_the_rim_on_each_side(scan, radius):
    found = design(scan, **ENTERED)
    assert found.measurements.tissue_heights == pytest.approx(rim_heights(found, radius), abs=0.05)
    assert found.measurements.tissue_height == pytest.approx(gum_height(-radius, 0), abs=0.05)
    rim = found.measurements.frame.to_scan(found.measurements.rim.points)
    assert np.hypot(rim[:, 0], rim[:, 1]) == pytest.approx(np.full(72, radius), abs=0.1)
    assert rim[:, 2] == pytest.approx(gum_height(rim[:, 0], rim[:, 1]), abs=0.05)


def test_the_top_of_unrecognised_hardware_is_not_taken_for_gum():
    found = design(jaw(hardware=sites.box((-2.3, -2.3, 0), (2.3, 2.3, 9))), **ENTERED)
    assert found.measurements.tissue_heights == pytest.approx(rim_heights(found, 2.3), abs=0.1)


def test_a_hole_in_the_scan_at_the_rim_leaves_that_side_unmeasured():
    scan = jaw(sites.open_gum(), sites.box((-9, -3, -9), (9, 3, -2)))
    found = design(holed(scan, [(0, 3.2, 4), (0, 2.6, 2)], 1.6), **ENTERED)
    assert found.measurements.tissue_heights["mesial"] is None
    assert found.measurements.tissue_heights["buccal"] == pytest.approx(gum_height(-3, 0), abs=0.05)
    assert any("not seen: mesial" in warning for warning in found.warnings)


def test_no_part_is_recommended_if_the_unseen_side_may_be_the_lowest():
    found = design(holed(jaw(sites.open_gum()), [(-3, 0, 2.6)], 1), prediction=sites.PREDICTION, **ENTERED)
    assert [side for side, height in found.measurements.tissue_heights.items() if height is None] == ["buccal"]
    assert (found.measurements.tissue_height, found.parts, found.transgingival.source) == (None, (), "predicted")
    assert "not seen where it may be lowest" in found.summary


def test_a_hole_beside_a_papilla_that_is_plainly_higher_does_not_stop_the_design():
    found = design(holed(jaw(sites.open_gum()), [(0, 3.6, 4.3)], 0.5), **ENTERED)
    assert found.measurements.tissue_heights["mesial"] is None
    assert found.measurements.tissue_height == pytest.approx(gum_height(-3, 0), abs=0.05)
    assert found.parts
    assert any("mesial. The checks allow for that" in warning for warning in found.warnings)


@pytest.mark.parametrize("seed", range(4))
def test_in_a_noisy_scan_a_step_in_the_gum_beyond_the_lip_is_not_taken_for_it(seed):
    ridge = revolve(np.array([(0, 0), (2, 0), (2.4, 3), (9, 3)]), 0.15)
    ridge.vertices[:, 2] += np.interp(ridge.vertices[:, 1], [2.4, 2.8, 3.15, 5], [0, 0.2, 1, 0.6])
    ridge = sites.noisy(ridge, 0.045, seed)
    heights = design(jaw(ridge), **ENTERED).measurements.tissue_heights
    assert list(heights.values()) == pytest.approx([3] * 4, abs=0.25)


def test_a_tooth_label_that_runs_down_the_funnels_wall_does_not_lower_the_rim():
    scan = jaw(revolve(np.array([(0, 0), (2.3, 0), (2.4, 3), (9, 3.5)]), 0.2))
    x, y, z = scan.mesh.centroids.T
    spilt = (scan.labels == 0) & (np.abs(x) < 3) & (y > 0) & (z > 2)
    found = design(replace(scan, labels=np.where(spilt, 35, scan.labels)), **ENTERED)
    assert found.measurements.tissue_heights["mesial"] == pytest.approx(3, abs=0.1)


def test_the_ridge_is_not_measured_through_a_hole_to_the_cheek():
    scan = holed(jaw(hardware=sites.box((-11, -5, -5), (-10, 5, 3))), [(-4.4, 0, 1.2)], 1)
    assert design(scan, **ENTERED).measurements.ridge_width is None


def test_the_ridge_is_measured_two_millimetres_below_the_rim():
    measured = design(**ENTERED).measurements
    for x, y, z in measured.lines["ridge_width"]:
        assert z == pytest.approx(measured.tissue_height - 2)
        assert z == pytest.approx(gum_height(x, y), abs=0.01)


def test_restorative_space_is_the_least_over_the_posts_footprint():
    assert design(antagonist=antagonist(12, slope=0.4), **ENTERED).measurements.restorative_space == pytest.approx(
        12 - 0.4 * 2, abs=0.01
    )


def test_each_line_is_as_long_as_its_measurement():
    measured = design(antagonist=antagonist(), **ENTERED).measurements
    lengths = {name: np.linalg.norm(line[1] - line[0]) for name, line in measured.lines.items()}
    expected = {name: getattr(measured, name) for name in ("restorative_space", "ridge_width", "mesiodistal_gap")}
    assert lengths == pytest.approx(expected | {f"tissue_height_{s}": h for s, h in measured.tissue_heights.items()})


def test_angulation_is_from_the_occlusal_direction():
    assert design(platform=(0, 0, 0), axis=motion((0, 12, 0))[:3, 2]).measurements.angulation == pytest.approx(12)


def test_without_a_pose_the_gap_the_ridge_and_the_space_above_it_are_measured():
    measured = design(antagonist=antagonist()).measurements
    assert (measured.tissue_height, measured.restorative_space, measured.angulation) == (None, None, None)
    assert set(measured.lines) == {"mesiodistal_gap", "ridge_width", "space_above_ridge"}
    assert measured.space_above_ridge == pytest.approx(12 - 3.8, abs=0.1)


def test_an_antagonist_beside_the_axis_gives_no_space():
    found = design(antagonist=antagonist().transformed(motion(shift=(0, 9, 0))), **ENTERED)
    assert found.measurements.restorative_space is None
    assert any("does not span" in warning for warning in found.warnings)


def test_an_antagonist_saved_in_the_other_space_is_turned_to_the_scans():
    scan, sloped = jaw(), antagonist(slope=0.4).transformed(motion(shift=(1, 0, 0)))
    scan = replace(scan, mesh=replace(scan.mesh, space="LPS"))
    found = design(scan, antagonist=replace(sloped.transformed(motion((180, 0, 0))), space="RAS"), **ENTERED)
    assert found.measurements.restorative_space == pytest.approx(12 - 0.4 * 3, abs=0.01)


def test_a_tissue_scan_shows_the_rim_that_the_scan_body_hides():
    scan, tissue = jaw(hardware=sites.scan_body()), jaw(sites.open_gum()).mesh
    found = design(scan, scan_body=sites.scan_body(), tissue_scan=tissue)
    assert found.measurements.emergence_width == pytest.approx(6, abs=0.05)
    with pytest.raises(DentalScanError, match="does not lie on the scan"):
        design(scan, scan_body=sites.scan_body(), tissue_scan=tissue.transformed(motion(shift=(0.8, 0.8, 0.8))))


@pytest.mark.parametrize("kind", SCANS)
def test_whatever_holes_are_at_the_rim_each_side_is_right_or_unmeasured(kind):
    whole = design(SCANS[kind][0], **ENTERED)
    true, around = whole.measurements, whole.case.surroundings
    rims = np.array([true.lines[f"tissue_height_{side}"][1] for side in true.tissue_heights])
    rng, measured = np.random.default_rng(0), 0
    for count in (1, 1, 1, 2, 2, 3, 4) * 3:
        spots = rng.permutation(rims)[:count] + rng.normal(0, 0.5, (count, 3))
        distances = np.linalg.norm(around.patch.mesh.centroids[:, None] - spots, axis=2)
        kept = (distances > rng.uniform(0.4, 1.8, count)).all(1)
        patch = replace(around.patch, mesh=around.patch.mesh.submesh(kept), on_teeth=around.patch.on_teeth[kept])
        found = measure(whole.case.site, replace(around, patch=patch), whole.pose, None)
        seen = {side: height for side, height in found.tissue_heights.items() if height is not None}
        assert seen == pytest.approx({side: true.tissue_heights[side] for side in seen}, abs=0.1)
        assert found.tissue_height in (None, pytest.approx(true.tissue_height, abs=0.1))
        measured += len(seen)
    assert measured >= 25


def test_a_recession_between_two_sides_is_the_lowest_rim_and_fails_a_shoulder_that_it_exposes():
    def receding(x, y, _crest):
        return 3.35 - 1.35 * np.exp(-(((np.degrees(np.arctan2(y, x)) - 135) / 15) ** 2))

    found = design(jaw(sites.open_gum(height=receding)))
    assert list(found.measurements.tissue_heights.values()) == pytest.approx([3.35] * 4, abs=0.05)
    assert found.measurements.tissue_height == pytest.approx(2.0, abs=0.05)
    assert max(ranked.part.transgingival for ranked in found.parts) == 2
    exposed = next(ranked for ranked in found.rejected if ranked.part.transgingival == 3)
    assert "the mesiobuccal margin lies 1.0 mm above the mucosa" in exposed.with_status("fail")[0].reason


def test_an_antagonist_over_a_part_of_the_post_fails_every_part_that_it_would_meet():
    found = design(antagonist=antagonist(6, 2).transformed(motion(shift=(2.4, 0, 0))), **ENTERED)
    assert found.measurements.above.cover == pytest.approx(0.38, abs=0.02)
    assert found.parts == ()
    assert "post" in found.warnings[0]
