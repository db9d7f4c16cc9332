import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.abutment.design import design_at
from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.pose import entered_pose
from dentalscan.abutment.ssa3d.prediction import Estimate
from dentalscan.errors import DentalScanError
from dentalscan.mesh.topology import border_sides
from Testing.abutment import sites
from Testing.abutment.sites import ENTERED, PREDICTION, antagonist, design, jaw, motion, status
from Testing.data import ROOT


def test_measured_sizes_lead_and_the_best_part_is_a_row_of_the_catalogue():
    found = design(jaw(sites.open_gum()), antagonist=antagonist(10), prediction=PREDICTION)
    tissue = found.measurements.tissue_height
    assert {found.transgingival.source, found.diameter.source, found.height.source} == {"measured"}
    assert found.transgingival.mm == pytest.approx(tissue - 0.75)
    assert found.diameter.mm == pytest.approx(5.5, abs=0.05)
    assert found.height.mm == pytest.approx(10 - found.transgingival.mm - 2, abs=0.02)
    best = found.parts[0].part
    assert (best.system, best.series, best.transgingival, best.diameter, best.height) == ("OSSTEM", "R", 2, 5, 5.5)


def test_no_listed_part_fails_a_check_or_takes_the_crowns_room():
    found = design(antagonist=antagonist(9.4), **ENTERED)
    assert found.parts
    assert all(ranked.part.transgingival + ranked.part.height + 2 <= 9.4 for ranked in found.parts)
    assert not any(ranked.with_status("fail") for ranked in found.parts)
    assert all(ranked.with_status("fail") for ranked in found.rejected)


def test_a_thinner_crown_material_admits_a_taller_post():
    tallest = [
        max(ranked.part.height for ranked in design(antagonist=antagonist(9), **ENTERED, **options).parts)
        for options in ({}, {"crown_material": "Zirconia"})
    ]
    assert tallest == [4, 5.5]


@pytest.mark.parametrize(
    ("scan", "options", "reason"),
    [
        (jaw(), {"antagonist": antagonist(6)}, "post"),
        (jaw(sites.gum(crest=9)), {}, "under the mucosa"),
        (jaw(teeth={35: 6.7, 37: -6.7}), {}, "cannot pass between"),
        (jaw(teeth={35: 6.6, 37: -9.5}), {}, "nearest tooth"),
    ],
)
def test_no_stock_part_fits_is_an_answer_with_its_reason(scan, options, reason):
    found = design(scan, **ENTERED, **options)
    assert (found.parts, found.summary) == ((), "No stock part fits")
    assert reason in found.warnings[0]


def test_a_shoulder_under_the_gum_keeps_clear_of_roots_that_the_scan_does_not_show():
    scan = jaw(teeth={35: 7.3, 37: -9.5})
    shown = (scan.labels == 0) | (scan.mesh.centroids[:, 2] > 4)
    found = design(replace(scan, mesh=scan.mesh.submesh(shown), labels=scan.labels[shown]), **ENTERED)
    assert max(ranked.part.diameter for ranked in found.parts) == 5


def test_without_an_antagonist_clearance_is_not_checked_and_the_height_is_predicted():
    found = design(prediction=PREDICTION, **ENTERED)
    assert {status(ranked, "occlusal clearance") for ranked in found.parts} == {"not checked"}
    assert (found.height.source, found.height.interval[0]) == ("predicted", 4)
    assert design(**ENTERED).height is None


def test_without_a_pose_the_estimate_is_shown_and_no_part_is_recommended():
    found = design(prediction=PREDICTION)
    assert (found.parts, found.nearest_size, found.transgingival.source) == ((), (2, 5, 5.5), "predicted")


def test_a_disagreement_with_the_prediction_is_shown():
    def disagreements(prediction):
        return [warning for warning in design(prediction=prediction, **ENTERED).warnings if "disagree" in warning]

    assert disagreements(PREDICTION) == []
    assert "gingival height" in disagreements(replace(PREDICTION, transgingival=Estimate(5, (4.5, 5.5))))[0]


def test_a_tilted_implant_gets_an_angled_part_that_leans_back_to_the_crown():
    tilt = motion((0, 0, -22))
    ridge = sites.revolve(np.array([(0, 2.8), (9, 2.8)]), 0.3).transformed(tilt)
    found = design(jaw(ridge), tooth=36, platform=(0, 0, 0), axis=tilt[:3, 2])
    assert {ranked.part.angle for ranked in found.parts} == {17}
    *_, base, top = found.part_mesh(found.parts[0].part).vertices
    post = top - base - found.parts[0].part.transgingival * found.pose.axis
    assert degrees_between(post, found.case.crown_axis) == pytest.approx(found.demands.tilt - 17, abs=0.01)


def test_screw_retention_leaves_out_parts_for_cement_only():
    found = design(system="straumann", series="rc", retention="Screw", **ENTERED)
    assert {ranked.part.name for ranked in found.parts} == {"BL Variobase"}


def test_a_changed_rule_changes_the_answer():
    cuffs = [design(rules=Rules(margin_depth=depth), **ENTERED).parts[0].part.transgingival for depth in (0.2, 1.4)]
    assert cuffs == [3, 2]


