"""Where a study's assignments run: in this process, in children on this machine's cores, or on a Dask cluster."""

import gc
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.placing import FinishedFiles
from dentalscan.process.child import ChildError
from dentalscan.process.machine import usual_workers
from dentalscan.process.pool import map_in_children
from dentalscan.study.assignment import Answer, Assignment, perform

Answers = Generator[tuple[Assignment, Answer], None, None]
_CONNECT_SECONDS = 10


def dispatch(assignments: Iterator[Assignment], device: str, workers: int | None, cluster: Any) -> Answers:
    """Each assignment with its answer, as they finish. `cluster` is a scheduler's address, a cluster or a client."""
    first = list(islice(assignments, 1 if workers == 1 else 2))
    everything = chain(first, assignments)
    if cluster is not None and first:
        return _on_cluster(everything, cluster)
    if len(first) < 2:
        return _here(everything)
    return _in_children(everything, workers or usual_workers(device))


def _here(assignments: Iterator[Assignment]) -> Answers:
    for assignment in assignments:
        yield assignment, perform(assignment)
        gc.collect(0)  # The command makes collections rare, and a cycle can hold a whole scan.


def _in_children(assignments: Iterator[Assignment], workers: int) -> Answers:
    with closing(map_in_children(perform, assignments, workers)) as answers:
        for assignment, answer in answers:
            if isinstance(answer, ChildError):
                ending = "failed" if answer.code is None else f"ended with code {answer.code}"
                answer = DentalScanError(f"the process working on it {ending}: {answer}")
            yield assignment, answer


def _on_cluster(assignments: Iterator[Assignment], cluster: Any) -> Answers:
    """The workers have DentalScan and see the same folders. Dask gives the work of one that dies to the others."""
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
        assignment_of = {client.submit(perform, assignment, pure=False): assignment for assignment in assignments}
        stack.callback(client.cancel, list(assignment_of))
        for future in as_completed(list(assignment_of), loop=client.loop):
            try:
                answer = future.result()
            except Exception as error:
                answer = DentalScanError(f"the cluster could not run it ({type(error).__name__}: {error})")
            if isinstance(answer, FinishedFiles) and not answer.folder.is_dir():
                answer = DentalScanError("the cluster's workers do not share this machine's output folder")
            yield assignment_of[future], answer
