"""The command. Every run is a new process, so each time is cold: the median of the runs, with the files cached."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from Testing.benchmarks.clock import MAXRSS_MB, Figure, peak_megabytes

_DENTALSCAN = ["-m", "dentalscan"]


def segmentation(setting):
    segment = [*_DENTALSCAN, "segment", setting.scan, "--device", setting.device]
    yield _measure("import torch", ["-c", "import torch"], setting)
    yield _measure("--help", [*_DENTALSCAN, "--help"], setting)
    yield _measure("segment", [*segment, "--out", "out"], setting)
    yield _measure("segment, already done", [*segment, "--out", "out"], setting, again=True)
    everything = [*segment, "--out", "out", "--export", "stl,teeth3ds,vtk", "--picture"]
    yield _measure("segment with every export and a picture", everything, setting)


def abutment(setting):
    site = setting.site("healing_abutment")
    site["healing_abutment"] = "{}x{}".format(*site["healing_abutment"])
    site["pin"] = "{}:{},{},{}".format(site["pin"][0], *site["pin"][1])
    options = [f"--{name.replace('_', '-')}={value}" for name, value in site.items() if name != "scan"]
    yield _measure(
        "abutment",
        [*_DENTALSCAN, "abutment", site["scan"], *options, "--device", setting.device, "--out", "out"],
        setting,
    )


def _measure(feature, arguments, setting, again=False):
    """Each run has an empty working folder, unless it is to find the first run's results `again`."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for attempt in range(max(setting.repeats, 1) + again):
            place = Path(folder, "0" if again else str(attempt))
            place.mkdir(exist_ok=True)
            start = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, *arguments], cwd=place, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as process:
                complaint = process.stderr.read()
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                return Figure(feature, note=f"refused: {complaint.strip()}")
            runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_MB))
    wall, cpu, peak = map(statistics.median, zip(*runs[again:], strict=True))
    # A child starts with this process's peak as its own, so one that stays below it cannot be measured.
    return Figure(feature, cold=wall, cpu=cpu, peak=peak if peak > 1.05 * peak_megabytes() else None)
