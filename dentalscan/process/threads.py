"""Using several cores in a way that holds up when other programs use them too.

Torch and the BLAS split each small operation over all cores and spin until every part is done. When one core is busy
elsewhere, each of a scan's thousands of operations waits for its turn there, and the whole takes ten times as long. So
each operation gets one thread, and whole passes run side by side, which meet only once.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from dentalscan.process.machine import cores

Item = TypeVar("Item")
Value = TypeVar("Value")

_lock = threading.Lock()
_limits: list[ExitStack] = []


@contextmanager
def one_thread_per_operation() -> Iterator[None]:
    """Hold the BLAS, and torch if it is loaded, to one thread. The settings return when the last such block ends."""
    with _lock:
        _limits.append(limits := ExitStack())
        limits.enter_context(_libraries().limit(limits=1, user_api="blas"))
        if (torch := sys.modules.get("torch")) and (threads := torch.get_num_threads()) > 1:
            limits.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            _limits.pop().close()  # The latest, whoever made it, so that the first settings are the last to return.


def threads_to_use() -> int:
    """One a core within `one_thread_per_operation`, or as many as OMP_NUM_THREADS allows. Elsewhere, one."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked) if asked.isdigit() else cores(), 1) if _limits else 1


def side_by_side(function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """`function` of each item, on `threads_to_use` threads. The caller's is one of them, since its memory is warm."""
    threads = max(min(threads_to_use(), len(items)), 1)
    own = len(items) // threads
    others = [_helpers(threads - 1, os.getpid()).submit(function, item) for item in items[own:]]
    try:
        return [*map(function, items[:own]), *(other.result() for other in others)]
    finally:
        wait(others)


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """Kept for the next call, but not for a forked `process`, which has none of its parent's threads."""
    return ThreadPoolExecutor(count, "dentalscan")


@cache
def _libraries() -> Any:
    """The thread pools of numpy and scipy, which bring a BLAS each. Finding them takes milliseconds."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
