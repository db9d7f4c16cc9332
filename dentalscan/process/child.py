"""The parent's side of a child process."""

import atexit
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import explaining
from dentalscan.process.serving import LOG, PROGRESS, REPLY, REQUEST, collect, post

_PROGRAM = "import sys; sys.path[:1] = sys.argv[2:]; from dentalscan.process.serving import serve; serve(sys.argv[1])"
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_LOG_BYTES = 8000
# How a kill shows: by itself, through a shell, and through PythonSlicer or Windows, which both report 1.
_KILLED = (-9, 137, 1)


class ChildError(RuntimeError):
    """A child failed for a reason other than bad input.

    `code` is its exit code, or None if the function raised. `log` is the end of what it printed.
    """

    def __init__(self, cause: str, log: str, code: int | None = None) -> None:
        super().__init__(cause)
        self.log, self.code = log, code


class Child:
    """A process that runs one function at a time and stays alive for the next. No method waits for it.

    It imports from `paths` first, and ends when this process does, however that ends.
    """

    def __init__(self, paths: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self.busy = False
        self._paths, self._environment = paths, environment or {}
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = Path()

    @property
    def pid(self) -> int | None:
        """The process's number while it lives."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def python(self) -> str:
        """The interpreter to start."""
        return sys.executable

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        """Start a module-level function, which also receives `progress=`."""
        with explaining(tempfile.gettempdir()):
            if self.pid is None:
                self.stop()
                self._launch()
            (self._folder / PROGRESS).write_bytes(b"")
            post(self._folder / REQUEST, (os.getcwd(), function, arguments, options))
        assert self._process and self._process.stdin
        with contextlib.suppress(OSError):  # A child that has just died is reported by `result`.
            self._process.stdin.write(b"\n")
        self.busy = True

    def progress(self) -> tuple[str, float] | None:
        """The running function's latest stage and fraction done."""
        lines = _tail(self._folder / PROGRESS).split("\n")[:-1]
        return tuple(json.loads(lines[-1])) if lines else None

    def ready(self) -> bool:
        """Whether the function has ended, one way or another."""
        return (self._folder / REPLY).exists() or self.pid is None

    def result(self) -> Any:
        """What the function returned, once `ready`. Raises its DentalScanError, or a ChildError."""
        self.busy = False
        if self._process is None:
            raise ChildError("it was stopped", "")
        log = _tail(self._folder / LOG)
        if (self._folder / REPLY).exists():
            outcome, value = collect(self._folder / REPLY)
            if outcome == "done":
                return value
            if outcome == "refused":
                raise DentalScanError(value)
            error = ChildError(value, log)
        else:
            error = ChildError(_cause_of_death(self._process.returncode, log), log, self._process.returncode)
        self.stop()
        raise error

    def stop(self) -> None:
        """End the process and all that it started, and remove its files. The next `submit` starts another."""
        process, self._process, self.busy = self._process, None, False
        if process is None:
            return
        atexit.unregister(self.stop)
        _kill_tree(process)
        assert process.stdin
        with contextlib.suppress(OSError):
            process.stdin.close()
        process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _launch(self) -> None:
        python = self.python()
        self._folder = Path(tempfile.mkdtemp(prefix="dentalscan-"))
        with (self._folder / LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [python, "-c", _PROGRAM, self._folder, *self._paths],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env={**os.environ, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1", **self._environment},
                start_new_session=True,
                creationflags=NO_WINDOW,
            )
        atexit.register(self.stop)


def _kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """PythonSlicer and a Windows virtual environment's Python are only launchers, so one kill is not enough."""
    if sys.platform == "win32":
        if process.poll() is None:
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, creationflags=NO_WINDOW)
            process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _tail(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LOG_BYTES))
        return file.read().decode("utf-8", errors="replace")
    return ""


def _cause_of_death(code: int, log: str) -> str:
    """A crash or an error leaves its trace in the log. Only a kill leaves none."""
    lines = log.strip().splitlines()
    if fatal := [line for line in lines if line.startswith(("Fatal Python error", "Windows fatal exception"))]:
        return fatal[-1]
    if code in _KILLED and "Traceback" not in log:
        return "it was killed, probably for lack of memory"
    return lines[-1] if lines else "it left no message"
