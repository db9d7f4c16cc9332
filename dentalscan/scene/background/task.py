"""Work that alternates between the scene and the worker process, without threads.

Such work is written once, as a generator that yields a `functools.partial` for each call to make in the worker and
receives its result. It yields None to let the application answer between two long steps of its own.
A panel polls the `Task` from a timer; a script waits for it.
"""

import time
from collections.abc import Generator
from functools import partial
from typing import Any, Generic, TypeVar

from dentalscan.progress import Progress
from dentalscan.scene.application import _, process_events
from dentalscan.scene.background.worker import Worker

Result = TypeVar("Result")
Steps = Generator[partial[Any] | None, Any, Result]


class Cancelled(Exception):
    """The user stopped a task."""


class Task(Generic[Result]):
    """Steps under way. They run up to their first call at once, so bad arguments raise here."""

    result: Result

    def __init__(self, steps: Steps[Result], worker: Worker) -> None:
        self.stage, self.fraction = _("Starting"), 0.0
        self._steps, self._worker = steps, worker
        self._done = self._cancelled = False
        self._replies: list[Any] = []
        self._advance(None)

    def poll(self) -> bool:
        """Go on without waiting. True once `result` is set; raises if the task failed.

        One call fetches the worker's reply and the next uses it, so that the application can answer in between.
        """
        if self._cancelled:
            raise Cancelled
        if self._replies:
            self._done = True
            self._advance(self._replies.pop())
        elif not self._done:
            self.stage, self.fraction = self._worker.progress() or (self.stage, self.fraction)
            if self._worker.ready():
                self._done = True  # It stays so if the worker failed.
                self._replies, self._done = [self._worker.result()], False
        return self._done

    def cancel(self) -> None:
        """Stop the worker now, and take no further step."""
        if not self._done:
            self._done = self._cancelled = True
            if not self._replies:
                self._worker.stop()
            self._steps.close()

    def wait(self, progress: Progress | None = None) -> Result:
        """Block until the result is there, keeping the application responsive."""
        reported = None
        try:
            while not self.poll():
                if progress and reported != (self.stage, self.fraction):
                    progress(*(reported := (self.stage, self.fraction)))
                process_events()
                time.sleep(0.01)
        finally:
            self.cancel()
        return self.result

    def _advance(self, value: Any) -> None:
        try:
            call = self._steps.send(value)
        except StopIteration as end:
            self.result, self._done = end.value, True
        else:
            if call is None:
                self._replies.append(None)
            else:
                self._worker.submit(call.func, *call.args, **call.keywords)
                self.stage, self.fraction = _("Starting"), 0.0
            self._done = False
