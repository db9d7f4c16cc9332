"""A study of all 179 scans of 3D-IOSSeg, with the memory of all its processes as it goes, and a long list."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from dentalscan.process.machine import cores
from dentalscan.study import SegmentationJob, run_study
from Testing.benchmarks.clock import family, measure
from Testing.data import DATA, ROOT

# The command as it is, but for ending at the moment when its first case would start.
_UNTIL_THE_FIRST_CASE = """
import os, sys
from dentalscan.cli.main import main
from dentalscan.study import SegmentationJob
SegmentationJob.run = lambda *_: os._exit(0)
sys.exit(main() or 1)
"""


def many_scans(setting):
    held, studies = [], []

    def sample(done, total, outcome):
        with suppress(psutil.Error):
            held.append(sum(process.memory_info().rss for process in family()) / 1e6)

    with tempfile.TemporaryDirectory() as out:

        def study(_):
            studies.append(run_study(SegmentationJob(device=setting.device), DATA / "3d-iosseg", out, progress=sample))

        figure = measure("study", study, 0)
        fifth = len(held) // 5
        fifths = [max(held[part * fifth : (part + 1) * fifth if part < 4 else None]) for part in range(5)]
        figure.peak = max(fifths)
        figure.note = (
            f"{len(studies[0].outcomes)} scans, {len(studies[0].failed)} failed; "
            f"{figure.cpu / figure.cold / cores():.0%} of {cores()} cores busy; "
            f"most MB held after a scan, by fifth of the run: {', '.join(f'{most:.0f}' for most in fifths)}"
        )
        yield figure
        yield measure("study, already done", study, 0)


def long_list(setting, rows=10_000):
    with tempfile.TemporaryDirectory() as folder:
        for number in range(rows):
            Path(folder, f"p{number}").mkdir()
            Path(folder, f"p{number}", "lower.stl").write_text(str(number))
        Path(folder, "cases.csv").write_text("scan\n" + "".join(f"p{number}/lower.stl\n" for number in range(rows)))
        arguments = ["segment", f"{folder}/cases.csv", "--out", f"{folder}/out", "--workers", "1"]
        command = [sys.executable, "-c", _UNTIL_THE_FIRST_CASE, *arguments]
        yield measure("first case", lambda _: subprocess.run(command, cwd=ROOT, check=True), 0)
