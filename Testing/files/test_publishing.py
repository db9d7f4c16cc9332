"""Results written from Python, which is how Slicer writes them too."""

import errno
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.mesh import LPS_TO_RAS
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.exports import EXPORTS, export
from dentalscan.segmentation.storage import load_segmentation, save_segmentation
from Testing.mesh.sheets import patient
from Testing.study.jobs import make, visible


def exported(out, number, source, jaw="lower", stem=None):
    (path,) = export(patient(number, jaw, source), out, stem or source.stem, ["vtk"])
    return path.name


@pytest.mark.parametrize("folder", ["patient{}", "the scanner's", None])
def test_ten_patients_scans_of_one_name_leave_ten_results_and_each_finds_its_own_again(tmp_path, folder):
    sources = [folder and tmp_path / folder.format(number) / "LowerJawScan.ply" for number in range(10)]
    scans = [editing.delete(patient(number, source=source), 47) for number, source in enumerate(sources)]
    files = [export(scan, tmp_path / "out", "LowerJawScan", EXPORTS) for scan in scans]
    assert len(visible(tmp_path / "out")) == len({path for paths in files for path in paths}) == 10 * 17
    for scan, paths in zip(scans, files, strict=True):
        np.testing.assert_allclose(read_mesh(paths[-1]).vertices, scan.mesh.vertices)
    assert export(editing.delete(scans[3], 37), tmp_path / "out", "LowerJawScan", ["vtk"]) == files[3][-1:]
    assert len(visible(tmp_path / "out")) == 10 * 17


def test_jaws_are_paired_only_when_they_are_one_patients(tmp_path):
    paths = ["a/lower.ply", "b/upper.ply", "b/lower.ply", "a/upper.ply"]
    names = [exported(tmp_path / "out", n, tmp_path / path, path[2:7]) for n, path in enumerate(paths)]
    assert names == ["case_Lower.vtk", "b_Upper.vtk", "b_Lower.vtk", "case_Upper.vtk"]


def test_without_a_source_only_a_chosen_name_pairs_two_jaws(tmp_path):
    stems = {"LowerJawScan": "lower", "UpperJawScan": "upper", "026_L": "lower", "026_U": "upper"}
    names = [exported(tmp_path, number, None, jaw, stem) for number, (stem, jaw) in enumerate(stems.items())]
    assert names == ["case_Lower.vtk", "case-2_Upper.vtk", "026_Lower.vtk", "026_Upper.vtk"]


def test_a_path_that_holds_one_patient_after_another_pairs_nobody_wrongly(tmp_path):
    lower, upper = tmp_path / "export" / "lower.ply", tmp_path / "export" / "upper.ply"
    first = exported(tmp_path, 1, lower), exported(tmp_path, 2, upper, "upper")
    later = exported(tmp_path, 3, lower), exported(tmp_path, 4, upper, "upper")
    assert first == ("case_Lower.vtk", "case_Upper.vtk") and len({name.split("_")[0] for name in first + later}) == 3


def test_results_of_two_patients_in_one_folder_are_still_two_patients_when_exported_later(tmp_path):
    for number, path in enumerate(["a/lower.ply", "b/upper.ply"]):
        vtp, _ = save_segmentation(patient(number, path[2:7], tmp_path / path), tmp_path / "out", path[2:7])
        export(load_segmentation(vtp), tmp_path / "later", vtp.stem, ["vtk"])
    assert visible(tmp_path / "later") == ["vtk/b_Upper.vtk", "vtk/case_Lower.vtk"]


def test_a_scan_is_itself_after_saving_and_in_either_coordinate_system(tmp_path):
    scan = patient(1, source=tmp_path / "lower.ply")
    paths = save_segmentation(scan, tmp_path / "out", "lower")
    assert save_segmentation(editing.delete(load_segmentation(paths[0]), 47), tmp_path / "out", "lower") == paths
    assert scan.mesh.transformed(LPS_TO_RAS).identity == scan.mesh.identity != patient(2).mesh.identity
    assert visible(tmp_path / "out") == ["lower.json", "lower.vtp"]


def test_a_prediction_does_not_simply_replace_corrections(tmp_path, caplog):
    save_segmentation(editing.renumber(patient(1), 47, 48), tmp_path, "lower")
    save_segmentation(patient(1), tmp_path, "lower")
    (aside,) = (tmp_path / "replaced").rglob("lower.vtp")
    assert 48 in load_segmentation(aside).labels and "held corrections" in caplog.text


def test_files_that_the_folder_does_not_remember_stay(tmp_path):
    theirs = {"lower.json": "mine", "vtk/case_Lower.vtk": "mine", "lower_2-teeth/lower_2-36.stl": "mine"}
    make(tmp_path, theirs)
    assert save_segmentation(patient(1), tmp_path, "lower")[0].name == "lower_3.vtp"
    export(patient(1), tmp_path, "lower", EXPORTS)
    assert {name: (tmp_path / name).read_text() for name in theirs} == theirs


def test_writers_that_overlap_lose_nothing(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        saved = list(threads.map(lambda number: save_segmentation(patient(number), tmp_path, "lower"), range(8)))
    assert len(visible(tmp_path)) == 16 and len(os.listdir(tmp_path / ".dentalscan")) == 8
    assert [save_segmentation(patient(number), tmp_path, "lower") for number in range(8)] == saved


@pytest.mark.parametrize("writes", range(3))
def test_a_disk_that_fills_up_leaves_the_earlier_result_whole(tmp_path, monkeypatch, writes):
    _, record = save_segmentation(patient(1), tmp_path, "lower")
    before, room = sorted(tmp_path.rglob("*")), iter(range(writes))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(DentalScanError, match=f"^{tmp_path}: .*the disk is full"):
        save_segmentation(replace(patient(1), warnings=("new",)), tmp_path, "lower")
    assert sorted(tmp_path.rglob("*")) == before and json.loads(record.read_text())["warnings"] == ["a warning"]
