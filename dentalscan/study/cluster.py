"""Running tasks on a Dask cluster whose workers have DentalScan and see the same folders."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.study.processes import Answers
from dentalscan.study.task import Answer, Task, perform

_CONNECT_SECONDS = 10


def run_on_cluster(tasks: Sequence[Task], cluster: Any) -> Answers:
    """Each task's index and answer, as they finish. `cluster` is a scheduler's address, a cluster or a client.

    Dask gives the tasks of a worker that dies to the others.
    """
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
        index_of = {client.submit(perform, task, pure=False): index for index, task in enumerate(tasks)}
        stack.callback(client.cancel, list(index_of))
        for future in as_completed(list(index_of), loop=client.loop):
            try:
                answer = future.result()
            except Exception as error:
                answer = Answer(problem=f"the cluster could not run it ({type(error).__name__}: {error})")
            if answer.folder and not answer.folder.is_dir():
                answer = Answer(problem="the cluster's workers do not share this machine's output folder")
            yield index_of[future], answer
