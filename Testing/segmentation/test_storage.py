import json
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh, read_mesh_file
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.label_arrays import point_labels
from dentalscan.segmentation.storage import load_segmentation, save_segmentation
from Testing.mesh.sheets import corners, painted
from Testing.saved_files import binary_stl


def test_the_two_files_hold_what_is_documented(tmp_path):
    jaw = painted(without=[36], space="RAS")
    vtp, record = save_segmentation(jaw, tmp_path, "case.1")
    assert (vtp.name, record.name) == ("case.1.vtp", "case.1.json")
    file, values = read_mesh_file(vtp), json.loads(record.read_text())
    np.testing.assert_array_equal(file.mesh.vertices, jaw.mesh.vertices)
    np.testing.assert_array_equal(file.mesh.faces, jaw.mesh.faces)
    np.testing.assert_array_equal(file.cell_arrays["FDI"], jaw.labels)
    assert (file.mesh.space, list(file.point_arrays)) == ("RAS", ["FDI", "Universal_ID"])
    assert {(0, 33), (46, 30), (31, 24)} <= set(zip(*file.point_arrays.values(), strict=True))
    assert (values["format"], values["jaw"], values["warnings"]) == (1, "lower", ["a warning"])
    assert 36 in values["missing"] and len(values["teeth"]) == 13
    assert list(values["teeth"][0]) == ["number", "confidence", "centroid", "size", "alternative"]


def test_a_saved_segmentation_is_read_back_with_entered_numbers_still_entered(tmp_path):
    jaw = replace(painted(), confidence={36: 0.75})
    again = load_segmentation(save_segmentation(jaw, tmp_path, "case.1")[1])
    np.testing.assert_array_equal(again.labels, jaw.labels)
    assert (again.teeth, again.missing, again.warnings) == (jaw.teeth, jaw.missing, jaw.warnings)


def test_an_stl_in_inches_is_written_welded_and_in_inches(tmp_path):
    jaw = painted()
    (tmp_path / "in.stl").write_bytes(binary_stl(replace(jaw.mesh, vertices=jaw.mesh.vertices / 25.4)))
    vtp, record = save_segmentation(replace(jaw, mesh=read_mesh(tmp_path / "in.stl", "in")), tmp_path, "out")
    written, tooth = read_mesh_file(vtp).mesh, json.loads(record.read_text())["teeth"][0]
    np.testing.assert_array_equal(corners(written), corners(read_mesh_file(tmp_path / "in.stl").mesh))
    assert len(written.vertices) == len(jaw.mesh.vertices)
    assert tooth["centroid"] == pytest.approx(np.array(jaw.teeth[0].centroid) / 25.4, abs=1e-4)
    assert tooth["size"] == pytest.approx(jaw.teeth[0].size, abs=0.01)
    assert load_segmentation(vtp).teeth[0].centroid == pytest.approx(jaw.teeth[0].centroid, abs=1e-4)


def test_a_vertex_takes_the_label_of_most_of_its_faces():
    fan = Mesh(np.zeros((6, 3)), np.array([[0, 1, 2], [0, 2, 3], [0, 3, 4]]))
    assert point_labels(fan, np.array([0, 0, 36])).tolist() == [0, 0, 0, 36, 36, 0]
    assert point_labels(fan, np.zeros(3, int)).tolist() == [0] * 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format": 1', '"format": 2', "format 2"), ('"pose"', '"x"', "damaged"), ("lower", "upper", "upper jaw")],
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, old, new, message):
    _, record = save_segmentation(painted(), tmp_path, "case")
    record.write_text(record.read_text().replace(old, new))
    with pytest.raises(DentalScanError, match=message):
        load_segmentation(record)
