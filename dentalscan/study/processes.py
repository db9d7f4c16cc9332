"""Running tasks on this machine's cores.

These are plain child processes: `multiprocessing` would run a user's script again in each, and cannot say which task
a crash belonged to.
"""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from queue import SimpleQueue

from dentalscan.study.task import Answer, Task, perform

Answers = Generator[tuple[int, Answer], None, None]
_MEMORY_EACH = 1.5e9
_MOST_ON_A_GPU = 4


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usual_workers(device: str) -> int:
    """One for each core, as far as memory allows."""
    limits = [cores()]
    if hasattr(os, "sysconf"):
        limits.append(int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / _MEMORY_EACH))
    if device != "cpu" and shutil.which("nvidia-smi"):
        limits.append(_MOST_ON_A_GPU)
    return max(min(limits), 1)


def run_here(tasks: Sequence[Task]) -> Answers:
    """One after another, in this process."""
    for index, task in enumerate(tasks):
        yield index, perform(task)
        gc.collect(0)  # The command makes collections rare, and a cycle can hold a whole scan.


def run_in_processes(tasks: Sequence[Task], workers: int) -> Answers:
    """Each task's index and answer, as they finish. A task whose process dies gets one more try."""
    children = [_Child(max(cores() // workers, 1)) for _ in range(workers)]
    idle: SimpleQueue[_Child] = SimpleQueue()
    for child in children:
        idle.put(child)

    def answer(index: int) -> tuple[int, Answer]:
        child = idle.get()
        try:
            return index, child.ask(tasks[index]) or child.ask(tasks[index]) or Answer(problem=child.last_words)
        finally:
            idle.put(child)

    with ThreadPoolExecutor(workers) as threads:
        try:
            for future in as_completed([threads.submit(answer, index) for index in range(len(tasks))]):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for child in children:
                child.dismiss()


class _Child:
    """A worker process that is started when it is first needed, and again after it dies."""

    def __init__(self, threads: int) -> None:
        self.last_words = ""
        self._threads = threads
        self._process: subprocess.Popen[bytes] | None = None
        self._dismissed = False
        self._lock = threading.Lock()

    def ask(self, task: Task) -> Answer | None:
        """None if the process ended without an answer."""
        with self._lock:
            if self._dismissed:
                return None
            process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(pickle.dumps(task), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._stop()
            return None

    def dismiss(self) -> None:
        """End the process for good, whatever it is doing."""
        self._dismissed = True
        self._stop()

    def _start(self) -> subprocess.Popen[bytes]:
        settings = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(self._threads))
        settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        return subprocess.Popen(
            [sys.executable, "-P", "-c", "from dentalscan.study.worker import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | settings,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return
            # Closing its input ends a worker even behind a launcher, which a kill would not.
            with suppress(OSError), process:
                assert process.stdin
                process.stdin.close()
            with self._log as log:
                log.seek(0)
                said = log.read().decode(errors="replace").strip().splitlines()
            cause = said[-1] if said and process.returncode > 0 else "it may have run out of memory"
            self.last_words = f"the process working on it ended with code {process.returncode}: {cause}"
