"""A child process of a study. It answers pickled tasks from its parent, and ends the moment the parent does."""

import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue

from dentalscan.study.task import perform


def main() -> None:
    """Serve until standard input closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes are moved off the standard streams, where a library's own reading or printing would disturb them.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(sys.stderr.fileno(), 1)
    waiting: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pickle.dump(perform(pickle.loads(waiting.get())), answers)
        answers.flush()
