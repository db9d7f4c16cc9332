from dataclasses import replace

import numpy as np
import pytest

from dentalscan.abutment.implant.turned_body import is_turned_body
from dentalscan.abutment.site.gap import place_of
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, concatenate
from Testing.abutment import sites
from Testing.abutment.sites import assert_pose, design, gum_height, holed, jaw, motion
from Testing.data import DATA, needs_data
from Training.segmentation.data.datasets import load_jaw

TILT = motion((70, 8, -12), (0.3, -0.2, 0))


@pytest.mark.parametrize("label", [0, 36, 35], ids=["as gum", "as the missing tooth", "as its neighbour"])
def test_a_scan_body_gives_the_pose_however_it_is_labelled(label):
    body = sites.noisy(sites.scan_body().transformed(TILT), 0.02)
    found = design(jaw(hardware=body, hardware_label=label), scan_body=sites.scan_body())
    assert_pose(found, TILT)
    assert found.pose.residual == pytest.approx(0.018, abs=0.008)
    assert found.measurements.mesiodistal_gap == pytest.approx(sites.GAP, abs=0.01)


@pytest.mark.parametrize("options", [{"scan_body": sites.scan_body()}, {"healing_abutment": (5, 6)}])
@pytest.mark.parametrize(("tooth", "y"), [(35, 8.5), (36, 0.5)])
def test_of_two_implants_side_by_side_the_named_one_is_taken(options, tooth, y):
    one = options.get("scan_body", sites.healing_abutment())
    both = concatenate([one.transformed(motion(shift=(0, place, 0))) for place in (0.5, 8.5)])
    found = design(jaw(hardware=both, teeth={34: 17, 37: -9.5}), tooth=tooth, **options)
    assert_pose(found, motion(shift=(0, y, 0)))


def test_the_fit_of_a_scan_body_in_an_exact_scan_has_no_bias():
    found = design(jaw(sites.open_gum(), sites.scan_body().transformed(TILT)), scan_body=sites.scan_body())
    assert_pose(found, TILT, mm=0.005, degrees=0.03)


def test_a_scan_body_need_not_be_round():
    library = sites.box((-2, -1.6, 0), (2, 1.6, 10))
    assert_pose(design(jaw(hardware=library.transformed(TILT), hardware_label=36), scan_body=library), TILT)


def test_a_scan_body_may_pass_through_the_antagonist():
    body = sites.scan_body(length=16)
    assert design(jaw(hardware=body), scan_body=body, antagonist=sites.antagonist(11)).parts


