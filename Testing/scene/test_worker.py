import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

from dentalscan.errors import DentalScanError
from dentalscan.scene.background.task import Cancelled, Task
from dentalscan.scene.background.worker import Worker, WorkerError
from Testing.data import ROOT
from Testing.scene import errands


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


def start(worker, function, *arguments):
    def steps():
        return (yield partial(function, *arguments))

    return Task(steps(), worker)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_one_process_stays_warm_through_calls_and_refusals_and_follows_the_working_folder(
    worker, tmp_path, monkeypatch
):
    pid, _ = start(worker, errands.whereabouts).wait()
    with pytest.raises(DentalScanError, match="this is no jaw"):
        start(worker, errands.refuse).wait()
    monkeypatch.chdir(tmp_path)
    assert start(worker, errands.whereabouts).wait() == (pid, str(tmp_path))
    assert pid != os.getpid()


def test_cancel_ends_the_launcher_the_worker_and_its_children_and_the_next_job_runs(worker, desktop):
    task = start(worker, errands.linger)
    until(lambda: task.poll() or task.fraction == 0.5)
    pids = [worker.pid, *map(int, task.stage.split())]
    assert len(set(pids)) == 3
    with pytest.raises(DentalScanError, match="busy"):
        start(worker, errands.whereabouts)
    task.cancel()
    until(lambda: not any(map(errands.is_running, pids)))
    with pytest.raises(Cancelled):
        task.wait()
    assert start(worker, errands.whereabouts).wait()[0] not in pids


def test_the_worker_ends_and_leaves_no_scan_behind_when_slicer_crashes(tmp_path):
    script = """
import os, time
from dentalscan.scene.background.worker import Worker
from Testing.scene import errands
worker = Worker()
worker.submit(errands.linger_alone)
while not worker.progress():
    time.sleep(0.02)
print(worker.pid, flush=True)
os._exit(1)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    pid = int(subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, capture_output=True).stdout)
    until(lambda: not errands.is_running(pid))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("function", "argument", "cause"),
    [
        (errands.die, signal.SIGSEGV, "Segmentation fault"),
        (errands.die, signal.SIGKILL, "lack of memory"),
        (errands.fail, RuntimeError("CUDA error: no kernel image is available"), "no kernel image.*Device to CPU"),
        (errands.fail, ImportError("DLL load failed"), "DLL load failed.*uninstall PyTorch"),
    ],
)
def test_a_crash_is_reported_with_its_cause(worker, function, argument, cause):
    with pytest.raises(WorkerError, match=cause) as raised:
        start(worker, function, argument).wait()
    assert raised.value.log
    assert not worker.busy and worker.pid is None
