"""Measuring one feature: its first run, its repeats, its stages and the memory that it took."""

import os
import resource
import statistics
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from dentalscan.errors import DentalScanError

MAXRSS_MB = 1e-6 if sys.platform == "darwin" else 1024e-6


@dataclass
class Figure:
    """Seconds and megabytes. `warm`, `cpu` and `stages` are medians over the runs after the first."""

    feature: str
    cold: float | None = None
    warm: float | None = None
    cpu: float | None = None
    peak: float | None = None
    stages: dict[str, float] = field(default_factory=dict)
    note: str = ""


class Stages:
    """A `progress` callback that adds up the time from each stage's start to the next one's."""

    def __init__(self):
        self.seconds = defaultdict(float)
        self._stage, self._since = None, time.perf_counter()

    def __call__(self, stage, share=0.0):
        now = time.perf_counter()
        if self._stage:
            self.seconds[self._stage] += now - self._since
        self._stage, self._since = stage, now


def measure(feature, action, repeats):
    """Run `action(progress)` once, then `repeats` more times. A refusal becomes the figure's note."""
    walls, cpus, stages = [], [], []
    for _ in range(1 + repeats):
        progress, cpu, start = Stages(), cpu_seconds(), time.perf_counter()
        try:
            action(progress)
        except DentalScanError as error:
            return Figure(feature, note=f"refused: {error}")
        progress(None)
        walls.append(time.perf_counter() - start)
        cpus.append(cpu_seconds() - cpu)
        stages.append(progress.seconds)
    stages = stages[1:] or stages
    by_stage = {name: statistics.median(run[name] for run in stages) for name in list(stages[0])}
    warm = statistics.median(walls[1:]) if repeats else None
    return Figure(feature, walls[0], warm, statistics.median(cpus[1:] or cpus), peak_megabytes(), by_stage)


def family():
    """This process and the live ones that it started."""
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def cpu_seconds():
    """Of this process and of all that it started, live or ended."""
    live = 0.0
    for child in family()[1:]:
        with suppress(psutil.Error):
            live += sum(child.cpu_times()[:4])
    return time.process_time() + sum(os.times()[2:4]) + live


def peak_megabytes():
    """The most that this process has held so far, plus the same for each live worker."""
    if not Path("/proc/self/status").exists():
        workers = sum(child.memory_info().rss for child in family()[1:]) / 1e6
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_MB + workers
    lines = [line for process in family() for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024e-6
