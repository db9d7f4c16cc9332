import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from vtkmodules.vtkFiltersCore import vtkStripper

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import SUFFIXES, read_mesh, read_mesh_file
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.polydata import from_polydata, to_polydata
from Testing.data import ROOT
from Testing.mesh.sheets import corners, sheet


@pytest.mark.parametrize("space", [None, "RAS", "LPS"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_triangles_and_the_space_tag_survive(tmp_path, suffix, space):
    write_mesh(tmp_path / f"scan{suffix}", sheet(space=space))
    mesh = read_mesh(tmp_path / f"scan{suffix}")
    np.testing.assert_array_equal(corners(mesh).astype(np.float32), corners(sheet()))
    assert mesh.space == space
    assert [path.name for path in tmp_path.iterdir()] == [f"scan{suffix}"]


@pytest.mark.parametrize("suffix", [".ply", ".vtk", ".vtp"])
def test_arrays_and_double_precision_survive(tmp_path, suffix):
    mesh = replace(sheet(), vertices=sheet().vertices + np.pi)
    on_points = {"b": np.arange(144, dtype=np.int32), "a": np.arange(144, dtype=np.uint8)}
    write_mesh(tmp_path / f"scan{suffix}", mesh, on_points, {"c": np.linspace(0, 1, 242)})
    file = read_mesh_file(tmp_path / f"scan{suffix}")
    np.testing.assert_array_equal(file.mesh.vertices, mesh.vertices)
    np.testing.assert_equal(dict(file.point_arrays), on_points)
    np.testing.assert_array_equal(file.cell_arrays["c"], np.linspace(0, 1, 242))
    assert list(file.point_arrays) == ["b", "a"]


def test_every_format_is_read_and_written_without_the_packages_that_a_fresh_slicer_lacks(tmp_path):
    script = """
import sys
sys.modules.update(dict.fromkeys(["trimesh", "torch", "safetensors", "manifold3d", "psutil", "threadpoolctl"]))
from dentalscan.mesh.io.reading import SUFFIXES, read_mesh
from dentalscan.mesh.io.writing import write_mesh
mesh = read_mesh(sys.argv[1])
for suffix in SUFFIXES:
    write_mesh(sys.argv[1] + suffix, mesh)
    print(len(read_mesh(sys.argv[1] + suffix).faces))
"""
    write_mesh(tmp_path / "scan.ply", sheet())
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "scan.ply"], cwd=ROOT, text=True)
    assert printed.split() == ["242"] * len(SUFFIXES)


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(DentalScanError, match="must end in"):
        write_mesh(tmp_path / "scan.glb", sheet())


def test_triangle_strips_come_back_as_the_same_surface_facing_the_same_way():
    stripper = vtkStripper()
    stripper.SetInputData(to_polydata(sheet()))
    stripper.Update()
    mesh = from_polydata(stripper.GetOutput())
    assert stripper.GetOutput().GetNumberOfStrips() > 0 and len(mesh.faces) == 242
    np.testing.assert_allclose(mesh.area_vectors.sum(axis=0), sheet().area_vectors.sum(axis=0), atol=1e-9)
