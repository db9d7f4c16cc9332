import json

import numpy as np
import pytest

from dentalscan.abutment.output import write_design
from dentalscan.abutment.restoration.custom.interface import load_interface
from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.mesh import Mesh
from Testing.abutment.real import CASE, IMPLANT, case, sample, with_meshes
from Testing.abutment.restoration.solids import one_solid
from Testing.abutment.sites import construction_info, design, motion, scan_body
from Testing.data import needs_data
from Training.crowns.soundness import signed_distances
from Training.simulation.hardware import revolve


def titanium_base(scale=1.0):
    """The seat of a base whose chimney has a flat towards +x."""
    mesh = revolve(np.array([(2.2, 0.8), (1.6, 0.8), (1.6, 4.5), (1.2, 4.5)]), 0.2)
    x, y, z = mesh.vertices.T
    return Mesh(scale * np.column_stack([np.where(z > 1.5, np.minimum(x, 1.3), x), y, z]), mesh.faces)


def implant(found, turn):
    frame, matrix = found.measurements.frame, np.eye(4)
    matrix[:3] = np.column_stack([np.cross(frame.axes[1], frame.up), *frame.axes[1:], frame.origin])
    return matrix @ motion((turn, 0, 0))


def assert_seated(restoration, interface, matrix, within):
    seat = interface.transformed(matrix).centroids
    assert np.abs(signed_distances(one_solid(restoration.mesh("abutment")), seat)).max() < within


@pytest.mark.parametrize("turn", [0, 130])
def test_the_abutment_sits_on_the_interface_as_a_laboratorys_file_turns_it(tmp_path, turn):
    matrix = implant(design(sample()), turn)
    found = design(sample(), implant_positions=construction_info(tmp_path, {36: matrix}), interface=titanium_base())
    assert_seated(found.restoration, titanium_base(), matrix, 0.01)
    assert (
        np.abs(
            signed_distances(
                one_solid(found.restoration.mesh("healing")), titanium_base().transformed(matrix).centroids
            )
        ).max()
        < 0.01
    )
    record = json.loads(write_design(found, tmp_path / "out", "lower")[0].read_text())
    assert record["custom"]["connection"] == "the interface"


def test_a_scan_bodys_flat_turns_the_interface():
    matrix = implant(design(sample()), 70)
    scan = with_meshes(sample(), scan_body().transformed(matrix))
    found = design(scan, scan_body=scan_body(), interface=titanium_base(), tissue_scan=sample().mesh)
    assert_seated(found.restoration, titanium_base(), matrix, 0.08)


@pytest.mark.parametrize("source", [{}, {"probe": "buccal:3"}, {"scan_body": scan_body(), "round": True}])
def test_an_interface_needs_the_implants_rotation(source):
    if source.pop("round", False):
        source["scan_body"] = revolve(np.array([(0, 0), (2.2, 0), (2.2, 11), (0, 11)]), 0.3)
    with pytest.raises(DentalScanError, match="rotation"):
        design(sample(), interface=titanium_base(), **source)


@pytest.mark.parametrize(("mesh", "reason"), [(titanium_base(10), "in millimetres"), (scan_body(), "open edges")])
def test_what_is_no_interface_is_refused(mesh, reason):
    with pytest.raises(DentalScanError, match=reason):
        load_interface(mesh)


@needs_data
def test_a_real_interface_on_the_real_case(tmp_path):
    path, options = IMPLANT / "libraries" / "interface.stl", {"tooth": 46, "antagonist": CASE / "upper.ply"}
    matrix = implant(design(case(), probe="lingual:3", **options), 40)
    found = design(case(), implant_positions=construction_info(tmp_path, {46: matrix}), interface=path, **options)
    assert_seated(found.restoration, read_mesh(path, "mm"), matrix, 0.01)