@pytest.mark.parametrize(
    ("scanned", "cause"),
    [
        (sites.scan_body(radius=3), r"6\.0 mm wide; check the library file"),
        (sites.scan_body(radius=2.45), r"worse than 0\.1 mm"),
        (sites.noisy(sites.scan_body(), 0.2), r"worse than 0\.1 mm"),
    ],
)
def test_a_scan_body_that_fits_badly_is_refused(scanned, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(jaw(hardware=scanned), scan_body=sites.scan_body())


def test_a_scan_body_that_is_not_in_the_scan_is_refused():
    with pytest.raises(DentalScanError, match="scan body"):
        design(scan_body=sites.scan_body())


@pytest.mark.parametrize(("dome", "label"), [(0, 0), (0.6, 0), (0.3, 36), (0, 37)])
def test_a_healing_abutment_gives_the_pose(dome, label):
    cap = sites.noisy(sites.healing_abutment(5, 6.5, dome).transformed(TILT), 0.015)
    assert_pose(design(jaw(hardware=cap, hardware_label=label), healing_abutment=(5, 6.5)), TILT, 0.1, 1)


def test_a_healing_abutment_that_the_gum_half_hides_is_still_found():
    assert_pose(design(jaw(hardware=sites.healing_abutment(5, 4.4)), healing_abutment=(5, 4.4)), np.eye(4), 0.1, 1)


def test_hardware_numbered_as_a_tooth_is_found_without_naming_the_tooth():
    scan = jaw(hardware=sites.healing_abutment(), hardware_label=36)
    assert design(scan, tooth=None, healing_abutment=(5, 6)).case.site.tooth == 36


@pytest.mark.parametrize(("size", "cause"), [((6, 5), r"5\.0 mm wide, not 6"), ((50, 6), "outside the limits")])
def test_a_healing_abutment_of_another_size_is_refused(size, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(jaw(hardware=sites.healing_abutment(), hardware_label=36), healing_abutment=size)


def test_hardware_of_unstated_size_gives_no_pose_and_a_hint():
    found = design(jaw(sites.open_gum(), sites.scan_body(radius=1.6)))
    assert found.pose is None
    assert any("holds a healing abutment or scan body 3.2 mm wide" in warning for warning in found.warnings)


@pytest.mark.parametrize("options", [{}, {"healing_abutment": (5, 6)}, {"scan_body": sites.scan_body()}])
def test_a_shuffled_soup_of_triangles_wound_either_way_in_any_pose_gives_the_same_design(options):
    hardware = options.get("scan_body", sites.healing_abutment())
    scan = jaw(hardware=hardware) if options else jaw(sites.open_gum())
    rng, matrix = np.random.default_rng(0), motion((40, 170, -65), (80, -30, 55))
    order = rng.permutation(len(scan.labels))
    faces = np.where(rng.random((len(order), 1)) < 0.5, scan.mesh.faces, scan.mesh.faces[:, ::-1])[order]
    soup = Mesh(scan.mesh.vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3))
    plain = design(scan, **options)
    found = design(sites.moved(replace(scan, mesh=soup, labels=scan.labels[order]), matrix), **options)
    assert_pose(found, matrix)
    assert found.measurements.tissue_heights == pytest.approx(plain.measurements.tissue_heights, abs=0.03)
    assert found.parts[0].part == plain.parts[0].part


@needs_data
@pytest.mark.parametrize("name", ["042_L", "053_L", "066_L"])
def test_the_roundest_real_teeth_are_not_taken_for_hardware(name):
    scan = load_jaw(DATA / "3d-iosseg" / "train" / f"{name}.ply")
    for tooth in scan.teeth:
        assert not is_turned_body(scan.mesh.submesh(scan.labels == tooth.number), place_of(scan, tooth.number))
    with pytest.raises(DentalScanError, match="still holds a tooth"):
        design(scan, healing_abutment=(4.5, 4))


@pytest.mark.parametrize("options", [{"healing_abutment": (5, 6)}, {"scan_body": sites.scan_body(2.5, 6)}])
@pytest.mark.parametrize("spot", [(0, 0, 6), (1.5, 0, 6), (0, -1.7, 6)])
def test_a_hole_in_the_top_of_hardware_is_no_hole_in_the_mucosa(options, spot):
    scan = holed(jaw(hardware=options.get("scan_body", sites.healing_abutment())), [spot], 0.5)
    measured = design(scan, **options).measurements
    assert measured.rim.seen.all()
    assert measured.tissue_height == pytest.approx(gum_height(-2.5, 0), abs=0.05)


@pytest.mark.parametrize("seam", [0.05, 0.3])
def test_a_body_that_is_not_joined_to_the_mucosa_is_measured(seam):
    ridge = sites.gum(funnel=[], rim=2.2 + seam)
    ridge = ridge.submesh(np.hypot(*ridge.vertices[ridge.faces, :2].T).min(0) > 2.2)
    body = sites.scan_body()
    shown = body.submesh(body.centroids[:, 2] > gum_height(*body.centroids[:, :2].T) + seam)
    found = design(jaw(ridge, shown), scan_body=body)
    assert_pose(found, np.eye(4))
    assert found.measurements.tissue_height == pytest.approx(gum_height(-2.2, 0), abs=0.1)


def test_a_scan_body_with_an_open_screw_channel_is_found():
    library = sites.revolve(np.array([(0.9, 0), (2.2, 0), (2.2, 9), (0.9, 9), (0.9, 0)]), 0.25)
    lining = (np.hypot(*library.centroids[:, :2].T) < 1) & (library.centroids[:, 2] < 8)
    assert_pose(design(jaw(hardware=library.submesh(~lining).transformed(TILT)), scan_body=library), TILT)
