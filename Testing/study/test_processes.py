import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from dentalscan.study import run_study
from Testing.data import ROOT
from Testing.study.jobs import CopyJob, make, visible, wait_for


def test_a_scan_that_crashes_its_process_fails_alone(tmp_path):
    scans = make(tmp_path, {"a.stl": "A", "b.stl": "crash", "c.stl": "C", "d.stl": "D"})
    study = run_study(CopyJob(), scans, tmp_path / "out", workers=2)
    assert [outcome.status for outcome in study.outcomes] == ["done", "failed", "done", "done"]
    assert "b.stl: the process working on it ended with code 9" in study.failed[0].message
    workers = {outcome.summary["process"] for outcome in study.outcomes if outcome.summary}
    assert os.getpid() not in workers and not any(map(psutil.pid_exists, workers))


def test_a_killed_study_takes_its_workers_with_it_and_resumes(tmp_path):
    _, slow = make(tmp_path / "in", {"a.stl": "A", "b.stl": "hang once"})
    out, marker = tmp_path / "out", Path(f"{slow}.pid")
    script = "import sys; from dentalscan.study import run_study; from Testing.study.jobs import CopyJob\n"
    script += "run_study(CopyJob(), sys.argv[1], sys.argv[2], workers=2)"
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "in", out], cwd=ROOT) as parent:
        try:
            wait_for(lambda: marker.exists() and (out / "a.vtp").exists())
            worker = psutil.Process(int(marker.read_text()))
        finally:
            parent.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(has_ended, 30)
    assert visible(out) == ["a.vtp"]
    study = run_study(CopyJob(), tmp_path / "in", out)
    assert [outcome.status for outcome in study.outcomes] == ["kept", "done"]
    assert not list((out / ".dentalscan").rglob("*.vtp"))


def test_a_dask_cluster_finishes_although_a_worker_is_killed_midway(tmp_path):
    distributed = pytest.importorskip("distributed")
    scans = make(tmp_path / "in", {"a.stl": "A", "b.stl": "hang once", "c.stl": "bad", "d.stl": "D"})
    marker, killed = Path(f"{scans[1]}.pid"), []

    def kill_once(done, total, outcome):
        if done and not killed:
            wait_for(marker.exists)
            killed.append(int(marker.read_text()))
            psutil.Process(killed[0]).kill()

    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    local["scheduler_kwargs"]["dashboard"] = False
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, silence_logs=50, **local) as cluster:
        study = run_study(CopyJob(), scans, tmp_path / "out", cluster=cluster.scheduler_address, progress=kill_once)
    assert [outcome.status for outcome in study.outcomes] == ["done", "done", "failed", "done"]
    assert study.outcomes[1].summary["process"] not in (os.getpid(), *killed)
    assert visible(tmp_path / "out") == ["a.vtp", "b.vtp", "contact-sheet.png", "d.vtp", "summary.csv"]
