import json

import numpy as np
import pytest
from vtkmodules.vtkIOLegacy import vtkPolyDataReader

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.polydata import arrays_of, from_polydata
from dentalscan.segmentation.exports import export
from Testing.mesh.sheets import corners, painted
from Training.segmentation.data.datasets import find_jaws, load_jaw

JAW = painted(without=[36])


def test_each_tooth_gets_an_stl_of_its_own_triangles(tmp_path):
    paths = export(JAW, tmp_path, "case", ["stl"])
    assert len(paths) == 14 and tmp_path / "case-teeth" / "case-gingiva.stl" in paths
    tooth = read_mesh(tmp_path / "case-teeth" / "case-46.stl", "mm")
    np.testing.assert_allclose(corners(tooth), corners(JAW.mesh)[JAW.labels == 46], atol=1e-5)


def test_training_reads_the_teeth3ds_export_back(tmp_path):
    obj, record = export(JAW, tmp_path, "026_L", ["teeth3ds"])
    assert obj == tmp_path / "teeth3ds" / "lower" / "026" / "026_lower.obj"
    values = json.loads(record.read_text())
    assert len(set(zip(values["labels"], values["instances"], strict=True))) == len(set(values["instances"])) == 14
    (found,) = find_jaws(tmp_path)
    again = load_jaw(found)
    assert again.jaw == "lower" and [tooth.number for tooth in again.teeth] == [tooth.number for tooth in JAW.teeth]
    assert np.mean(again.labels == JAW.labels) > 0.98


def test_the_vtk_export_is_what_other_extensions_read(tmp_path):
    (path,) = export(JAW, tmp_path, "026_L", "vtk")
    assert path.name == "026_Lower.vtk" and path.read_bytes().startswith(b"# vtk DataFile Version 4.2")
    reader = vtkPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    arrays = arrays_of(reader.GetOutput().GetPointData())
    assert list(arrays) == ["PredictedID", "Universal_ID"]
    np.testing.assert_array_equal(*arrays.values())
    assert set(arrays["Universal_ID"]) == {*range(18, 32), 33} - {19}
    np.testing.assert_array_equal(corners(from_polydata(reader.GetOutput())), corners(JAW.mesh))


def test_an_unknown_export_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(DentalScanError, match="'glb' is not an export"):
        export(JAW, tmp_path, "case", ["stl", "glb"])
    assert not list(tmp_path.iterdir())


def test_exporting_again_leaves_no_stl_under_a_number_that_is_gone(tmp_path):
    export(painted(), tmp_path, "case", ["stl"])
    assert set(export(JAW, tmp_path, "case", ["stl"])) == set((tmp_path / "case-teeth").iterdir())
