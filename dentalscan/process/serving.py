"""The child's side of a child process, and the files through which the two sides talk.

A line on standard input says that a request is ready; the end of that input means stop. Everything else goes through
files in a private folder, which the parent can poll on every platform without a thread.
"""

import faulthandler
import gc
import json
import os
import pickle
import queue
import shutil
import signal
import threading
import traceback
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError

REQUEST, PROGRESS, REPLY, LOG = "request", "progress", "reply", "log"


def post(path: Path, value: Any) -> None:
    """Write a value so that the other side sees all of it or nothing."""
    partial = path.with_suffix(".partial")
    # Protocol 4 is the newest in which numpy 1.26 reads the arrays of numpy 2.
    partial.write_bytes(pickle.dumps(value, protocol=4))
    partial.replace(path)


def collect(path: Path) -> Any:
    """Read and remove what the other side posted."""
    content = path.read_bytes()
    path.unlink()
    return pickle.loads(content)


def serve(private_folder: str) -> None:
    """Answer requests until standard input closes."""
    folder = Path(private_folder)
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what an interruption means.
    gc.set_threshold(100_000)  # Frequent collections slow the import of torch.
    # On Windows, loading a DLL can hang while a thread waits on descriptor 0, so wait on a copy.
    orders = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(orders, requests, folder), daemon=True).start()
    while requests.get():
        post(folder / REPLY, _answer(folder))
        gc.collect(0)


def _listen(orders: int, requests: "queue.Queue[bytes]", folder: Path) -> None:
    while order := os.read(orders, 1):
        requests.put(order)
    shutil.rmtree(folder, ignore_errors=True)  # The parent may have crashed, and the folder may hold a scan.
    os._exit(0)


def _answer(folder: Path) -> tuple[str, Any]:
    """("done", the result), ("refused", a message for the user) or ("failed", a one-line cause)."""

    def progress(stage: str, fraction: float) -> None:
        with (folder / PROGRESS).open("a", encoding="utf-8") as file:
            print(json.dumps([stage, float(fraction)]), file=file)

    try:
        directory, function, arguments, options = collect(folder / REQUEST)
        os.chdir(directory)
        return "done", function(*arguments, progress=progress, **options)
    except DentalScanError as error:
        return "refused", str(error)
    except Exception as error:
        traceback.print_exc()
        return "failed", f"{type(error).__name__}: {error}"
