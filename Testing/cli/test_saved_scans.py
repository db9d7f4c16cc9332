"""However a clinic saved a scan, it gets the same labels."""

from dataclasses import replace

import numpy as np
import pytest

import dentalscan
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.resources import SAMPLE_SCAN
from Testing import saved_files as saved


@pytest.fixture(scope="module")
def clean():
    return dentalscan.segment(SAMPLE_SCAN)


def inverted(mesh):
    return replace(mesh, faces=mesh.faces[:, ::-1])


def untidy(mesh):
    """With repeated faces, collapsed ones and a loose fragment after its own."""
    faces = np.concatenate([mesh.faces, mesh.faces[::50], mesh.faces[::70, [0, 0, 1]]])
    fragment = Mesh(mesh.vertices.max(axis=0) + 5 + np.eye(3), np.array([[0, 1, 2]]))
    return concatenate([replace(mesh, faces=faces), fragment])


FILES = {
    "solid-header.stl": saved.WAYS["solid-header.stl"],
    "groups.obj": saved.WAYS["groups.obj"],
    "inverted.stl": lambda mesh: saved.binary_stl(inverted(mesh)),
    "untidy.stl": lambda mesh: saved.binary_stl(untidy(mesh)),
}


@pytest.mark.parametrize("name", FILES)
def test_the_labels_are_those_of_the_clean_file(tmp_path, clean, name):
    (tmp_path / name).write_bytes(FILES[name](clean.mesh))
    found = dentalscan.segment(tmp_path / name)
    assert (found.jaw, found.missing) == (clean.jaw, clean.missing)
    np.testing.assert_array_equal(found.labels[: len(clean.labels)], clean.labels)
