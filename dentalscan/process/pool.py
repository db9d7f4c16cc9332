"""Many calls on a few child processes."""

import os
import sys
import time
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from dentalscan.process.child import Child, ChildError
from dentalscan.process.machine import cores

Item = TypeVar("Item")
_POLL_SECONDS = 0.005


def map_in_children(
    function: Callable[..., Any], items: Iterable[Item], count: int
) -> Generator[tuple[Item, Any], None, None]:
    """Each item with `function(item)`, as they finish. An item is drawn only when a child is free for it.

    An item whose child fails gets a second try in a new one, and then comes with the ChildError as its result.
    """
    threads = str(max(cores() // count, 1))
    environment = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], threads)
    children = [Child([os.path.abspath(path) for path in sys.path], environment) for _ in range(count)]
    waiting = iter(items)
    running: dict[Child, tuple[Item, bool]] = {}

    def fill() -> None:
        for child, item in zip([child for child in children if child not in running], waiting, strict=False):
            child.submit(function, item)
            running[child] = item, False

    try:
        fill()
        while running:
            child = next((child for child in running if child.ready()), None)
            if child is None:
                time.sleep(_POLL_SECONDS)
                continue
            item, is_second_try = running.pop(child)
            try:
                result = child.result()
            except ChildError as error:
                if not is_second_try:
                    child.submit(function, item)
                    running[child] = item, True
                    continue
                result = error
            fill()
            yield item, result
    finally:
        for child in children:
            child.stop()
