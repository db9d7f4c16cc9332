"""The examples of the pages on the command, file formats and studies, run as written on the sample case."""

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
                assert main([*shlex.split(line)[1:], "--workers", "1"]) == 0
    assert set(EXPECTED[page]) <= set(visible(tmp_path))
    assert "status='failed'" not in capsys.readouterr().out
