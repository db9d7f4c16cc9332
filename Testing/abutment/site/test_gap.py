import pytest

from dentalscan.abutment.site.gap import find_gaps
from dentalscan.errors import DentalScanError
from Testing.abutment.sites import GAP, design, jaw


def find_site(scan, tooth=None):
    return design(scan, tooth=tooth).case.site


def test_the_only_gap_is_proposed_with_its_neighbours_and_width():
    site = find_site(jaw())
    assert (site.tooth, site.neighbours) == (36, (35, 37))
    assert site.gap_width == pytest.approx(GAP, abs=1e-6)


def test_several_gaps_are_listed():
    with pytest.raises(DentalScanError, match=r"gaps at 35, 36.*name the tooth"):
        find_site(jaw(teeth={34: 18.5, 37: -9.5}))


def test_a_missing_third_molar_is_not_proposed_but_can_be_chosen():
    scan = jaw(teeth={35: 18.5, 36: 9.5, 37: 0})
    assert find_gaps(scan) == []
    assert find_site(scan, 38).neighbours == (37, None)


@pytest.mark.parametrize(
    ("tooth", "cause"),
    [(35, "still holds a tooth; the scan has a gap at 36"), (26, "upper jaw"), (46, "does not reach"), (39, "FDI")],
)
def test_a_site_that_cannot_hold_the_implant_is_refused(tooth, cause):
    with pytest.raises(DentalScanError, match=cause):
        find_site(jaw(), tooth)


def test_a_space_that_has_closed_is_no_gap():
    scan = jaw(teeth={34: 14, 35: 5, 37: -5})
    assert 36 in scan.missing
    assert 36 not in [site.tooth for site in find_gaps(scan)]
    with pytest.raises(DentalScanError, match=r"closed to 1\.0 mm"):
        find_site(scan, 36)


def test_a_typed_platform_names_its_own_gap():
    assert design(jaw(teeth={34: 18.5, 37: -9.5}), tooth=None, platform=(0, 9, 0), axis=(0, 0, 1)).tooth == 35


def test_a_jaw_that_contradicts_the_scans_labels_is_refused():
    assert design(jaw="lower").tooth == 36
    with pytest.raises(DentalScanError, match="upper"):
        design(jaw="upper")
