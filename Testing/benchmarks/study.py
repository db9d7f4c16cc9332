"""A study of all 179 scans of 3D-IOSSeg, with the memory of all its processes as it goes."""

import tempfile
from contextlib import suppress

import psutil

from dentalscan.process.machine import cores
from dentalscan.study import SegmentationJob, run_study
from Testing.benchmarks.clock import family, measure
from Testing.data import DATA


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
