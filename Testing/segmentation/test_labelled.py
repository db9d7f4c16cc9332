"""Files that carry labels, as people correct them."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from dentalscan import segment
from dentalscan.cli.main import main
from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh, read_mesh_file
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.resources import SAMPLE_ANTAGONIST
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.exports import export
from dentalscan.segmentation.label_arrays import point_labels
from dentalscan.segmentation.labelled import read_labelled
from dentalscan.segmentation.storage import load_segmentation, save_segmentation
from dentalscan.teeth.notation import to_universal
from Testing.data import ROOT
from Testing.mesh.sheets import painted

JAW = painted(without=[36])
NUMBERS = {tooth.number for tooth in JAW.teeth}


def edit(path, on, name, old, new, every=1):
    """Change one array, as another program would."""
    file = read_mesh_file(path)
    values = getattr(file, f"{on}_arrays")[name]
    values[np.flatnonzero(values == old)[::every]] = new
    write_mesh(path, file.mesh, file.point_arrays, file.cell_arrays)


def numbers(segmentation):
    return {tooth.number for tooth in segmentation.teeth}


def test_an_untouched_result_keeps_its_doubts_and_says_where_it_came_from(tmp_path):
    again = segment(save_segmentation(JAW, tmp_path, "lower")[0])
    assert (again.teeth, again.corrected, again.drawn, again.labels_from) == (JAW.teeth, False, set(), "lower.vtp")
    assert "read from lower.vtp" in again.warnings[0] and again.warnings[1:] == JAW.warnings


@pytest.mark.parametrize(
    "change", [("cell", "FDI", 47, 48), ("point", "FDI", 47, 48), ("point", "Universal_ID", 31, 32)]
)
def test_a_correction_to_any_of_a_results_arrays_is_used(tmp_path, change):
    path, _ = save_segmentation(JAW, tmp_path, "lower")
    edit(path, *change)
    for again in (segment(path), load_segmentation(path)):
        assert numbers(again) == NUMBERS - {47} | {48} and again.corrected and 48 not in again.confidence
        assert f"{change[0]} array {change[1]} was taken" in " ".join(again.warnings)


def test_only_the_tooth_whose_border_was_changed_counts_as_drawn(tmp_path):
    path, _ = save_segmentation(JAW, tmp_path, "lower")
    edit(path, "cell", "FDI", 35, 0, every=5)
    again = segment(path)
    assert again.drawn == {35} and again.confidence.keys() == NUMBERS - {35}
    assert load_segmentation(save_segmentation(editing.renumber(again, 35, 36), tmp_path, "next")[0]).drawn == {36}


def test_the_command_uses_a_corrected_export_and_records_its_name(tmp_path, capsys):
    (path,) = export(editing.renumber(JAW, 47, 48), tmp_path, "ada", ["vtk"])
    assert main(["segment", str(path), "--out", str(tmp_path / "out")]) == 0
    record = json.loads((tmp_path / "out" / "ada_Lower.json").read_text())
    assert {tooth["number"] for tooth in record["teeth"]} == NUMBERS - {47} | {48}
    assert record["labels_from"] == "ada_Lower.vtk" and "read from ada_Lower.vtk" in capsys.readouterr().out
    assert np.array(record["pose"])[2, 2] == pytest.approx(1, abs=0.05)


def test_labels_are_read_without_torch(tmp_path):
    script = "import sys, dentalscan; dentalscan.segment(sys.argv[1]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, save_segmentation(JAW, tmp_path, "lower")[0]], cwd=ROOT, check=True)


def test_a_jaw_or_pin_that_contradicts_the_labels_is_refused(tmp_path):
    path, point = save_segmentation(JAW, tmp_path, "lower")[0], JAW.teeth[0].centroid
    assert numbers(segment(path, jaw="lower", pin=(47, point))) == NUMBERS
    for scan in (path, JAW):
        with pytest.raises(DentalScanError, match="labelled as the lower jaw, not the upper"):
            segment(scan, jaw="upper")
        with pytest.raises(DentalScanError, match="pinned as 48 is labelled 47"):
            segment(scan, pin=(48, point))


def test_labels_can_be_ignored(tmp_path):
    mesh = read_mesh(SAMPLE_ANTAGONIST)
    write_mesh(tmp_path / "a.vtp", mesh, cell_arrays={"FDI": np.full(len(mesh.faces), 36)})
    assert segment(tmp_path / "a.vtp", ignore_labels=True).jaw == "upper"


def test_other_extensions_numbers_are_read_in_either_notation_or_refused(tmp_path):
    def read(ids):
        write_mesh(tmp_path / "a.vtk", JAW.mesh, {"Universal_ID": ids})
        return read_labelled(tmp_path / "a.vtk")

    fdi = point_labels(JAW.mesh, JAW.labels)
    assert numbers(read(fdi)) == numbers(read(to_universal(fdi).astype(np.float32))) == NUMBERS
    assert read(np.full_like(fdi, 33)) is None
    with pytest.raises(DentalScanError, match="could hold FDI or Universal"):
        read(np.where(np.isin(fdi, [31, 32]), fdi, 0))
    with pytest.raises(DentalScanError, match="one jaw's teeth"):
        read(np.where(fdi == 47, 17, fdi))


def test_an_inside_out_file_still_gets_its_crowns_upwards(tmp_path):
    upper = segment(SAMPLE_ANTAGONIST)
    (path,) = export(replace(upper, mesh=upper.mesh.inside_out()), tmp_path, "a", ["vtk"])
    np.testing.assert_allclose(segment(path).pose[:3, :3], upper.pose[:3, :3], atol=0.05)
