import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.sources.probe import Probe, parse_probe
from dentalscan.abutment.output import write_design
from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.mesh import transform_points
from dentalscan.mesh.topology import border_sides
from Testing.abutment import real, sites
from Testing.abutment.sites import assert_pose, design, gum_height, holed, jaw
from Testing.data import needs_data

FLOORS = {
    "flat": [(0, 1.5), (2.3, 1.5)],
    "a cover screw": [(0, -0.5), (0.6, -0.5), (0.7, 0.5), (2, 0.5), (2.8, 2)],
    "a cover screw that the scanner rounded": [(0, 0.2), (0.4, 0.25), (0.8, 0.5), (2, 0.5), (2.8, 2)],
    **{f"a bowl {d} mm deep": [(r, 2 - d + d * (r / 2.6) ** 2) for r in np.linspace(0, 2.6, 14)] for d in (0.5, 1, 2)},
}


def test_a_visible_connection_gives_the_platform_and_not_its_own_bottom():
    found = design(jaw(sites.open_gum()))
    assert (found.pose.method, found.pose.source) == ("emergence profile", "measured")
    assert_pose(found, np.eye(4))


@pytest.mark.parametrize("floor", FLOORS)
def test_a_floor_without_a_connection_is_never_the_platform(floor):
    found = design(jaw(sites.gum(funnel=FLOORS[floor])))
    assert (found.pose, found.measurements.tissue_height, found.transgingival, found.parts) == (None, None, None, ())
    assert found.measurements.rim.seen.all()
    assert "depth is needed" in found.summary and "Give a probe depth" in found.warnings[0]


@pytest.mark.parametrize(("recess", "method"), [(0.75, None), (1.35, "emergence profile")])
def test_in_a_wide_and_shallow_funnel_the_rim_is_not_the_edge_of_the_recess(recess, method):
    found = design(
        jaw(sites.revolve(np.array([(0, -1.5), (recess, -1.5), (recess, 0), (2.2, 0), (3, 1.3), (9, 1.3)]), 0.2))
    )
    assert (found.pose and found.pose.method, found.measurements.rim.width) == (method, pytest.approx(6, abs=0.1))


def test_a_narrow_funnel_in_flat_mucosa_is_no_connection():
    found = design(jaw(sites.revolve(np.array([(0, 1), (1.2, 1), (1.4, 3), (9, 3)]), 0.2)))
    assert found.pose is None and found.case.seen.funnel.rim.width == pytest.approx(2.8, abs=0.1)


@pytest.mark.parametrize(("side", "point"), [("lingual", (3, 0)), ("buccal", (-3, 0)), ("mesial", (0, 3))])
def test_a_probe_depth_on_any_side_puts_the_platform_under_a_filled_floor(side, point):
    found = design(jaw(sites.filled_gum()), probe=(side, gum_height(*point) + 1))
    assert np.linalg.norm(found.pose.platform - [0, 0, -1]) < 0.25
    assert found.measurements.tissue_heights[side] == pytest.approx(gum_height(*point) + 1, abs=0.02)
    assert (found.pose.method, found.transgingival.source, found.chosen.part.transgingival) == ("entered", "entered", 3)


def test_a_funnel_whose_floor_was_not_scanned_can_be_probed():
    found = design(holed(jaw(sites.filled_gum(0)), [(0, 0, 0)], 2.3), probe="buccal:3")
    assert found.measurements.tissue_height == pytest.approx(3, abs=0.05)


