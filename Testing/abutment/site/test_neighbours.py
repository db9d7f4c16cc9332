from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.corrections.redrawing import redraw
from Testing.abutment import sites
from Testing.abutment.sites import ENTERED, design, jaw

GAP = 8.0


def joined_jaw(shift=0.0, hardware=None):
    """Flat gum and two crowns in one surface. The labels' borders lie `shift` mm from the creases, towards the gap."""
    x, y = np.meshgrid(np.arange(-35, 36) / 5, np.arange(-65, 66) / 5, indexing="ij")
    inside = np.minimum(np.minimum(np.abs(y) - GAP / 2, 12 - np.abs(y)), 4 - np.abs(x))
    mesh = sites.sheet(np.stack([x, y, 3 + np.clip(2 * inside, 0, 5)], axis=-1))
    scan = jaw(mesh, hardware, teeth={34: 18.5})
    on_crown = inside.ravel()[mesh.faces].mean(1) > -shift
    scan.labels[: len(mesh.faces)] = on_crown * np.where(mesh.centroids[:, 1] > 0, 35, 37)
    return replace(scan, confidence={35: 0.99, 37: 0.99})


@pytest.mark.parametrize("shift", [-0.3, 0, 0.3, 0.7])
@pytest.mark.parametrize("winding", [1, -1])
def test_the_gap_runs_from_crease_to_crease_wherever_the_labels_end(shift, winding):
    scan = joined_jaw(shift)
    scan = replace(scan, mesh=Mesh(scan.mesh.vertices, scan.mesh.faces[:, ::winding]))
    assert design(scan, **ENTERED).measurements.mesiodistal_gap == pytest.approx(GAP, abs=0.05)


def test_a_label_that_has_run_across_the_gum_to_a_healing_abutment_does_not_narrow_the_gap():
    scan = joined_jaw(hardware=sites.healing_abutment())
    x, y, z = scan.mesh.centroids.T
    scan.labels[(np.abs(x) < 1.5) & (np.hypot(x, y) > 2.5) & (y > 0) & (y < GAP / 2) & (z < 3.01)] = 35
    assert design(scan, healing_abutment=(5, 6)).measurements.mesiodistal_gap == pytest.approx(GAP, abs=0.05)


@pytest.mark.parametrize(("number", "rounding"), [(35, 0), (36, 0), (37, 0), (37, 1e-5)])
def test_a_crumb_of_a_label_in_the_gap_changes_nothing(number, rounding):
    scan = jaw()
    corners = scan.mesh.vertices[scan.mesh.faces].reshape(-1, 3)
    scan = replace(scan, mesh=sites.noisy(Mesh(corners, np.arange(len(corners)).reshape(-1, 3)), rounding))
    crumb = np.linalg.norm(scan.mesh.centroids - [0, -1.5, 4], axis=1) < 0.6
    found = design(replace(scan, labels=np.where(crumb, number, scan.labels)), tooth=None, **ENTERED)
    assert found.measurements.mesiodistal_gap == pytest.approx(sites.GAP, abs=0.001)
    assert [ranked.part for ranked in found.parts] == [ranked.part for ranked in design(**ENTERED).parts]


def test_a_label_that_has_run_far_down_a_funnel_gives_no_low_tissue_height():
    scan = jaw(sites.gum(funnel=[(0, 0), (2, 0), (2.3, 0.8), (2.6, 1.6), (2.8, 2.4)]), teeth={34: 18.5, 35: 9.5})
    x, y, z = scan.mesh.centroids.T
    overrun = (scan.labels == 0) & (np.abs(x) < 2) & (y < 0) & (y > -9) & (z > 1.6)
    found = design(replace(scan, labels=np.where(overrun, 37, scan.labels)), **ENTERED)
    assert found.measurements.tissue_heights["distal"] is None
    assert found.measurements.tissue_height == pytest.approx(sites.gum_height(-3, 0), abs=0.05)
    assert any("not seen" in warning for warning in found.warnings)


def test_a_border_that_a_person_redrew_stands_while_the_networks_moves():
    corners = np.array([(-4, 3.6, 3), (4, 3.6, 3), (4, 12, 3), (-4, 12, 3), (-4, 3.6, 3)])
    curve = np.concatenate([np.linspace(a, b, 20, endpoint=False) for a, b in pairwise(corners)])
    drawn = redraw(joined_jaw(0.4), 35, curve)
    found = design(drawn, **ENTERED)
    assert np.array_equal(found.case.segmentation.labels == 35, drawn.labels == 35)
    assert found.measurements.mesiodistal_gap == pytest.approx(GAP - 0.4, abs=0.05)
