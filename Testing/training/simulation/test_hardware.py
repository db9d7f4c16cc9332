from dataclasses import replace

import numpy as np
import pytest

from dentalscan.mesh.topology import border_sides
from Testing.training.simulation.geometry import distances
from Training.simulation.hardware import HEAD_LENGTH, healing_abutment, scan_body
from Training.simulation.isosurface import scanned


def body(seed):
    return replace(scan_body(2.0, 3.0, 4.0, np.random.default_rng(seed)), turn=0.0)


@pytest.mark.parametrize("seed", range(6))
def test_the_makers_mesh_and_the_scanned_solid_are_the_same_part(seed):
    for part in (body(seed), healing_abutment(2.0, 3.0, (2.0, 3.5), np.random.default_rng(seed))):
        drawn = part.mesh(0.15)
        seen = scanned(part.field, 3.6, (-1, part.height + 1), 0.2, np.random.default_rng(0))
        above_platform = drawn.vertices[drawn.vertices[:, 2] > 0]
        errors = distances(drawn, seen.vertices[::5])
        assert np.abs(part.field(above_platform)).max() < 0.02
        assert np.median(errors) < 0.005 and errors.max() < 0.12
        assert not len(border_sides(seen.faces)) and seen.bulge(slice(None)) > 0


def test_a_library_file_may_hold_only_the_head_closed_or_open():
    part = body(0)
    whole, head, open_head = (part.library(form) for form in ("whole", "head", "open_head"))
    assert [bool(len(border_sides(each.faces))) for each in (whole, head, open_head)] == [False, False, True]
    assert whole.vertices[:, 2].min() == 0
    for each in (head, open_head):
        heights = each.vertices[:, 2]
        assert (heights.min(), heights.max()) == pytest.approx((part.height - HEAD_LENGTH, part.height), abs=0.02)
