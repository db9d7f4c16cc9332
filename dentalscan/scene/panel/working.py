"""A panel's background work, its progress bar and its messages."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _
from dentalscan.scene.background.task import Steps, Task
from dentalscan.scene.logic import Logic
from dentalscan.study import Study

if TYPE_CHECKING:
    from qt import QPushButton, QTimer, QWidget


Form = SimpleNamespace  # The widgets of a .ui file, as attributes by their names.
_POLL_MILLISECONDS = 30
_FAILURES_LISTED = 5


class WorkingPanel(ScriptedLoadableModuleWidget):
    """Runs one task at a time. Its `ui` has a `statusLabel` and a `progressBar`."""

    logic: Logic
    ui: Form

    def __init__(self, parent: QWidget | None = None) -> None:
        self.task: Task[Any] | None = None
        self.standing_message, self._ended = "", False
        self._finished: Callable[[Any], None] = lambda _result: None
        self._refused: Callable[[DentalScanError], None] = self.report
        ScriptedLoadableModuleWidget.__init__(self, parent)

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self._timer = self.new_timer(_POLL_MILLISECONDS, self._poll)

    def refresh(self) -> None:
        """Make the whole panel agree with the scene and the task."""
        raise NotImplementedError

    def new_timer(self, milliseconds: int, action: Callable[[], None]) -> QTimer:
        """A timer that calls `action` once, this long after it was last started."""
        timer = qt.QTimer(self.parent)
        timer.interval = milliseconds
        timer.setSingleShot(True)
        timer.connect("timeout()", action)
        return timer

    def say(self, text: str) -> None:
        """Set the line under Apply. With nothing to say, it shows the `standing_message`."""
        self.ui.statusLabel.text = text or self.standing_message
        self.ui.statusLabel.visible = bool(text or self.standing_message)

    def run(
        self,
        steps: Callable[[], Steps[Any]],
        finished: Callable[[Any], None],
        refused: Callable[[DentalScanError], None] | None = None,
    ) -> None:
        """Start slow work, and call `finished` with its result. Bad input goes to `refused`, or else to a dialog."""
        self._finished, self._refused = finished, refused or self.report
        self.say("")
        try:
            self.task, self._ended = self.logic.start(steps()), False
            self._show_progress(self.task)
        except Exception as error:
            self._fail(error)
        self.refresh()

    def cancel(self) -> None:
        """Stop the work under way, if there is any."""
        if self.task:
            self.task.cancel()
            self.task = None
            self._timer.stop()
            self.say(_("Cancelled."))
            self.refresh()

    def on_click(self, button: QPushButton, action: Callable[[], object]) -> None:
        """Connect a button to an action whose errors the user is to see."""

        def act() -> None:
            with self.reporting_errors():
                action()
            self.refresh()

        button.connect("clicked()", act)

    @contextlib.contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Clear the last message, and show an error's own, with details unless it is only about the input."""
        self.say("")
        try:
            yield
        except Exception as error:
            self.report(error)

    def report(self, error: Exception) -> None:
        """Tell the user what went wrong."""
        self.say(str(error))
        details = getattr(error, "log", "") or traceback.format_exc()
        extra = {} if isinstance(error, DentalScanError) else {"detailedText": details}
        slicer.util.errorDisplay(str(error), textFormat=qt.Qt.PlainText, **extra)

    def report_study(self, study: Study) -> None:
        """Say how a batch went."""
        done = len(study.outcomes) - len(study.failed)
        lines = [_("{done} of {total} done.").format(done=done, total=len(study.outcomes))]
        self.say("\n".join(lines + [outcome.message for outcome in study.failed[:_FAILURES_LISTED]]))

    def open(self, path: str | Path) -> None:
        """Show a file or folder with the system's own program."""
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))

    def _show_progress(self, task: Task[Any]) -> None:
        self.ui.progressBar.maximum = 100 if task.fraction else 0  # Without a fraction, the bar sweeps to and fro.
        self.ui.progressBar.value = round(100 * task.fraction)
        self.say(task.stage)
        self._timer.start()

    def _poll(self) -> None:
        task = self.task
        if task is None:
            return
        try:
            if not self._ended:
                self._ended = task.poll()  # The result is shown at the next tick, to keep each pause short.
                self._show_progress(task)
                return
            self.task = None
            self.say("")
            self._finished(task.result)
        except Exception as error:
            self._fail(error)
        self.refresh()

    def _fail(self, error: Exception) -> None:
        self.task = None
        self.say("")
        if isinstance(error, DentalScanError):
            self._refused(error)
        else:
            self.report(error)
