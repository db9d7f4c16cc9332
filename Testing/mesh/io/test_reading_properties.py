import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh_file
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import Mesh
from Testing import saved_files as saved
from Testing.mesh.sheets import corners, sheet
from Testing.properties import damaged, seeded

SHEET = sheet(3)
FILES = {name: save(SHEET) for name, save in saved.WAYS.items() if not name.lower().endswith(".vtk")}
WORDS = [b"\n", b"\r", b" ", b"/", b"#", b"-1", b"0", b"99999999999999999999", b"1e999", b"nan", b"\xff\xff\xff\x7f"]
WORDS += [b"\nelement face 1\n", b"\nproperty list float int x\n", b"\nformat ascii\n", b"list", b"\nf ", b"\nv "]
ENCODINGS = st.sampled_from(["ascii", "binary_little_endian", "binary_big_endian"])
POLYGONS = st.lists(st.lists(st.integers(0, 8), min_size=3, max_size=6), min_size=1, max_size=8)


@st.composite
def meshes(draw):
    coordinate = st.floats(-1000, 1000, width=32)
    vertices = draw(st.lists(st.tuples(coordinate, coordinate, coordinate), min_size=3, max_size=5))
    corner = st.integers(0, len(vertices) - 1)
    faces = draw(st.lists(st.tuples(corner, corner, corner), min_size=1, max_size=4))
    return Mesh(np.array(vertices), np.array(faces), draw(st.sampled_from([None, "LPS", "RAS"])))


def read(folder, name, data):
    (folder / name).write_bytes(data)
    return read_mesh_file(folder / name)


def fans(polygons):
    return [[first, *pair] for first, *rest in polygons for pair in np.transpose([rest[:-1], rest[1:]]).tolist()]


@seeded()
@given(meshes(), st.sampled_from([".stl", ".ply", ".obj"]))
def test_what_is_written_is_read_back_and_trimesh_reads_the_same(tmp_path, mesh, suffix):
    path = tmp_path / f"mesh{suffix}"
    write_mesh(path, mesh)
    again = read_mesh_file(path).mesh
    np.testing.assert_array_equal(corners(again).astype(np.float32), corners(mesh))
    assert again.space == mesh.space
    np.testing.assert_array_equal(trimesh.load(path, process=False).triangles, corners(again))


@seeded()
@given(POLYGONS, ENCODINGS, st.booleans())
def test_any_polygons_in_a_ply_become_fans_that_keep_their_colour(tmp_path, polygons, encoding, texture):
    file = read(tmp_path, "mesh.ply", saved.ply(SHEET, encoding, texture, polygons))
    assert file.mesh.faces.tolist() == fans(polygons)
    assert file.cell_arrays["green"].tolist() == [index for index, each in enumerate(polygons) for _ in each[2:]]


@seeded()
@given(st.lists(POLYGONS, min_size=1, max_size=3), st.sampled_from(["%d", "%d/1", "%d//1", "%d/1/1"]), st.booleans())
def test_the_objects_of_an_obj_keep_their_own_vertices_and_their_order(tmp_path, objects, corner, is_relative):
    data, expected, count = b"", [], len(SHEET.vertices)
    for index, polygons in enumerate(objects):
        data += saved.obj(SHEET, faces=SHEET.faces[:0], before=b"o part\n", between=b"usemtl %d\n" % (index % 2))
        first = -count if is_relative else index * count + 1
        data += "".join(f"f {' '.join(corner % (first + i) for i in each)}\n" for each in polygons).encode()
        expected += (np.array(fans(polygons)) + index * count).tolist()
    assert read(tmp_path, "mesh.obj", data).mesh.faces.tolist() == expected


@seeded(200)
@given(st.sampled_from([name for name in FILES if not name.lower().endswith(".obj")]), st.data())
def test_a_cut_stl_or_ply_is_refused_unless_all_its_triangles_are_there(tmp_path, name, data):
    whole = FILES[name]
    lost = data.draw(st.integers(1, len(whole)))
    if name == "no-count.stl" and lost % 50 == 0:
        return  # Without a count, that is a valid, smaller file.
    try:
        mesh = read(tmp_path, name, whole[:-lost]).mesh
    except DentalScanError:
        return
    np.testing.assert_array_equal(corners(mesh), corners(SHEET))


@pytest.mark.filterwarnings("error")
@seeded(400)
@given(st.sampled_from(list(FILES)), st.sampled_from([300, None]), st.data())
def test_a_damaged_header_or_body_gives_a_usable_mesh_or_one_line_that_names_the_file(tmp_path, name, within, data):
    try:
        mesh = read(tmp_path, name, data.draw(damaged(FILES[name], WORDS, within))).mesh
    except DentalScanError as error:
        assert str(error).startswith(str(tmp_path / name)) and "\n" not in str(error)
    else:
        assert mesh.faces.min() >= 0 and np.isfinite(corners(mesh)).all()
