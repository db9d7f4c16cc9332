import subprocess
import sys
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.site.gap import site_at
from dentalscan.abutment.ssa3d.inference import predict
from dentalscan.abutment.ssa3d.prediction import SHIPPED_WEIGHTS
from dentalscan.errors import DentalScanError
from dentalscan.mesh.topology import subdivide
from dentalscan.weights import load_weights, save_weights
from Testing.data import DATA, needs_data
from Testing.mesh.sheets import painted
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.sites import simulate_site

JAW = painted(without=[36])
SITE = site_at(JAW, 36)


@pytest.fixture(scope="module")
def sites():
    """Sites on a validation jaw."""
    jaw, rng = load_jaw(DATA / "3d-iosseg" / "train" / "020_L.ply"), np.random.default_rng(0)
    counts = {"open": 6, "closed": 2}
    return {
        kind: [simulate_site(jaw, 36, kind, rng, spacing=0.4, floor="connection") for _ in range(n)]
        for kind, n in counts.items()
    }


def cuff(scan):
    return predict(scan, site_at(scan, 36), "OSSTEM", "R").transgingival


def test_importing_the_prediction_loads_no_torch():
    code = "import sys, dentalscan.abutment.ssa3d.prediction; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_shipped_weights_are_small_know_the_catalogue_and_say_that_they_are_simulated():
    assert SHIPPED_WEIGHTS.stat().st_size < 15e6
    for system, names in load_catalogue().series.items():
        for series in names:
            *estimates, simulated, _ = asdict(predict(JAW, SITE, system, series)).values()
            assert simulated is True
            assert all(0 <= each["interval"][0] <= each["mm"] < each["interval"][1] for each in estimates)


def test_spelling_makes_no_difference_and_the_series_does():
    regular = predict(JAW, SITE, "OSSTEM", "R")
    assert predict(JAW, SITE, " osstem", "Regular") == regular
    assert predict(JAW, SITE, "GENERIC", "W").diameter.mm > predict(JAW, SITE, "GENERIC", "N").diameter.mm + 0.5


def test_a_system_that_the_weights_never_saw_gets_no_prediction():
    assert predict(JAW, SITE, "DENTIUM", "R") is None


def test_missing_or_mismatched_weights_are_named(tmp_path):
    with pytest.raises(DentalScanError, match=r"lost\.safetensors: no such"):
        predict(JAW, SITE, "OSSTEM", "R", tmp_path / "lost.safetensors")
    _, config = load_weights(SHIPPED_WEIGHTS, "abutment")
    save_weights(tmp_path / "odd.safetensors", "abutment", {"prompts": torch.zeros(2, 512)}, config)
    with pytest.raises(DentalScanError, match=r"odd\.safetensors: damaged"):
        predict(JAW, SITE, "OSSTEM", "R", tmp_path / "odd.safetensors")


@needs_data
def test_the_cuff_follows_the_depth_of_an_open_profile(sites):
    errors = [cuff(site.segmentation).mm - (min(site.truth.tissue_heights.values()) - 0.75) for site in sites["open"]]
    assert np.abs(errors).mean() < 0.55


@needs_data
def test_the_interval_is_wide_where_the_gum_hides_the_implant(sites):
    widths = {kind: np.mean([np.ptp(cuff(site.segmentation).interval) for site in sites[kind]]) for kind in sites}
    assert widths["closed"] > max(3, 1.5 * widths["open"])


@needs_data
def test_a_denser_scan_of_the_same_site_gives_much_the_same_cuff(sites):
    scan = sites["open"][0].segmentation
    dense = replace(scan, mesh=subdivide(scan.mesh), labels=np.repeat(scan.labels, 4))
    assert cuff(dense).mm == pytest.approx(cuff(scan).mm, abs=0.6)