def test_the_preview_is_closed_true_to_size_and_wound_outwards():
    found = design(**ENTERED)
    part = found.parts[0].part
    mesh = found.part_mesh(part)
    assert np.ptp(mesh.vertices, axis=0) == pytest.approx(
        [part.diameter, part.diameter, part.transgingival + part.height], abs=0.02
    )
    assert len(border_sides(mesh.faces)) == 0
    assert np.vdot(mesh.centroids, mesh.area_vectors) > 0


def test_a_drag_measures_again_and_keeps_the_prediction():
    before = design(antagonist=antagonist(), prediction=PREDICTION, **ENTERED)
    after = design_at(before.case, entered_pose((0, 0, -1), (0, 0, 5)))
    assert after.measurements.tissue_height == pytest.approx(before.measurements.tissue_height + 1)
    assert after.parts[0].part.transgingival == before.parts[0].part.transgingival + 1
    assert after.nearest_size == before.nearest_size


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"platform": (0, 9, 0), "axis": (0, 0, 1)}, "outside the gap"),
        ({"platform": (12, 0, 0), "axis": (0, 0, 1)}, "outside the gap"),
        ({"platform": (0, 0, 7), "axis": (0, 0, 1)}, "above the mucosa"),
        ({"platform": (0, 0, -10), "axis": (0, 0, 1)}, "below the mucosa"),
        ({"platform": (0, 0, 0), "axis": (0, 0, -1)}, "180 degrees"),
        ({"platform": (0, 0, 0), "axis": (0, 0, 0)}, "no length"),
        ({"platform": (0, np.nan, 0), "axis": (0, 0, 1)}, "finite"),
        ({"platform": (1, 1, 0), "axis": (1, 1, 10)}, "looks like a point"),
        ({"platform": (0, 0, 0)}, "both or neither"),
        ({**ENTERED, "healing_abutment": (5, 4)}, "only one"),
        ({"series": "XL"}, "no parts for OSSTEM XL; it has OSSTEM M, R"),
        ({"crown_material": "wood"}, "zirconia"),
        ({"retention": "glue"}, "cement or screw"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(**options)


def test_a_platform_copied_from_the_other_space_is_refused_with_a_hint():
    with pytest.raises(DentalScanError, match="RAS or LPS"):
        design(sites.moved(jaw(), motion(shift=(20, 10, 0))), platform=(-20, -10, 0), axis=(0, 0, 1))


def test_designing_on_a_segmentation_does_not_import_torch():
    script = "import sys; from Testing.abutment.sites import *; design(**ENTERED); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_without_a_system_the_site_is_measured_and_no_part_is_ranked():
    found = design(jaw(sites.open_gum()), system=None, series=None, antagonist=antagonist(10))
    assert (found.parts, found.rejected, found.summary) == ((), (), "Measured only: no implant system was named")
    assert (found.transgingival.source, found.measurements.restorative_space) == (
        "measured",
        pytest.approx(10, abs=0.02),
    )
    with pytest.raises(DentalScanError, match="the system and the series go together"):
        design(series=None)


def test_an_unknown_system_is_told_how_to_give_a_catalogue():
    with pytest.raises(DentalScanError, match=r"no parts for NOBEL RP.*your own catalogue.*system,series,name"):
        design(system="Nobel", series="RP")


def test_a_funnel_narrower_than_the_platform_gives_no_measured_diameter():
    found = design(jaw(sites.gum(funnel=[(0, 0.5), (1.3, 0.5)], rim=1.6)), **ENTERED)
    assert found.measurements.emergence_width == pytest.approx(3.2, abs=0.1)
    assert found.diameter.source == "predicted" and found.diameter.mm >= 4


def test_a_predicted_diameter_fits_the_gap():
    wide = replace(PREDICTION, diameter=Estimate(6.2, (5.5, 7)))
    found = design(jaw(teeth={35: 7.65, 37: -7.65}), prediction=wide, **ENTERED)
    assert found.measurements.mesiodistal_gap == pytest.approx(6.3)
    assert 4 <= found.diameter.mm <= 6.3 - 2 + 0.01


def test_a_predicted_post_follows_the_measured_cuff():
    deep = replace(PREDICTION, transgingival=Estimate(3.4, (3, 4)), height=Estimate(4.1, (3.5, 5)))
    found = design(prediction=deep, platform=(0, 0, 1.37), axis=(0, 0, 1))
    assert (found.transgingival.mm, found.height.mm) == pytest.approx((1.2, 3.4 + 4.1 - 1.2), abs=0.02)


def test_the_chosen_part_leads_the_summary_and_the_warnings():
    found = design(jaw(sites.open_gum()), antagonist=antagonist(12))
    rank = next(rank for rank, ranked in enumerate(found.parts) if ranked.part.diameter == 7)
    assert not any("wider than the opening" in warning for warning in found.warnings)
    assert "Ø 7" in found.choose(rank).summary
    assert any("wider than the opening" in warning for warning in found.choose(rank).warnings)
