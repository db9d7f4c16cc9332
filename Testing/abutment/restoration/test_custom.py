import itertools
from functools import cache

import numpy as np
import pytest

from dentalscan.abutment.measure.sections import SIDES
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.restoration.custom.settings import CustomSettings
from dentalscan.errors import DentalScanError
from dentalscan.resources import SAMPLE_ANTAGONIST
from Testing.abutment.real import CASE, case, sample
from Testing.abutment.restoration.solids import distance, one_solid
from Testing.abutment.sites import design
from Testing.data import DATA, needs_data
from Training.abutment.measurement_accuracy import design_for, simulated_sites
from Training.crowns.soundness import cuts_itself, exported, faults_of, has_room, signed_distances
from Training.segmentation.data.datasets import find_jaws


@cache
def found():
    return design(sample(), antagonist=SAMPLE_ANTAGONIST)


def custom(**settings):
    return found().edited(CustomSettings(**settings)).restoration.attempt


def test_an_abutment_without_an_interface_ends_flat_round_an_open_channel():
    abutment = found().restoration.custom
    solid = one_solid(abutment.mesh)
    r, _, z = abutment.frame.cylindrical(solid.vertices)
    assert z.min() == pytest.approx(0, abs=1e-3)
    assert r.min() == pytest.approx(2.3 / 2, abs=0.01)
    assert solid.euler_number == 0
    assert abutment.void is None


def test_the_crown_covers_the_post_by_its_materials_thickness():
    for material, thickness in (("metal", 1), ("lithium-disilicate", 2)):
        abutment = design(sample(), antagonist=SAMPLE_ANTAGONIST, crown_material=material).restoration.custom
        above = abutment.frame.to_scan(abutment.post[-1]) + (thickness - 0.1) * abutment.insertion_axis
        assert signed_distances(one_solid(abutment.crown.mesh), above).max() < 0


def test_the_margin_follows_the_rim_at_each_sides_depth():
    depths = {"buccal": 1.5, "lingual": 0.3, "mesial": 1.0, "distal": 0.6}
    under = found().measurements.rim.heights - custom(depths=depths).emergence[-1, :, 2]
    assert {side: under[SIDES[side]] for side in depths} == pytest.approx(depths, abs=0.15)


def test_a_concave_profile_is_the_slimmest():
    volumes = [one_solid(custom(profile=profile).mesh).volume for profile in ("concave", "straight", "convex")]
    assert volumes == sorted(set(volumes))


def test_more_taper_narrows_the_top():
    widths = [np.ptp(custom(taper=taper).post[-1, :, 0]) for taper in (2, 10)]
    assert widths[1] < widths[0] - 0.2


def test_a_drawn_margin_is_kept():
    drawn = found().restoration.custom.margin[::6] - 0.4 * found().pose.axis
    for curve in (drawn, np.roll(drawn[::-1], 3, axis=0)):
        assert np.abs(custom(margin=curve).margin[::6] - drawn).max() < 0.05


@pytest.mark.parametrize(("step", "is_folded"), [(1, False), (4, True)])
def test_a_margin_that_folds_the_crown_is_refused(step, is_folded):
    drawn = found().restoration.custom.margin[::6].copy()
    drawn[:2] += step * found().pose.axis
    abutment = custom(margin=drawn)
    assert cuts_itself(exported(abutment.crown.mesh)) == is_folded
    assert ("crown shape" in [check.name for check in abutment.failures]) == is_folded


def test_a_margin_that_is_too_deep_for_cement_is_refused_with_its_side():
    cemented = design(sample(), antagonist=SAMPLE_ANTAGONIST, retention="cement")
    restoration = cemented.edited(CustomSettings({"buccal": 2.6})).restoration
    assert restoration.custom is None
    with pytest.raises(DentalScanError, match=r"the buccal margin lies 2\.\d mm under the mucosa, more than 2 mm"):
        restoration.mesh("abutment")


def test_too_little_space_is_refused_and_the_crown_is_still_given():
    pose = found().pose
    position = {"platform": pose.platform + 2.8 * pose.axis, "axis": pose.axis}
    high = design(sample(), antagonist=SAMPLE_ANTAGONIST, rules=Rules(post_least=5.5), **position)
    assert "short of its thickness" in high.restoration.problem
    one_solid(high.restoration.mesh("crown"))


@pytest.mark.parametrize(
    "settings",
    [
        {"profile": "wavy"},
        {"taper": 40},
        {"depths": {"left": 1}},
        {"depths": {"buccal": np.nan}},
        {"margin": [[0, 0, 0]]},
    ],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(DentalScanError):
        CustomSettings(**settings)


def test_a_healing_abutment_has_the_profile_and_stands_above_the_rim():
    restoration = found().restoration
    solid, frame = one_solid(restoration.mesh("healing")), restoration.custom.frame
    assert 0.2 <= frame.local(solid.vertices)[:, 2].max() - found().measurements.highest_tissue <= 1.01
    assert np.abs(signed_distances(solid, frame.to_scan(restoration.custom.emergence[1:].reshape(-1, 3)))).max() < 0.01


@needs_data
def test_simulated_sites_get_sound_solids_or_a_reason():
    sites = list(itertools.islice(simulated_sites(find_jaws(DATA / "3d-iosseg" / "train")[::9], 0.02, 0), 12))
    designs = [design_for(site) for site in sites]
    assert [faults_of(each, site) for each, site in zip(designs, sites, strict=True)] == [[]] * len(sites)
    roomy = [each for each, site in zip(designs, sites, strict=True) if has_room(site, each)]
    assert roomy
    assert [each.restoration.problem for each in roomy] == [None] * len(roomy)


@needs_data
def test_the_real_case_gets_a_sound_abutment():
    restoration = design(case(), tooth=46, probe="lingual:3", antagonist=CASE / "upper.ply").restoration
    assert distance(one_solid(restoration.mesh("abutment")), case().mesh.submesh(case().labels != 0)) > 0.3
    one_solid(restoration.mesh("healing"))
