import numpy as np
import pytest

from dentalscan.abutment.parts.catalogue import Catalogue, load_catalogue
from Testing.abutment import real, sites
from Testing.abutment.sites import design, jaw, status
from Testing.data import DATA, needs_data
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.extraction import extract


def scalloped(rise):
    """A funnel whose rim is 2.6 mm high on two sides, and higher by `rise` at the papillae."""
    return jaw(sites.open_gum(height=lambda x, y, _: 2.6 + rise * np.minimum(y**2 / 9, 1)))


def test_a_screw_is_chosen_where_it_can_be_reached_from_the_occlusal_surface():
    found = design(scalloped(0.5))
    assert (found.retention, found.screw_access) == ("screw", "occlusal")


def test_cement_is_chosen_where_the_series_has_no_part_for_a_screw():
    stock = [part for part in load_catalogue().parts if part.retention == "cement"]
    found = design(scalloped(0.5), "STRAUMANN", "RC", catalogue=Catalogue(tuple(stock)))
    assert (found.retention, found.chosen.part.name) == ("cement", "BL Cementable")


@pytest.mark.parametrize("rise", [0, 0.7, 1.4, 2.1])
def test_no_part_is_listed_for_cement_that_could_not_be_cleared_at_any_point_of_the_rim(rise):
    found = design(scalloped(rise), retention="cement")
    assert bool(found.parts) == (rise < 1.3)
    assert all(2.6 + rise - ranked.part.transgingival <= 2 for ranked in found.parts)
    assert not found.parts or not any("cannot be cleared" in warning for warning in found.warnings)


def test_where_cement_cannot_be_cleared_the_part_for_a_screw_is_named():
    assert (
        "With a screw-retained crown, OSSTEM R TS Transfer: G/H 2"
        in design(scalloped(1.4), retention="cement").warnings[0]
    )


@pytest.mark.parametrize(
    ("tilt", "access"), [((0, 0), "occlusal"), ((0, 35), "buccal"), ((0, -40), "lingual"), ((40, 0), "proximal")]
)
def test_the_screw_access_of_a_molar_follows_its_axis(tilt, access):
    upright = design(real.sample())
    axis = np.append(np.tan(np.radians(tilt)), 1) @ upright.case.site.axes
    assert design(real.sample(), platform=upright.pose.platform, axis=axis).screw_access == access


@needs_data
@pytest.mark.parametrize(("tilt", "access"), [(0, "palatal"), (52, "labial")])
def test_an_incisors_screw_must_not_leave_through_the_labial_surface(tilt, access):
    """The axis passes the real tooth's edge at about 48 degrees."""
    scan = extract(load_jaw(DATA / "3d-iosseg" / "train" / "008_U.ply"), [11], np.random.default_rng(0))
    matrix = real.seat(scan, 11, tilt=(0, tilt))
    options = {"tooth": 11, "platform": matrix[:3, 3], "axis": matrix[:3, 2]}
    found = design(scan, "GENERIC", "N", retention="screw", **options)
    assert found.screw_access == access
    if access == "labial":
        assert found.parts == () and "leave through the crown's labial surface" in found.warnings[0]
        assert design(scan, "GENERIC", "N", **options).retention == "cement"
    else:
        assert (status(found.chosen, "screw access"), status(found.chosen, "angulation")) == ("pass", "pass")
