"""Slicer's side of the worker process, which keeps torch, its memory and its crashes out of the application."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _, has_application
from dentalscan.scene.serving import LOG, PROGRESS, REPLY, REQUEST, collect, post

# Slicer adds module folders to sys.path only, so the worker is told where the package is.
_PROGRAM = "import pathlib, sys; sys.path[0] = sys.argv[1]; from dentalscan.scene.serving import serve; serve(pathlib.Path(sys.argv[2]))"  # noqa: E501
_PACKAGE_PARENT = Path(__file__).resolve().parents[2]
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class WorkerError(RuntimeError):
    """The worker failed for a reason other than bad input. `log` is the end of what it printed."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


class Worker:
    """A process that runs one function at a time and stays alive for the next. No method waits for it."""

    def __init__(self) -> None:
        self.busy = False
        self._process: subprocess.Popen[bytes] | None = None
        self._folder = Path()
        atexit.register(self.stop)

    @property
    def pid(self) -> int | None:
        """The process's number while it lives."""
        return self._process.pid if self._process and self._process.poll() is None else None

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        """Start a module-level function, which also receives `progress=`."""
        if self.busy:
            raise DentalScanError(_("DentalScan is busy with another job; wait for it or cancel it"))
        if self.pid is None:
            self.stop()
            self._launch()
        assert self._process and self._process.stdin
        (self._folder / PROGRESS).write_bytes(b"")
        post(self._folder / REQUEST, (os.getcwd(), function, arguments, options))
        with contextlib.suppress(OSError):  # A worker that has just died is reported by `result`.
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
        """What the function returned, once `ready`. Raises what went wrong."""
        self.busy = False
        if self._process is None:
            raise WorkerError(_("The worker process was stopped"), "")
        log = _tail(self._folder / LOG)
        if (self._folder / REPLY).exists():
            outcome, value = collect(self._folder / REPLY)
            if outcome == "done":
                return value
            if outcome == "refused":
                raise DentalScanError(value)
            message = _explain_exception(value)
        else:
            message = _explain_exit(self._process.returncode, log)
        self.stop()
        raise WorkerError(message, log)

    def stop(self) -> None:
        """End the process and all that it started, and remove its files. The next `submit` starts another."""
        process, self._process, self.busy = self._process, None, False
        if process is None:
            return
        _kill_tree(process)
        assert process.stdin
        with contextlib.suppress(OSError):
            process.stdin.close()
        process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _launch(self) -> None:
        python = shutil.which("PythonSlicer") if has_application() else sys.executable
        if not python:
            raise WorkerError(_("PythonSlicer was not found; reinstall 3D Slicer"), "")
        self._folder = Path(tempfile.mkdtemp(prefix="dentalscan-"))
        with (self._folder / LOG).open("wb") as log:
            self._process = subprocess.Popen(
                [python, "-c", _PROGRAM, _PACKAGE_PARENT, self._folder],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
                start_new_session=True,
                creationflags=_NO_WINDOW,
            )


@functools.cache
def shared_worker() -> Worker:
    """The one worker that both modules and the console use, so that torch loads once."""
    return Worker()


def _kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """PythonSlicer is only a launcher, and a batch has processes of its own, so one kill is not enough."""
    if sys.platform == "win32":
        if process.poll() is None:
            command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
            subprocess.run(command, capture_output=True, creationflags=_NO_WINDOW)
            process.kill()
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _tail(path: Path, size: int = 8000) -> str:
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read().decode("utf-8", errors="replace")
    return ""


def _explain_exception(cause: str) -> str:
    if cause.startswith(("ImportError", "ModuleNotFoundError")) or "DLL" in cause:
        advice = _("Open the PyTorch Utils module, uninstall PyTorch, restart Slicer and try again.")
        return _("A Python package is damaged or missing ({cause}). {advice}").format(cause=cause, advice=advice)
    if "CUDA" in cause:
        return _("The graphics card failed ({cause}). Set Device to CPU and try again.").format(cause=cause)
    return _("The computation failed ({cause})").format(cause=cause)


def _explain_exit(code: int, log: str) -> str:
    lines = log.strip().splitlines()
    fatal = [line for line in lines if line.startswith(("Fatal Python error", "Windows fatal exception"))]
    if fatal:
        cause = fatal[-1]
    elif code in (-9, 137):
        cause = _("it was killed, probably for lack of memory")
    else:
        cause = lines[-1] if lines else _("it left no message")
    return _("The worker process ended with code {code}: {cause}").format(code=code, cause=cause)
