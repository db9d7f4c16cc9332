"""How much of this machine a run may use."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_BYTES_EACH = 1_500_000_000
_MOST_ON_A_GPU = 4
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """The bytes that can be had without swapping, and within a container's limit."""
    import psutil

    limits = [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)


def usual_workers(device: str) -> int:
    """One for each core, as far as memory allows."""
    limits = [cores(), free_memory() // _BYTES_EACH]
    if device != "cpu" and shutil.which("nvidia-smi"):
        limits.append(_MOST_ON_A_GPU)
    return max(min(limits), 1)
