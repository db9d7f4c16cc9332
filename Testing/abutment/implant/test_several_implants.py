import json
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.abutment.output import write_design
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import concatenate
from dentalscan.segmentation.corrections.editing import shift
from Testing.abutment import real, sites
from Testing.abutment.sites import assert_pose, design, jaw, motion, status
from Testing.data import DATA, needs_data
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.extraction import extract

BODY = sites.scan_body()
SPAN = {34: 17, 37: -9.5}


def span_with(mesh, *matrices):
    return jaw(hardware=concatenate([mesh.transformed(matrix) for matrix in matrices]), teeth=SPAN)


@pytest.mark.parametrize("options", [{"scan_body": BODY}, {"healing_abutment": (5, 6)}])
@pytest.mark.parametrize("tooth", ["all", [36, 35]])
def test_two_implants_are_found_by_themselves_or_named_and_share_one_report(tmp_path, options, tooth):
    poses = {35: motion(shift=(0, 8.5, 0)), 36: motion((0, 0, 10), (-0.5, 0.5, 0))}
    found = design(
        span_with(options.get("scan_body", sites.healing_abutment()), *poses.values()), tooth=tooth, **options
    )
    for each in found:
        assert_pose(each, poses[each.tooth], 0.1, 1)
    *records, report = write_design(found, tmp_path, "lower")
    assert [path.name for path in (*records, report)] == ["lower-35.json", "lower-36.json", "lower-35-36.html"]
    (other,) = json.loads(records[0].read_text(encoding="utf-8"))["other_implants"]
    assert other == {"tooth": 36, "distance": pytest.approx(8.02, abs=0.1), "divergence": pytest.approx(10, abs=1)}
    assert report.read_text(encoding="utf-8").count("<section>") == 2


def test_several_implants_are_not_taken_for_the_one_that_was_asked_for():
    with pytest.raises(DentalScanError, match="implants at 35 and 36"):
        design(span_with(BODY, motion(shift=(0, 8.5, 0)), np.eye(4)), tooth=None, scan_body=BODY)


def test_each_tooth_takes_its_own_entry_of_a_list():
    found = design(jaw(teeth=SPAN), tooth=[36, 35], platform=[(0, 0, 0), (0, 8, 1)], axis=[(0, 0, 1)] * 2)
    assert {each.tooth: each.pose.platform[1] for each in found} == {36: 0, 35: 8}
    with pytest.raises(DentalScanError, match="one probe depth for each tooth"):
        design(jaw(teeth=SPAN), tooth=[35, 36], probe="lingual:3")


@pytest.mark.parametrize(("teeth", "cause"), [([35, 16], "both jaws"), ([35, 35], "35 is named twice")])
def test_a_list_of_teeth_that_cannot_be_one_case_is_refused(teeth, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(tooth=teeth)


@needs_data
def test_scan_bodies_that_stand_close_in_a_real_span_get_parts_that_clear_each_other():
    scan = real.edentulous()
    poses = [real.seat(scan, 16, along) for along in (8.5, 3.0)]
    found = design(real.with_meshes(scan, *(BODY.transformed(pose) for pose in poses)), tooth=[15, 16], scan_body=BODY)
    apart = np.linalg.norm(poses[0][:3, 3] - poses[1][:3, 3])
    for each, pose in zip(found, poses, strict=True):
        assert_pose(each, pose)
        assert each.measurements.other_implants[0].distance == pytest.approx(apart, abs=0.05)
        assert each.measurements.highest_tissue < 4 and len(each.case.surroundings.other_hardware) == 1
        assert any("where the bone needs 3 mm" in warning for warning in each.warnings)
        assert {status(ranked, "implant clearance") for ranked in each.rejected if ranked.part.diameter >= 6} == {
            "fail"
        }
    assert apart - sum(each.chosen.part.diameter for each in found) / 2 >= 0.9


@needs_data
def test_an_implant_that_was_not_named_still_counts_and_divergence_is_warned_of():
    scan = real.edentulous()
    poses = [real.seat(scan, tooth, tilt=(tilt, 0)) for tooth, tilt in ((15, 19), (16, -20))]
    found = design(real.with_meshes(scan, *(BODY.transformed(pose) for pose in poses)), tooth=15, scan_body=BODY)
    (other,) = found.measurements.other_implants
    assert (other.tooth, other.divergence) == (16, pytest.approx(39, abs=1))
    assert any("no common path of insertion" in warning for warning in found.warnings)


@needs_data
@pytest.mark.parametrize("named", [15, 26])
def test_a_scan_body_at_another_tooth_than_the_named_one_is_the_cause_that_is_given(named):
    scan = real.edentulous()
    with pytest.raises(DentalScanError, match=f"shows the scan body at 16, and not at {named}"):
        design(real.with_meshes(scan, BODY.transformed(real.seat(scan, 16))), tooth=named, scan_body=BODY)


def without(name, *teeth):
    scan = extract(load_jaw(DATA / "3d-iosseg" / "train" / name), list(teeth), np.random.default_rng(0))
    return replace(scan, confidence=dict.fromkeys(np.unique(scan.labels)[1:].tolist(), 0.999))


@needs_data
@pytest.mark.parametrize("miscount", [(11, 15, -1), (17, 17, 1)], ids=["a diastema as 11", "17 as 16"])
def test_a_named_tooth_mends_a_row_that_was_miscounted_unless_a_person_numbered_it(miscount):
    true = without("008_U.ply", 16)
    entered = shift(true, *miscount)
    doubtful = {number: entered.confidence.get(number, 0.9) for number in np.unique(entered.labels)[1:].tolist()}
    found = design(replace(entered, confidence=doubtful), tooth=16)
    assert found.case.site.neighbours == (15, 17)
    assert [tooth.number for tooth in found.case.segmentation.teeth] == [tooth.number for tooth in true.teeth]
    assert any("first numbering was changed" in warning for warning in found.warnings)
    with pytest.raises(DentalScanError, match="site 16 still holds a tooth"):
        design(entered, tooth=16)


@needs_data
@pytest.mark.parametrize("named", [14, 15, 17, 26])
def test_a_named_tooth_does_not_overturn_a_sure_numbering(named):
    with pytest.raises(DentalScanError, match=f"site {named} still holds a tooth; the scan has a gap at 16"):
        design(without("008_U.ply", 16), tooth=named)


@needs_data
@pytest.mark.parametrize(("along", "is_warned"), [(0.0, False), (5.8, True)])
def test_a_named_tooth_whose_implant_stands_at_the_next_place_gets_a_warning(along, is_warned):
    scan = real.edentulous()
    found = design(real.with_meshes(scan, BODY.transformed(real.seat(scan, 16, along))), tooth=16, scan_body=BODY)
    assert any("taken for 16 is nearer the place of 15" in each for each in found.warnings) == is_warned
