"""Where a study's tasks run: in this process, in children on this machine's cores, or on a Dask cluster."""

import gc
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.placing import Made
from dentalscan.process.child import ChildError
from dentalscan.process.machine import usual_workers
from dentalscan.process.pool import map_in_children
from dentalscan.study.task import Answer, Assignment, perform

Answers = Generator[tuple[Assignment, Answer], None, None]
_CONNECT_SECONDS = 10


def dispatch(tasks: Iterator[Assignment], device: str, workers: int | None, cluster: Any) -> Answers:
    """Each task with its answer, as they finish. `cluster` is a scheduler's address, a cluster or a client."""
    first = list(islice(tasks, 1 if workers == 1 else 2))
    everything = chain(first, tasks)
    if cluster is not None and first:
        return _on_cluster(everything, cluster)
    if len(first) < 2:
        return _here(everything)
    return _in_children(everything, workers or usual_workers(device))


def _here(tasks: Iterator[Assignment]) -> Answers:
    for task in tasks:
        yield task, perform(task)
        gc.collect(0)  # The command makes collections rare, and a cycle can hold a whole scan.


def _in_children(tasks: Iterator[Assignment], workers: int) -> Answers:
    with closing(map_in_children(perform, tasks, workers)) as answers:
        for task, answer in answers:
            if isinstance(answer, ChildError):
                ending = "failed" if answer.code is None else f"ended with code {answer.code}"
                answer = DentalScanError(f"the process working on it {ending}: {answer}")
            yield task, answer


def _on_cluster(tasks: Iterator[Assignment], cluster: Any) -> Answers:
    """The workers have DentalScan and see the same folders. Dask gives the tasks of one that dies to the others."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise DentalScanError('a cluster needs Dask: pip install "dentalscan[cluster]"') from None
    with ExitStack() as stack:
        try:
            client = cluster
            if not isinstance(cluster, Client):
                client = stack.enter_context(Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise DentalScanError(f"{cluster}: no Dask scheduler answers there ({error})") from error
        task_of = {client.submit(perform, task, pure=False): task for task in tasks}
        stack.callback(client.cancel, list(task_of))
        for future in as_completed(list(task_of), loop=client.loop):
            try:
                answer = future.result()
            except Exception as error:
                answer = DentalScanError(f"the cluster could not run it ({type(error).__name__}: {error})")
            if isinstance(answer, Made) and not answer.folder.is_dir():
                answer = DentalScanError("the cluster's workers do not share this machine's output folder")
            yield task_of[future], answer
