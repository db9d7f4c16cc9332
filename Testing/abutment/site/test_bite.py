from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.resources import SAMPLE_ANTAGONIST
from Testing.abutment import real
from Testing.abutment.sites import ENTERED, antagonist, design, jaw
from Testing.data import DATA, needs_data


@pytest.mark.parametrize(
    ("opposing", "cause"),
    [
        (antagonist(8.4, half_width=20), "more than 2 mm into"),
        (antagonist(16.5, half_width=20), "more than 5 mm from"),
        (antagonist(-9, half_width=20), "more than 2 mm into"),
        (antagonist(300), "more than 5 mm from"),
        (jaw().mesh, "a bite scan or the same jaw"),
    ],
)
def test_a_patch_that_is_not_in_bite_is_refused(opposing, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(antagonist=opposing, **ENTERED)


@pytest.mark.parametrize(("height", "doubted"), [(9.3, False), (11, False), (15.7, True)])
def test_a_patch_within_the_limits_is_accepted_and_doubted_if_it_touches_nothing(height, doubted):
    found = design(antagonist=antagonist(height, half_width=20), **ENTERED)
    assert found.measurements.restorative_space == pytest.approx(height)
    assert any("does not touch" in warning for warning in found.warnings) == doubted


@pytest.mark.parametrize("lift", [1, 2, 6])
def test_the_samples_upper_jaw_is_refused_once_it_is_lifted(lift):
    scan, upper = real.sample(), read_mesh(SAMPLE_ANTAGONIST)
    with pytest.raises(DentalScanError, match="is not in bite"):
        design(scan, antagonist=replace(upper, vertices=upper.vertices + lift * scan.pose[2, :3]))


@needs_data
@pytest.mark.parametrize("lift", [-2, 1])
def test_a_real_bite_is_accepted_only_as_it_was_scanned(lift):
    scan, upper = real.case(), read_mesh(real.CASE / "upper.ply")
    assert not any("touch" in warning for warning in design(scan, tooth=46, antagonist=upper).warnings)
    with pytest.raises(DentalScanError, match="is not in bite"):
        design(scan, tooth=46, antagonist=replace(upper, vertices=upper.vertices + lift * scan.pose[2, :3]))


@needs_data
def test_another_patients_upper_jaw_is_refused():
    with pytest.raises(DentalScanError, match="not in bite"):
        design(real.case(), tooth=46, antagonist=DATA / "raw" / "bite-upper-cast.ply")


@needs_data
def test_a_bite_scan_is_refused_as_the_antagonist():
    position = {"platform": (-21.9, 10.08, -11.44), "axis": np.array([-0.03, -0.2, 0.98])}
    with pytest.raises(DentalScanError, match=r"bite\.ply holds a part of the scan's own jaw"):
        design(real.case(), tooth=46, antagonist=real.CASE / "bite.ply", **position)
    found = design(real.case(), tooth=46, antagonist=real.CASE / "upper.ply", **position)
    assert found.measurements.restorative_space == pytest.approx(12.5, abs=0.3)
    assert found.diameter.mm >= 4 and found.diameter.source == "predicted"
