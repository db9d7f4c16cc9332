"""What a study must not lose, confuse or give away."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

import dentalscan
from dentalscan.errors import DentalScanError
from dentalscan.files.ledger import Ledger
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.exports import export
from dentalscan.segmentation.storage import load_segmentation, save_segmentation
from dentalscan.study import AbutmentJob, resuming, run_study
from Testing.data import ROOT
from Testing.study.jobs import CopyJob, PaintJob, make, visible

COPY = "import sys; from dentalscan.study import run_study; from Testing.study.jobs import CopyJob\n"
COPY += "sys.exit(len(run_study(CopyJob(), sys.argv[1], sys.argv[2]).failed))"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def statuses(study):
    return [outcome.status for outcome in study.outcomes]


def exported(tmp_path, jaws, kind="vtk"):
    scans = make(tmp_path / "in", {name: f"{jaw} {number}" for number, (name, jaw) in enumerate(jaws.items())})
    study = run_study(PaintJob(exports=[kind]), scans, tmp_path / "out", workers=1)
    return [next(path.name for path in outcome.files if kind in path.parts) for outcome in study.outcomes]


def test_two_patients_jaws_are_not_paired_and_one_patients_are(tmp_path):
    jaws = {"a/lower.ply": "lower", "b/upper.ply": "upper"}
    assert exported(tmp_path, jaws) == ["a_Lower.vtk", "b_Upper.vtk"]
    assert exported(tmp_path, jaws, "teeth3ds") == ["a_lower.json", "b_upper.json"]
    assert exported(tmp_path, jaws | {"b/lower.ply": "lower"})[2] == "b_Lower.vtk"


def test_ali_and_aso_which_stop_at_the_first_dot_or_underscore_see_each_patient(tmp_path):
    names = exported(tmp_path, dict.fromkeys(["2024.03.05-a_lower.ply", "2024.03.06-b_lower.ply"], "lower"))
    assert names == ["2024-03-05-a_Lower.vtk", "2024-03-06-b_Lower.vtk"]


def test_names_that_follow_aregs_convention_are_kept(tmp_path):
    jaws = {f"T{time}/P1_{jaw}T{time}.ply": jaw.lower() for time in (1, 2) for jaw in ("Upper", "Lower")}
    assert exported(tmp_path, jaws) == [name[3:].replace("ply", "vtk") for name in jaws]


def test_a_scan_that_is_not_the_jaw_its_name_says_does_not_take_the_other_jaws_place(tmp_path):
    assert exported(tmp_path, {"026_U.ply": "lower", "026_L.ply": "lower"}) == ["026-u_Lower.vtk", "026_Lower.vtk"]


def test_another_scan_at_the_same_path_does_not_destroy_the_first_ones_result(tmp_path, out):
    (scan,) = make(tmp_path, {"lower.ply": "lower 1"})
    first = run_study(PaintJob(), scan, out).outcomes[0].files[1].read_bytes()
    scan.write_text("lower 2")
    (outcome,) = run_study(PaintJob(), scan, out).outcomes
    (aside,) = (out / "replaced").rglob("lower.vtp")
    assert aside.read_bytes() == first != (out / "lower.vtp").read_bytes() and "has changed" in outcome.warnings[-1]


def test_resuming_leaves_corrections_where_they_are_but_mends_damage(tmp_path, out):
    scans, job = make(tmp_path, {"a.ply": "lower 1", "b.ply": "lower 2"}), PaintJob(exports=["stl"])
    run_study(job, scans, out, workers=1)
    corrected = editing.renumber(load_segmentation(out / "a.vtp"), 47, 48)
    save_segmentation(corrected, out, "a"), export(corrected, out, "a", ["stl"])
    os.truncate(out / "b.vtp", 1000)
    study = run_study(job, scans, out, workers=1)
    assert statuses(study) == ["kept", "done"] and "was corrected" in study.outcomes[0].warnings[-1]
    assert 48 in load_segmentation(out / "a.vtp").labels
    assert (out / "a-teeth" / "a-48.stl").exists() and not (out / "a-teeth" / "a-47.stl").exists()
    (out / "a.vtp").unlink()
    assert statuses(run_study(job, scans, out, workers=1)) == ["done", "kept"]


def test_resuming_notices_a_change_of_code(tmp_path, out, monkeypatch):
    scan, module = make(tmp_path, {"a.stl": "A", "package/stage.py": "limit = 1"})
    monkeypatch.setattr(resuming, "_PACKAGE", module.parent)
    assert [statuses(run_study(CopyJob(), scan, out)) for _ in range(2)] == [["done"], ["kept"]]
    module.write_text("limit = 2")
    assert statuses(run_study(CopyJob(), scan, out)) == ["done"]


def test_a_failed_rerun_sets_the_old_result_aside_unless_the_scan_is_only_absent(tmp_path, out):
    a, b = make(tmp_path, {"a.stl": "A", "b.stl": "B"})
    run_study(CopyJob(), [a, b], out, workers=1)
    a.write_text("bad"), b.unlink()
    failed = run_study(CopyJob(), [a, b], out, workers=1).failed
    (aside,) = (out / "replaced").rglob("*.vtp")
    assert aside.name == "a.vtp" and not (out / "a.vtp").exists() and (out / "b.vtp").exists()
    assert f"out of date, and is kept as {aside.relative_to(out).as_posix()}" in failed[0].message


def test_a_second_study_in_the_same_folder_is_refused_and_harms_nothing(tmp_path, out):
    scans, refusals = make(tmp_path, {f"{number}.stl": "A" for number in range(8)}), []

    def overlap(done, total, outcome):
        with pytest.raises(DentalScanError, match="another run is writing there"):
            run_study(CopyJob(), scans, out, workers=1)
        refusals.append(done)

    run_study(CopyJob(), scans, out, workers=1, progress=overlap)
    assert len(refusals) == 9 and statuses(run_study(CopyJob(), scans, out, workers=1)) == ["kept"] * 8


def test_single_scans_may_be_run_side_by_side(tmp_path, out):
    scans = make(tmp_path, {f"p{number}/scan.stl": str(number) for number in range(3)})
    runs = [subprocess.Popen([sys.executable, "-c", COPY, scan, out], cwd=ROOT) for scan in [*scans, scans[0]]]
    assert [run.wait() for run in runs] == [0] * 4
    assert sorted((out / name).read_text()[0] for name in visible(out)) == ["0", "1", "2"]
    assert [statuses(run_study(CopyJob(), scan, out)) for scan in scans] == [["kept"]] * 3


@pytest.mark.parametrize("writes", [0, 1, 5, 6, 7])
def test_a_full_disk_ends_the_study_at_once_and_it_resumes(tmp_path, out, monkeypatch, writes):
    scans, attempts = make(tmp_path, {f"{number}.stl": "A" for number in range(20)}), []

    def fsync(descriptor):
        attempts.append(descriptor)
        if len(attempts) > writes:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(DentalScanError, match=f"^{out}: .*the disk is full"):
        patch.setattr(os, "fsync", fsync)
        run_study(CopyJob(), scans, out, workers=1)
    finished = writes // 4
    assert len(attempts) == writes + 1 and len([path for path in out.rglob("*") if path.is_file()]) == 3 * finished
    assert statuses(run_study(CopyJob(), scans, out, workers=1)) == ["kept"] * finished + ["done"] * (20 - finished)


def test_a_long_list_starts_its_first_case_before_the_others_are_named(tmp_path, out):
    rows = "".join(f"p{number}/lower.stl\n" for number in range(10_000))
    cases, _ = make(tmp_path, {"cases.csv": f"scan\n{rows}", "p0/lower.stl": "A"})

    def stop(done, total, outcome):
        if outcome:
            assert (total, outcome.name, len(Ledger(out).refresh().entries())) == (10_000, "p0_lower", 1)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(CopyJob(), cases, out, workers=1, progress=stop)
    assert visible(out) == ["p0_lower.vtp"]


def test_nothing_in_the_output_holds_an_absolute_path_and_the_summary_names_no_folder(tmp_path, out):
    rows = f"scan,jaw\n{tmp_path / 'Ada Smith' / '1.stl'},\nAda Smith/2.stl,\nAda Smith/3.stl,left\n"
    make(tmp_path, {"Ada Smith/1.stl": "A", "Ada Smith/2.stl": "bad", "cases.csv": rows})
    study = run_study(CopyJob(), tmp_path / "cases.csv", out, workers=1)
    assert len(study.failed) == 2 and b"Smith" not in study.summary_path.read_bytes()
    assert not [path for path in out.rglob("*") if path.is_file() and bytes(tmp_path) in path.read_bytes()]


def test_an_output_folder_that_was_moved_alone_resumes(tmp_path, out):
    (scan,) = make(tmp_path, {"a.stl": "A"})
    run_study(CopyJob(), scan, out)
    assert statuses(run_study(CopyJob(), scan, shutil.move(out, tmp_path / "far" / "away"))) == ["kept"]


def test_the_abutment_command_uses_corrected_labels_and_its_files_hold_no_path(tmp_path, out):
    corrected = editing.shift(dentalscan.segment(SAMPLE_SCAN), 47, 46, -1)
    vtp, _ = save_segmentation(corrected, tmp_path / "Ada Smith", "lower")
    (vtk,) = export(corrected, tmp_path / "Ada Smith", "lower", ["vtk"])
    job = AbutmentJob(system="OSSTEM", series="R", tooth=36, antagonist=SAMPLE_ANTAGONIST)
    for scan, outcome in zip([vtp, vtk], run_study(job, [vtp, vtk], out, workers=1).outcomes, strict=True):
        assert all(f"read from {scan.name}" in path.read_text(encoding="utf-8") for path in outcome.files)
    shared = b"".join((out / name).read_bytes() for name in visible(out))
    assert b"Smith" not in shared and bytes(SAMPLE_ANTAGONIST.parent) not in shared
