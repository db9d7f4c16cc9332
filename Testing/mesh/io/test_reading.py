import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io import contents, text
from dentalscan.mesh.io.reading import SUFFIXES, read_mesh, read_mesh_file
from dentalscan.mesh.io.writing import write_mesh
from Testing import saved_files as saved
from Testing.data import DATA, needs_data
from Testing.mesh.sheets import corners, quads, sheet

SHEET = sheet()
NAN = replace(SHEET, vertices=np.where(np.arange(144)[:, None] == 7, np.nan, SHEET.vertices))
CLOUD = replace(SHEET, faces=SHEET.faces[:0])


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("block", [1 << 20, 211])
@pytest.mark.parametrize("name", saved.WAYS)
def test_every_way_of_saving_gives_the_same_triangles_in_the_same_order(save, name, block, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", block)
    mesh = read_mesh(save(name, saved.WAYS[name](SHEET)))
    np.testing.assert_array_equal(corners(mesh), corners(SHEET))
    assert (mesh.vertices.dtype, mesh.faces.dtype, mesh.space) == (np.float64, np.int64, None)


def test_an_obj_keeps_its_vertex_order_and_splits_quads(save):
    mesh = read_mesh(save("quads.obj", saved.obj(SHEET, "%d//1", faces=quads(12) + 1)))
    np.testing.assert_array_equal(mesh.vertices, SHEET.vertices)
    np.testing.assert_array_equal(mesh.faces, SHEET.faces)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("quad_first", [True, False])
def test_a_ply_of_mixed_polygons_gives_each_triangle_its_polygons_colour(save, encoding, quad_first):
    triangles, four = SHEET.faces.tolist(), quads(12).tolist()
    polygons = [four[0], *triangles[2:]] if quad_first else [*triangles[:2], *four[1:]]
    file = read_mesh_file(save("mixed.ply", saved.ply(SHEET, encoding, texture=True, polygons=polygons)))
    np.testing.assert_array_equal(file.mesh.faces, SHEET.faces)
    assert file.cell_arrays["green"][:4].tolist() == ([0, 0, 1, 2] if quad_first else [0, 1, 2, 2])
    assert set(file.point_arrays["red"]) == {200}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_and_non_ascii_paths_are_written_and_read(tmp_path, suffix):
    path = tmp_path.joinpath(*["Müller 患者 " + "x" * 80] * 4, f"Ünterkiefer 下颌{suffix}")
    write_mesh(path, SHEET)
    np.testing.assert_array_equal(corners(read_mesh(path)).astype(np.float32), corners(SHEET))


REFUSED = {
    "empty.stl": (b"", "empty"),
    "blank.obj": (b"\r\n", "empty"),
    "no-facets.stl": (saved.binary_stl(CLOUD), "empty"),
    "words.obj": (b"not a mesh\n", "empty"),
    "words.stl": (b"not a mesh\n", "shorter than an STL header"),
    "words.ply": (b"not a mesh\n", "no complete PLY header"),
    "words.vtk": (b"not a mesh\n", "no VTK header"),
    "promise.stl": (saved.binary_stl(SHEET, count=4_000_000_000), "promises 4,000,000,000 faces, but it holds 242"),
    "too-few.stl": (saved.binary_stl(SHEET, count=100), "promises 100 faces, but it holds 242"),
    "promise.ply": (saved.ply(SHEET).replace(b"face 242", b"face 300"), "promises 300 face"),
    "huge-promise.ply": (saved.ply(SHEET).replace(b"vertex 144", b"vertex 9999999999"), "promises 9,999,999,999"),
    "too-few.ply": (saved.ply(SHEET).replace(b"face 242", b"face 100"), "more than its header"),
    "blank-end.stl": (saved.binary_stl(SHEET)[:-5000] + bytes(5000), "end is blank"),
    "blank-end.obj": (saved.obj(SHEET) + bytes(100), "not lines of text"),
    "negative.ply": (saved.ply(SHEET).replace(b"vertex 144", b"vertex -1"), "header line"),
    "promise.vtk": (saved.ascii_vtk(SHEET).replace(b"POINTS 144", b"POINTS 2000000000"), "promises 2,000,000,000"),
    "nan.stl": (saved.binary_stl(NAN), "NaN"),
    "nan.ply": (saved.ply(NAN, "ascii"), "NaN"),
    "nan.obj": (saved.obj(NAN), "NaN"),
    "windows-nan.stl": (saved.ascii_stl(NAN).replace(b"nan", b"-1.#IND00"), "NaN"),
    "cloud.ply": (saved.ply(CLOUD), "point cloud"),
    "cloud.obj": (saved.obj(CLOUD), "point cloud"),
    "cloud.vtk": (saved.ascii_vtk(SHEET).split(b"POLYGONS")[0], "point cloud"),
    "beyond.obj": (saved.obj(SHEET) + b"f 1 2 145\n", "beyond the 144"),
    "from-zero.obj": (saved.obj(SHEET, faces=SHEET.faces), "counted from 1"),
    "word.obj": (b"v 1 two 3\n", "'two' is not a number"),
    "volume.vtk": (b"# vtk DataFile Version 3.0\nct\nASCII\nDATASET STRUCTURED_POINTS\n", "not a surface"),
    "3shape.dcm": (b'<HPS version="1.1"><Packed_geometry>', "closed or encrypted.*STL or PLY"),
    "renamed.stl": (b'<HPS version="1.1"><Packed_geometry>', "closed or encrypted.*STL or PLY"),
    "cerec.dxd": (b"PK\x03\x04....", "closed or encrypted.*STL or PLY"),
    "random.stl": (np.random.default_rng(0).bytes(9000), "encrypted.*STL or PLY"),
    "cbct.dcm": (bytes(128) + b"DICM", "DICOM"),
    "order.zip": (b"PK\x03\x04....", "archive"),
    "photo.jpg": (b"\xff\xd8\xff", "not an STL, PLY"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_in_one_line_that_names_it_and_the_cause(save, name, capfd):
    data, cause = REFUSED[name]
    path = save(name, data)
    with pytest.raises(DentalScanError) as refusal:
        read_mesh(path)
    place, _, message = str(refusal.value).partition(": ")
    assert place == str(path) and "\n" not in message
    refusal.match(f": .*{cause}")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", [*SUFFIXES, "ascii.stl", "windows.PLY", "ascii.vtk"])
def test_a_file_cut_short_anywhere_is_refused(tmp_path, save, name, capfd):
    if name in SUFFIXES:
        write_mesh(tmp_path / f"whole{name}", SHEET)
    whole = saved.WAYS[name](SHEET) if name in saved.WAYS else (tmp_path / f"whole{name}").read_bytes()
    for size in np.linspace(3, 0.9 * len(whole), 40).astype(int):
        if name == ".obj" and whole[:size].endswith(b"\n"):
            continue  # That is a valid, smaller OBJ.
        with pytest.raises(DentalScanError, match=r"truncated|empty|point cloud|not a surface"):
            read_mesh(save(f"cut{name}", whole[:size]))
    assert capfd.readouterr().err == ""


def test_a_damaged_cell_size_in_a_binary_vtk_file_is_refused_before_vtk_crashes_on_it(tmp_path, save):
    write_mesh(tmp_path / "whole.vtk", SHEET)
    data = (tmp_path / "whole.vtk").read_bytes().replace(b"968\n\0\0", b"968\n\x7f\0")
    with pytest.raises(DentalScanError, match="polygons are not as its header declares"):
        read_mesh(save("damaged.vtk", data))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(DentalScanError, match=r"gone\.stl: no such file"):
        read_mesh(tmp_path / "gone.stl")
    with pytest.raises(DentalScanError, match="is a folder"):
        read_mesh(tmp_path)


@pytest.mark.parametrize("name", ["big.stl", "big.ply"])
def test_more_than_ten_million_faces_are_refused_without_being_read(save, name):
    head = saved.binary_stl(CLOUD, count=10_000_001)
    path = save(name, head if name == "big.stl" else saved.ply(SHEET).replace(b"face 242", b"face 10000001"))
    os.truncate(path, 84 + 50 * 10_000_001)
    tracemalloc.start()
    with pytest.raises(DentalScanError, match="more than 10,000,000 faces"):
        read_mesh(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize("name", ["ascii.stl", "plain.obj", "ascii.vtk"])
def test_the_limit_holds_for_text_formats_too(save, name, monkeypatch):
    monkeypatch.setattr(contents, "MAX_FACES", 240)
    with pytest.raises(DentalScanError, match="more than 240 faces"):
        read_mesh(save(name, saved.WAYS[name](SHEET)))


@pytest.mark.parametrize(("units", "factor"), [("m", 1000), ("in", 25.4), ("cm", 10), ("um", 0.001)])
def test_another_unit_is_offered_then_read_as_millimetres_and_written_back_unchanged(tmp_path, save, units, factor):
    path = save("scan.stl", saved.binary_stl(replace(SHEET, vertices=SHEET.vertices / factor)))
    with pytest.raises(DentalScanError, match=f"give its unit as (\\w+ or )?{units}"):
        read_mesh(path)
    mesh = read_mesh(path, units)
    np.testing.assert_allclose(corners(mesh), corners(SHEET), atol=1e-5)
    write_mesh(tmp_path / "out.vtp", mesh)
    np.testing.assert_array_equal(
        corners(read_mesh_file(tmp_path / "out.vtp").mesh), corners(read_mesh_file(path).mesh)
    )


def test_a_wrong_unit_is_refused_and_stated_millimetres_may_be_small(save):
    with pytest.raises(DentalScanError, match=r"too large.*give its unit as mm"):
        read_mesh(save("jaw.stl", saved.binary_stl(SHEET)), "m")
    patch = replace(SHEET, vertices=SHEET.vertices / 8)
    assert len(read_mesh(save("patch.stl", saved.binary_stl(patch)), "mm").faces) == 242


@needs_data
def test_real_files_agree_with_vtk_and_keep_their_labels():
    from vtkmodules.vtkIOPLY import vtkPLYReader

    from dentalscan.mesh.polydata import from_polydata

    reader = vtkPLYReader()
    reader.SetFileName(str(DATA / "raw" / "sextant-104k.ply"))
    reader.Update()
    np.testing.assert_array_equal(corners(read_mesh(reader.GetFileName())), corners(from_polydata(reader.GetOutput())))
    assert read_mesh_file(DATA / "raw" / "upper-labelled-100k.vtp").cell_arrays["Label"].shape == (99_999,)
    assert read_mesh_file(DATA / "3d-iosseg" / "test" / "026_U.ply").cell_arrays["red"].dtype == np.uint8
