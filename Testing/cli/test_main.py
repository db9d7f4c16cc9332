import argparse
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.cli.main import build_parser, main
from dentalscan.cli.running import run_job
from dentalscan.mesh.io.reading import read_mesh, read_mesh_file
from dentalscan.resources import SAMPLE_SCAN
from Testing.data import ROOT
from Testing.mesh.sheets import corners
from Testing.saved_files import binary_stl
from Testing.study.jobs import CopyJob, make, visible


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dentalscan", "segment", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--export" in done.stdout and "dentalscan.cli.main" in imported
    assert not imported & {"numpy", "torch", "scipy", "vtkmodules"}


def test_a_scan_in_metres_is_segmented_in_its_own_coordinates_with_a_pinned_number(tmp_path, capsys):
    sample, scan, out = read_mesh(SAMPLE_SCAN), tmp_path / "Müller.STL", tmp_path / "out"
    scan.write_bytes(binary_stl(replace(sample, vertices=sample.vertices / 1000), b"SPACE=RAS"))
    command = ["segment", str(scan), "--out", str(out)]
    assert main(command) == 1
    assert "--units m" in capsys.readouterr().err

    assert main([*command, "--units", "m"]) == 0
    assert visible(out) == ["Müller.json", "Müller.vtp"] and "lower jaw" in capsys.readouterr().out
    written = read_mesh_file(out / "Müller.vtp").mesh
    np.testing.assert_array_equal(corners(written), corners(read_mesh_file(scan).mesh))
    assert written.space == "RAS"

    def centroids():
        return {tooth["number"]: tooth["centroid"] for tooth in json.loads((out / "Müller.json").read_bytes())["teeth"]}

    last = centroids()[47]
    assert main([*command, "--units", "m", "--pin", "48:{},{},{}".format(*last)]) == 0
    assert centroids()[48] == pytest.approx(last, abs=0.001)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.stl"], "gone.stl: no such file"),
        (["empty.stl"], "empty.stl: the file is empty"),
        (["bell\a\n.stl"], "no such file"),
        ([str(SAMPLE_SCAN), "--weights", "empty.stl"], "empty.stl: damaged weights"),
        ([str(SAMPLE_SCAN), "--export", "glb"], "'glb' is not an export"),
        ([str(SAMPLE_SCAN), "--units", "feet"], "units must be one of"),
        ([str(SAMPLE_SCAN), "--device", "abacus"], "'abacus' cannot be used"),
    ],
)
def test_bad_input_gives_one_plain_line_and_no_files(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.stl").touch()
    assert main(["segment", *arguments, "--out", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and line.isprintable() and not list(tmp_path.glob("out/*"))


def test_a_wrong_option_gives_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["segment", "a.stl", "--out", "out", "--pin", "99:1,2,3"])
    (line,) = capsys.readouterr().err.splitlines()
    assert "--pin: '99' is not a tooth" in line


def test_a_point_may_start_with_a_minus_sign(monkeypatch):
    jobs = []
    monkeypatch.setattr("dentalscan.cli.abutment.run_job", lambda job, args: jobs.append(job))
    main(["abutment", "a.stl", "--out", "out", "--platform", "-1.5,2,3", "--axis=-1,0,0"])
    assert (jobs[0].platform, jobs[0].axis) == ([(-1.5, 2, 3)], [(-1, 0, 0)])


def test_a_study_shows_a_bar_on_a_terminal_and_ends_with_its_count(tmp_path, monkeypatch, capsys):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    scans = make(tmp_path, {"a.stl": "A", "b.stl": "bad"})
    assert run_job(CopyJob(), argparse.Namespace(scans=scans, out=tmp_path / "out", workers=1, cluster=None)) == 1
    assert f"[{'#' * 15}{'-' * 15}] 1/2" in terminal.getvalue() and "b.stl: is not a jaw" in terminal.getvalue()
    assert "1 done, 0 kept from an earlier run, 1 failed" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["segment", "abutment"])
def test_the_manual_names_every_option(command, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    options = set(re.findall(r"--[a-z-]+[a-z]", capsys.readouterr().out.partition("\n\n")[0]))
    manual = (ROOT / "docs" / "command.md").read_text(encoding="utf-8")
    assert len(options) > 10 and options <= set(re.findall(r"`(--[a-z-]+)", manual))


def test_a_batch_whose_reader_has_left_ends_quietly(tmp_path):
    script = "import sys; from dentalscan import study; from Testing.study.jobs import PaintJob\n"
    script += "study.SegmentationJob = PaintJob; from dentalscan.cli.main import main; sys.exit(main())"
    scans = make(tmp_path, {"a.stl": "lower 1", "b.stl": "lower 2"})
    command = [sys.executable, "-c", script, "segment", *scans, "--out", tmp_path / "out", "--workers", "1"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert visible(tmp_path / "out") == ["a.json", "a.vtp"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are Unicode in any locale")
def test_a_listed_name_that_the_locale_cannot_spell_fails_alone(tmp_path):
    (cases,) = make(tmp_path, {"cases.csv": "scan\nMüller/Zähne.stl\ngone.stl\n"})
    command = [sys.executable, "-m", "dentalscan", "segment", cases, "--out", tmp_path / "out", "--workers", "1"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}, capture_output=True)
    first, second = done.stderr.splitlines()
    assert b"set PYTHONUTF8=1" in first and b"no such file" in second and b"2 failed" in done.stdout
