"""Functions for the worker's tests. They need no torch, so a worker for them starts at once."""

import os
import subprocess
import sys
import time
from pathlib import Path

from dentalscan.errors import DentalScanError


def whereabouts(progress):
    print("Zähne ✓", flush=True)
    return os.getpid(), os.getcwd()


def linger(progress):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    progress(f"{os.getpid()} {child.pid}", 0.5)
    time.sleep(600)


def linger_alone(progress):
    progress(str(os.getpid()), 0.5)
    time.sleep(600)


def refuse(progress):
    raise DentalScanError("this is no jaw")


def fail(error, progress):
    raise error


def die(signal, progress):
    os.write(2, b"\xff\xfe not UTF-8\n")
    os.kill(os.getpid(), signal)


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rsplit(")")[-1].split()[0] != "Z"


def install_slowly(_step, progress):
    progress("Fetching torch", 0.4)
    time.sleep(600)
