from itertools import islice

import numpy as np

from dentalscan import segment
from dentalscan.resources import SAMPLE_ANTAGONIST
from Testing.data import DATA, needs_data
from Training.abutment.measurement_accuracy import design_for, errors_of, faults_of, main, simulated_sites
from Training.segmentation.data.datasets import find_jaws
from Training.simulation.sites import simulate_site


@needs_data
def test_simulated_sites_of_every_kind_are_measured_within_the_limits():
    sites = list(islice(simulated_sites(find_jaws(DATA / "3d-iosseg" / "train"), 0.01, 0, plain=True, spacing=0.12), 8))
    assert len({site.kind for site in sites}) == 4
    for site in sites:
        design = design_for(site)
        errors = errors_of(design, site)
        assert {name: error for name, error in errors.items() if error > (1 if "axis" in name else 0.1)} == {}
        assert faults_of(design, site) == []


@needs_data
def test_the_command_prints_a_table(capsys):
    main([str(DATA / "3d-iosseg" / "train"), "--sites", "1"])
    assert "| Lowest rim (mm) | 0.2 | 1 | 1 |" in capsys.readouterr().out


def test_the_rim_does_not_climb_a_neighbour_from_a_blunt_lip():
    options = {"plain": True, "depth": 3, "healing": "resorbed"}
    site = simulate_site(segment(SAMPLE_ANTAGONIST), 24, "open", np.random.default_rng(0), **options)
    design = design_for(site, platform=site.truth.platform, axis=site.truth.axis)
    assert abs(design.measurements.highest_tissue - site.truth.rim_heights.max()) < 0.6