@pytest.mark.parametrize(
    ("scan", "probe", "cause"),
    [
        (jaw(sites.filled_gum(0)), "buccal:1", r"open to 2\.[67] mm below its buccal rim"),
        (holed(jaw(sites.filled_gum()), [(3, 0, 3.2)], 1), "lingual:3", "probe on another side"),
        (jaw(), "lingual:3", "no open funnel was found at site 36; scan it open"),
        (jaw(hardware=sites.healing_abutment()), "lingual:3", "shows a healing abutment or scan body 5.0 mm wide"),
        (jaw(), "top:3", "is not a side"),
        (jaw(), "buccal:30", "at most 12 mm"),
    ],
)
def test_a_probe_depth_that_cannot_be_used_is_refused_with_its_cause(scan, probe, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(scan, probe=probe)


@pytest.mark.parametrize("text", ["lingual:2.5", " Palatal 2,5 mm", "LINGUAL=2.5", ("palatal", 2.5)])
def test_a_probe_depth_is_read_as_people_type_it(text):
    assert parse_probe(text) == Probe("lingual", 2.5)


def test_a_typed_position_that_disagrees_with_the_visible_platform_is_warned_of():
    found = design(jaw(sites.open_gum()), platform=(0, 0, -1), axis=(0, 0, 1))
    assert any("1.0 mm from the one that is visible" in warning for warning in found.warnings)


@needs_data
def test_the_real_case_without_a_depth_has_its_funnel_and_rim_and_asks_for_one():
    found = design(real.case(), tooth=None, antagonist=real.CASE / "upper.ply")
    funnel = found.case.seen.funnel
    assert (found.tooth, found.pose, found.parts) == (46, None, ())
    assert np.linalg.norm(funnel.frame.origin - [-22, 10, -11.4]) < 0.5
    assert funnel.rim.seen.all() and 2 < funnel.rim.heights.min() < funnel.rim.heights.max() < 4
    assert "Give a probe depth" in found.warnings[0]
    assert found.measurements.space_above_ridge == pytest.approx(9.4, abs=0.4)


@needs_data
def test_the_real_case_with_a_probe_depth_gets_a_sound_part(tmp_path):
    found = design(real.case(), tooth=46, probe="lingual:3", antagonist=real.CASE / "upper.ply")
    record = json.loads(write_design(found, tmp_path, "lower")[0].read_text(encoding="utf-8"))
    assert record["tissue_heights"]["lingual"] == pytest.approx(3, abs=0.02)
    assert (
        2.3 < record["measurements"]["tissue_height"] < 3 and 12.3 < record["measurements"]["restorative_space"] < 13.3
    )
    assert (record["retention"], record["screw_access"], record["chosen"]["transgingival"]) == ("screw", "occlusal", 2)
    assert record["chosen"]["diameter"] <= 5
    assert cKDTree(real.case().mesh.vertices).query(record["rim"])[0].max() < 0.3


@needs_data
@pytest.mark.parametrize("tilt", [0, 15])
def test_a_real_deep_funnel_in_a_ridge_has_its_rim_at_its_lip(tilt):
    funnel = read_mesh(real.IMPLANT / "deep-funnel.ply", "mm")
    edge = funnel.vertices[np.unique(border_sides(funnel.faces))]
    edge = edge[np.argsort(np.arctan2(edge[:, 1], edge[:, 0]))]
    edge = np.vstack([edge, edge[:1]])
    # The ridge runs outwards from the funnel's own border, and falls away as it goes.
    outwards = edge * [1, 1, 0] / np.hypot(edge[:, :1], edge[:, 1:2])
    ridge = sites.sheet(np.array([edge + step * outwards - [0, 0, 0.2 * step] for step in np.arange(0, 12, 0.4)]))
    matrix = sites.motion((0, 0, tilt), (0, 0, 1))
    scan = real.with_meshes(
        jaw(ridge.transformed(matrix), teeth={34: 19.5, 35: 10.5, 37: -10.5}), funnel.transformed(matrix)
    )
    found = design(replace(scan), probe="lingual:8")
    frame = Frame(matrix[:3, 3], matrix[:3, :3].T)
    rim = frame.local(found.measurements.frame.to_scan(found.measurements.rim.points))
    lip = np.interp(np.arctan2(rim[:, 1], rim[:, 0]), np.arctan2(edge[:, 1], edge[:, 0]), edge[:, 2], period=2 * np.pi)
    assert found.measurements.rim.seen.all()
    assert np.abs(rim[:, 2] - lip).mean() < 0.1 and np.abs(rim[:, 2] - lip).max() < 0.35
    assert degrees_between(found.pose.axis, transform_points(matrix, np.array([0, 0, 1])) - matrix[:3, 3]) < 10
