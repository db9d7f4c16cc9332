"""Running pip, in the worker process: Slicer stays usable, shows the progress and can cancel."""

import os
import re
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from dentalscan.process.child import NO_WINDOW
from dentalscan.progress import Progress

_LOG_LINES = 200
_PIP_WITH_RAW_PROGRESS = (24, 1)


@dataclass(frozen=True)
class Install:
    """`python -m <installer> install <arguments>`, with the versions in `pins` held."""

    installer: str
    arguments: tuple[str, ...]
    pins: tuple[str, ...]


def release(version: str) -> tuple[int, ...]:
    """The first two numbers of a version, for comparing."""
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def install(step: Install, progress: Progress) -> str | None:
    """Run the installer. Returns None, or the end of what it printed if it failed."""
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder) / "constraints.txt"
        pins.write_text("".join(f"{pin}\n" for pin in step.pins))
        options = ["--only-binary=:all:", "--no-input", "--retries=2", f"--constraint={pins}"]
        if release(metadata.version("pip")) >= _PIP_WITH_RAW_PROGRESS:
            options.append("--progress-bar=raw")
        return _run([sys.executable, "-m", step.installer, "install", *options, *step.arguments], progress)


def _run(command: Sequence[str], progress: Progress) -> str | None:
    log: deque[str] = deque(maxlen=_LOG_LINES)
    stage = "Looking for packages"
    progress(stage, 0.0)
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"},
        creationflags=NO_WINDOW,
    ) as process:
        for line in process.stdout or ():
            if counts := re.match(r"Progress (\d+) of (\d+)", line):
                progress(stage, int(counts[1]) / max(int(counts[1]), int(counts[2]), 1))
                continue
            log.append(line)
            if package := re.match(r"(?:Collecting |Processing (?:.*[\\/])?)(\w+)", line):
                progress(stage := f"Fetching {package[1]}", 0.0)
            elif line.startswith("Installing collected packages"):
                progress(stage := "Unpacking the packages, which can take a few minutes", 0.0)
    return None if process.returncode == 0 else "".join(log) + f"\nExit code {process.returncode}"
