import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import dentalscan
from dentalscan.cli.main import main
from dentalscan.files.tables import read_table
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import concatenate, transform_points
from dentalscan.segmentation.measures import crown_size
from dentalscan.segmentation.storage import save_segmentation
from dentalscan.study import SegmentationJob, run_study
from dentalscan.teeth.numbers import is_anterior
from Testing.shapes import motion, numbers, sample, small_jaw, terrain
from Training.segmentation.data.variants import in_jaw_frame


@pytest.mark.parametrize(
    ("number", "turn", "tip"), [(11, 60, 0), (12, -35, 15), (11, 0, 30), (22, 40, -30), (14, 30, 0), (16, 20, 20)]
)
def test_a_turned_or_tipped_crown_keeps_its_size(number, turn, tip):
    jaw = in_jaw_frame(sample("upper"))
    crown, axes = jaw.mesh.submesh(jaw.labels == number), jaw.arch.axes(number)
    turned = Rotation.from_euler("zy", [turn, tip], degrees=True).as_matrix() @ axes
    sizes = [crown_size(crown, each, is_anterior(number)) for each in (axes, turned)]
    assert np.allclose(*sizes, atol=0.35)


def test_an_empty_place_beyond_the_scanned_ridge_is_not_missing_and_third_molars_are_listed_apart():
    def with_surface_under(jaw, *absent):
        patch = terrain(lambda x, y: 0 * x, 18)
        mesh = concatenate([jaw.mesh, *(replace(patch, vertices=patch.vertices + jaw.arch.centre(n)) for n in absent)])
        return replace(jaw, mesh=mesh, labels=np.pad(jaw.labels, (0, len(mesh.faces) - len(jaw.labels))))

    jaw = in_jaw_frame(small_jaw("upper"))
    kept = (jaw.labels != 0) & (jaw.labels != 17)
    crowns = replace(jaw, mesh=jaw.mesh.submesh(kept), labels=jaw.labels[kept])
    assert with_surface_under(crowns, 18).arch.missing == ()
    both = with_surface_under(crowns, 17, 18)
    assert (both.missing, both.absent_third_molars) == ((17,), (18,))


def test_a_study_has_one_table_of_all_its_teeth_also_when_it_is_resumed(tmp_path):
    for jaw in ("upper", "lower"):
        save_segmentation(small_jaw(jaw), tmp_path / "scans", f"a_{jaw}")
    for _ in range(2):
        study = run_study(SegmentationJob(notation="Palmer"), tmp_path / "scans", tmp_path / "out", workers=1)
        rows = read_table(study.teeth_path, ["name", "fdi", "tooth", "width_mm"])
        assert [row.integer("fdi") for row in rows] == numbers(small_jaw("lower")) + numbers(small_jaw("upper"))
    assert (rows[0].text("name"), rows[0].text("tooth")) == ("a_lower", "LR7")
    assert float(rows[0].text("width_mm")) == pytest.approx(small_jaw().teeth[0].size[0], abs=0.02)


def test_orienting_moves_each_patients_jaws_together_into_one_frame(tmp_path, capsys):
    for patient, seeds in (("a", (1, 1)), ("b", (2, 2)), ("c", (3, 4))):
        for jaw, seed in zip(("upper", "lower"), seeds, strict=True):
            own, matrix = small_jaw(jaw), motion(seed)
            moved = replace(own, mesh=own.mesh.transformed(matrix), pose=own.pose @ np.linalg.inv(matrix))
            save_segmentation(moved, tmp_path / "scans", f"{patient}_{jaw}")
    assert main(["orient", str(tmp_path / "scans"), "--out", str(tmp_path / "out")]) == 0
    (complaint,) = capsys.readouterr().err.splitlines()
    assert "c_lower and c_upper are not in bite" in complaint
    folder = tmp_path / "out" / "oriented"
    a, b = (dentalscan.segment(folder / f"{patient}_lower.vtp") for patient in "ab")
    assert np.allclose(a.mesh.vertices, b.mesh.vertices, atol=1e-3)
    centres = {tooth.number: tooth.centroid for tooth in a.teeth}
    assert centres[37][0] > 15 > -15 > centres[47][0] and centres[31][1] < centres[37][1] and centres[37][2] < 0
    upper, lower = (json.loads((folder / f"a_{jaw}-matrix.json").read_bytes()) for jaw in ("upper", "lower"))
    assert upper["scan_in_mm_to_lps"] == lower["scan_in_mm_to_lps"]
    source = dentalscan.read_mesh(tmp_path / "scans" / "a_lower.vtp").vertices
    assert np.allclose(transform_points(np.array(lower["scan_in_mm_to_lps"]), source), a.mesh.vertices, atol=1e-3)


def test_two_scans_of_the_same_jaw_are_not_oriented_as_a_pair(tmp_path, capsys):
    for name in "ab":
        write_mesh(tmp_path / f"{name}.ply", small_jaw(faces=12000).mesh)
    assert main(["orient", str(tmp_path / "a.ply"), str(tmp_path / "b.ply"), "--out", str(tmp_path / "out")]) == 1
    assert "upper and lower" in capsys.readouterr().err
