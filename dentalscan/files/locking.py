"""Locks between processes. The operating system lifts them when their holder ends, however it ends."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_HELD_ELSEWHERE = (errno.EAGAIN, errno.EACCES)
_RETRY_SECONDS = 0.02


class Locked(Exception):
    """Another process or thread holds the lock."""


@contextmanager
def holding(path: Path, patience_seconds: float = 0.0) -> Iterator[bool]:
    """Hold the lock file `path`, which exists only meanwhile. Yields False on a file system that has no locks."""
    deadline = time.monotonic() + patience_seconds
    while (taken := _take(path)) is None:
        if time.monotonic() >= deadline:
            raise Locked
        time.sleep(_RETRY_SECONDS)
    file, enforced = taken
    try:
        yield enforced
    finally:
        # Windows removes only a file that nobody has open. Elsewhere it must go while it is still held.
        if sys.platform == "win32":
            file.close()
        with suppress(OSError):
            path.unlink()
        file.close()


def _take(path: Path) -> tuple[BinaryIO, bool] | None:
    file = path.open("ab")
    try:
        _lock(file.fileno())
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # Else the last holder has just removed this file.
            return file, True
    except OSError as error:
        if error.errno not in (*_HELD_ELSEWHERE, errno.ENOENT):
            return file, False
    file.close()
    return None


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
