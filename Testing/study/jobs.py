"""A job that costs nothing, for testing how studies are run. A scan is a text file that says how to behave."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_text
from dentalscan.study import SegmentationJob
from dentalscan.study.job import CaseResult, Job
from Testing.mesh.sheets import patient


@dataclass(frozen=True, kw_only=True)
class CopyJob(Job):
    extras: tuple[str, ...] = ()

    def run(self, scan, folder, stem):
        text = scan.read_text() if scan.is_file() else "bad"
        write_text(folder / f"{stem}.vtp", f"{text} {self.jaw}")
        if text == "bad":
            raise DentalScanError(f"{scan}: is not a jaw")
        if text == "bug":
            raise KeyError("oops")
        if text == "crash":
            os._exit(9)
        if text == "hang once" and not (marker := Path(f"{scan}.pid")).exists():
            write_text(marker, str(os.getpid()))
            time.sleep(60)
        for name in self.extras:
            write_text(folder / name.format(stem=stem), text)
        summary = {"text": text, "process": os.getpid()}
        return CaseResult(summary, "copied", (), lambda size: Image.new("RGB", (size, size), "blue"))


@dataclass(frozen=True, kw_only=True)
class PaintJob(SegmentationJob):
    """Real results and exports without the networks. A scan is a text file with its jaw and a number for its shape."""

    def run(self, scan, folder, stem):
        jaw, shape = scan.read_text().split()
        return self._write(patient(int(shape), jaw, scan), folder, stem)


def make(folder, files):
    for name, text in files.items():
        write_text(folder / name, text)
    return [folder / name for name in files]


def visible(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in paths if path.parts[0] != ".dentalscan")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
