import numpy as np

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.site.gap import site_at
from Testing.data import DATA, needs_data
from Training.abutment.labels import choose_sizes
from Training.abutment.simulated import SimulatedJaw
from Training.segmentation.datasets import load_jaw
from Training.simulation.healing import membrane
from Training.simulation.placement import place_implant

pytestmark = needs_data
SCAN = DATA / "3d-iosseg" / "train" / "020_L.ply"


def test_labels_are_real_parts_and_the_gap_comes_from_the_teeth_alone():
    cases = list(SimulatedJaw(SCAN, 5).cases())
    assert {label.kind for _, _, label in cases} == {"open", "healing_abutment", "scan_body", "closed"}
    for scan, site, label in cases:
        parts = load_catalogue().select(*label.implant.split())
        assert label.sizes in [[part.transgingival, part.diameter, part.height] for part in parts]
        np.testing.assert_allclose(site.centre, site_at(scan, label.tooth).centre, atol=0.05)


def test_the_chosen_cuff_follows_the_lowest_gum():
    jaw, rng = load_jaw(SCAN), np.random.default_rng(0)
    healed, parts = membrane(jaw, 36, rng), load_catalogue().select("OSSTEM", "R")
    placements = [place_implant(jaw, healed, 36, "open", 4.0, 0.6, rng) for _ in range(8)]
    depths = [min(each.tissue_heights.values()) - choose_sizes(each, parts, rng)[0] for each in placements]
    assert np.abs(np.array(depths) - 0.75).max() < 1
