"""The examples of the README and the pages on the command, file formats and studies, run on the sample case."""

import re
import shlex
import shutil

import pytest

from dentalscan.cli.main import main
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from Testing.data import ROOT
from Testing.study.jobs import visible

EXPECTED = {
    "command.md": ["out/lower.vtp", "out/lower.png", "out/vtk/case_Lower.vtk", "out/lower-36.html"],
    "formats.md": ["out/lower.json", "out/lower-teeth/lower-46.stl"],
    "studies.md": ["results/upper.vtp", "results/lower_2-36.json", "results/abutment-contact-sheet.png"],
}


def test_the_readmes_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLE_SCAN.parent, tmp_path / "Resources" / "sample")
    for line in re.findall(r"^dentalscan (.*)$", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE):
        assert main(shlex.split(line)) == 0
    assert {"out/sample-lower.png", "out/sample-lower-36.html"} <= set(visible(tmp_path))


@pytest.mark.parametrize("page", EXPECTED)
def test_a_pages_examples_run_and_write_what_it_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    for folder in (tmp_path, tmp_path / "scans"):
        shutil.copy(SAMPLE_SCAN, folder / "lower.ply")
        shutil.copy(SAMPLE_ANTAGONIST, folder / "upper.ply")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
        if language == "csv":
            (tmp_path / "cases.csv").write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                assert main([*shlex.split(line)[1:], *([] if " orient " in line else ["--workers", "1"])]) == 0
    assert set(EXPECTED[page]) <= set(visible(tmp_path))
    assert "status='failed'" not in capsys.readouterr().out
