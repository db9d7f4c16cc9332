import subprocess
import sys

from Testing.benchmarks import clock, report
from Testing.data import ROOT


def test_a_stage_lasts_until_the_next_begins_and_may_come_round_again(monkeypatch):
    monkeypatch.setattr(clock.time, "perf_counter", iter([0, 1, 3, 7, 15]).__next__)
    stages = clock.Stages()
    for stage in ("read", "network", "read", None):
        stages(stage)
    assert stages.seconds == {"read": 10, "network": 4}


def test_only_goals_whose_figures_were_taken_are_judged():
    records = [
        {"scan": "200k", "part": "python", "feature": "segment", "warm": 1.0},
        {"scan": "200k", "part": "pymeshlab", "feature": "pymeshlab: read and decimate", "warm": 4.0},
    ]
    assert list(report.goals(records)) == [
        "| Warm segmentation / pymeshlab's read and decimate | 0.25 | at most 0.25 |"
    ]


def test_a_part_runs_on_the_sample_and_prints_its_rows():
    arguments = ["-m", "Testing.benchmarks", "--scans", "sample", "--parts", "reading", "--repeats", "0"]
    printed = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert printed.count("| sample | reading | read ") == 6
