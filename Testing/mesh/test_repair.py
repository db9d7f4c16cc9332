import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.mesh.repair import repair, weld
from Testing.shapes import ball


def test_welding_a_triangle_soup_keeps_every_face_where_it_was():
    mesh = ball()
    welded = weld(Mesh(mesh.vertices[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3)))
    assert len(welded.vertices) == len(mesh.vertices)
    assert np.array_equal(welded.vertices[welded.faces], mesh.vertices[mesh.faces])


def test_corners_rounded_differently_in_each_triangle_are_joined():
    mesh = ball()
    corners = mesh.vertices[mesh.faces].reshape(-1, 3) + np.random.default_rng(0).uniform(
        -1e-4, 1e-4, (mesh.faces.size, 3)
    )
    clean, index = repair(Mesh(corners, np.arange(mesh.faces.size).reshape(-1, 3)))
    assert len(clean.vertices) == len(mesh.vertices) and np.array_equal(index, np.arange(len(mesh.faces)))


def test_repeated_and_collapsed_faces_point_to_their_neighbours_and_loose_crumbs_to_nothing():
    mesh, crumb = ball(), ball(0.5, 0.3)
    faulty = Mesh(mesh.vertices, np.vstack([mesh.faces, mesh.faces[7, ::-1], mesh.faces[9, [0, 0, 1]]]))
    clean, index = repair(concatenate([faulty, Mesh(crumb.vertices + 30, crumb.faces)]))
    count = len(mesh.faces)
    assert np.array_equal(clean.vertices[clean.faces], mesh.vertices[mesh.faces])
    assert index[count] == 7 and np.linalg.norm(mesh.centroids[index[count + 1]] - mesh.centroids[9]) < 1
    assert (index[count + 2 :] == -1).all()


def test_a_minority_of_faces_wound_the_other_way_is_turned_back():
    mesh = ball()
    turned = np.random.default_rng(0).random((len(mesh.faces), 1)) < 0.3
    clean, _ = repair(Mesh(mesh.vertices, np.where(turned, mesh.faces[:, ::-1], mesh.faces)))
    assert np.allclose(clean.face_normals, mesh.face_normals)


def test_a_mesh_without_area_is_refused():
    with pytest.raises(DentalScanError, match="degenerate"):
        repair(Mesh(np.outer(np.arange(3.0), [30, 0, 0]), np.array([[0, 1, 2]])))
