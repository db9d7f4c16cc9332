import numpy as np
import pytest

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.site.gap import site_at
from Testing.data import DATA, needs_data
from Training.abutment.data.labels import choose_sizes
from Training.abutment.data.simulated import SimulatedJaw
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.healing import membrane
from Training.simulation.implant.placement import Request, place_implants

pytestmark = needs_data
SCAN = DATA / "3d-iosseg" / "train" / "020_L.ply"


def test_labels_are_real_parts_and_the_gap_comes_from_the_teeth_alone():
    cases = list(SimulatedJaw(SCAN, 30).cases())
    assert {label.kind for _, _, label in cases} == {"open", "filled", "healing_abutment", "scan_body", "closed"}
    for scan, site, label in cases:
        parts = load_catalogue().select(*label.implant.split())
        assert label.sizes in [[part.transgingival, part.diameter, part.height] for part in parts]
        np.testing.assert_allclose(site.centre, site_at(scan, label.tooth).centre, atol=0.05)


@pytest.mark.parametrize("depth", [1.75, 3.75])
def test_the_chosen_cuff_follows_the_lowest_rim_even_between_the_four_sides(depth):
    jaw, rng = load_jaw(SCAN), np.random.default_rng(0)
    healed, parts = membrane(jaw, 36, rng), load_catalogue().select("OSSTEM", "R")
    forced = {36: {"depth": depth, "recession": 2.0, "recession_bearing": 45.0}}
    placement = place_implants(jaw, healed, forced, Request("open", 4.0, 0.4, plain=True), rng)[1][36]
    assert min(placement.tissue_heights.values()) > depth + 0.6
    assert np.median([choose_sizes(placement, parts, rng)[0] for _ in range(9)]) == depth - 0.75
