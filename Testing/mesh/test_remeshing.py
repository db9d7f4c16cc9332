import numpy as np
import pytest

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.remeshing import make_manifold, patch_layout, remesh
from dentalscan.mesh.topology import edges
from Testing.mesh.sheets import sheet
from Training.simulation.hardware import revolve


@pytest.mark.parametrize("patches", [95, 96, 500])
def test_every_base_face_becomes_a_patch_of_64_faces_and_45_vertices(patches):
    faces = remesh(sheet(60), patches).faces.reshape(-1, 64 * 3)
    assert len(faces) == patches
    first_use = np.unique(patch_layout().faces, return_index=True)[1]
    assert len(first_use) == 45
    assert (faces[:, first_use][:, patch_layout().faces.ravel()] == faces).all()


def test_new_vertices_lie_on_the_scan_and_not_on_the_flat_base():
    x, y, z = remesh(sheet(100), 24).vertices.T
    assert np.abs(z - 4 * np.sin(x / 3) - y / 7).max() < 0.03


def test_the_two_sides_of_a_thin_ridge_are_not_confused():
    blade = revolve(np.array([(0, 0), (10, 0), (10, 0.4), (0, 0.4)]), 0.3)
    result = remesh(blade, 60)
    flat = np.abs(result.face_normals[:, 2]) > 0.9
    right_side = (result.face_normals[:, 2] > 0) == (result.centroids[:, 2] > 0.2)
    assert np.average(right_side[flat], weights=result.areas[flat]) > 0.99


def test_a_mesh_with_fewer_faces_than_the_base_keeps_its_area():
    square = Mesh(np.array([(0, 0, 0), (9, 0, 0), (9, 9, 0), (0, 9, 0)], float), np.array([(0, 1, 2), (0, 2, 3)]))
    result = remesh(square, 96)
    assert len(result.faces) == 96 * 64
    assert result.areas.sum() == pytest.approx(81, rel=0.03)


def test_a_fin_on_an_edge_is_removed():
    mesh = sheet()
    a, b = edges(mesh.faces)[0][edges(mesh.faces)[1] == 2][0]
    tip = mesh.vertices[a] + [0, 0, 0.2]
    clean = make_manifold(Mesh(np.vstack([mesh.vertices, tip]), np.vstack([mesh.faces, [a, b, len(mesh.vertices)]])))
    assert edges(clean.faces)[1].max() == 2
    assert clean.areas.sum() == pytest.approx(mesh.areas.sum())
