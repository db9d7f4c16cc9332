"""What the two modules' panels have in common: loading, background work, messages and batches."""

import contextlib
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _
from dentalscan.scene.labels import is_segmented, read_labels
from dentalscan.scene.logic import Logic
from dentalscan.scene.segmenting import TEETH_CHANGED
from dentalscan.scene.settings import Settings, fill
from dentalscan.scene.startup import register
from dentalscan.scene.task import Steps, Task
from dentalscan.segmentation.result import Segmentation
from dentalscan.study import Study

_POLL_MILLISECONDS = 50


class Panel(ScriptedLoadableModuleWidget, VTKObservationMixin):
    """A module's widget. Its .ui file has the widgets named in `setup`, and a subclass supplies the rest."""

    logic: Logic

    def __init__(self, parent: Any = None) -> None:
        self.task: Task[Any] | None = None
        self.scan: Any = None
        self._scan_observer = 0
        self.teeth: Segmentation | None = None
        self._finished: Callable[[Any], None] = lambda _result: None
        VTKObservationMixin.__init__(self)
        ScriptedLoadableModuleWidget.__init__(self, parent)

    def build(self) -> Sequence[Any]:
        """Make the logic, fill and connect the module's own widgets, and return those whose values are saved."""
        raise NotImplementedError

    def show_state(self) -> None:
        """Make the module's own widgets agree with the scene, the chosen `scan` and its `teeth`."""
        raise NotImplementedError

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        register()  # A module that was added while Slicer ran has missed the start-up.
        form = slicer.util.loadUI(self.resourcePath(f"UI/{self.moduleName}.ui"))
        self.layout.addWidget(form)
        self.ui = ui = slicer.util.childWidgetVariables(form)
        form.setMRMLScene(slicer.mrmlScene)
        fill(ui.deviceBox, [(_("Automatic"), "auto"), (_("CPU"), "cpu"), (_("NVIDIA graphics card"), "cuda")])
        fill(ui.jawBox, [(_("Recognise"), ""), (_("Upper"), "upper"), (_("Lower"), "lower")])
        shared = [ui.scanSelector, ui.jawBox, ui.deviceBox, ui.weightsPath, ui.batchInputPath, ui.batchOutputPath]
        self.settings = Settings(self.moduleName, [*shared, *self.build()], self.refresh)
        self._timer = qt.QTimer(form)
        self._timer.interval = _POLL_MILLISECONDS
        self._timer.connect("timeout()", self._poll)
        ui.cancelButton.connect("clicked()", self.cancel)
        ui.openResultsButton.connect("clicked()", lambda: self.open(ui.batchOutputPath.currentPath))
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.StartImportEvent, self._on_scene_opening)
        for event in (scene.EndCloseEvent, scene.EndImportEvent):
            self.addObserver(scene, event, self._on_scene_replaced, priority=-1.0)  # After the selectors have updated.
        self.settings.load()

    def enter(self) -> None:
        self._on_teeth_changed()

    def cleanup(self) -> None:
        self.cancel()
        self._watch(None)
        self.removeObservers()

    def refresh(self) -> None:
        """Make the whole panel agree with the scene."""
        ui = self.ui
        if ui.scanSelector.currentNode() is not self.scan:
            self._watch(ui.scanSelector.currentNode())
            ui.statusLabel.text = ""
            self._read_teeth()
        idle = self.task is None
        ui.progressBar.visible = ui.cancelButton.visible = not idle
        ui.scanSelector.enabled = idle
        ui.applyButton.enabled = idle and self.scan is not None
        ui.batchButton.enabled = idle and bool(ui.batchInputPath.currentPath and ui.batchOutputPath.currentPath)
        ui.openResultsButton.enabled = bool(ui.batchOutputPath.currentPath)
        self.show_state()

    def run(self, steps: Callable[[], Steps[Any]], finished: Callable[[Any], None]) -> None:
        """Start slow work, and call `finished` with its result."""
        self.ui.statusLabel.text = ""
        self.parent.enabled = False  # Installing packages lets clicks through.
        with self.reporting_errors():
            self.task, self._finished = self.logic.start(steps()), finished
            self.ui.progressBar.value = 0
            self._timer.start()
        self.parent.enabled = True
        self.refresh()

    def cancel(self) -> None:
        """Stop the work under way, if there is any."""
        if self.task:
            self.task.cancel()
            self.task = None
            self._timer.stop()
            self.ui.statusLabel.text = _("Cancelled.")
            self.refresh()

    def on_click(self, button: Any, action: Callable[[], object]) -> None:
        """Connect a button to an action whose errors the user is to see."""

        def act() -> None:
            with self.reporting_errors():
                action()

        button.connect("clicked()", act)

    @contextlib.contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Show an error's message, with details unless it is only about the input."""
        try:
            yield
        except Exception as error:
            self.ui.statusLabel.text = str(error)
            details = getattr(error, "log", "") or traceback.format_exc()
            extra = {} if isinstance(error, DentalScanError) else {"detailedText": details}
            slicer.util.errorDisplay(str(error), textFormat=qt.Qt.PlainText, **extra)

    def network_options(self) -> dict[str, Any]:
        """The chosen jaw, weights and device, as keyword arguments."""
        jaw, weights = self.ui.jawBox.currentData, self.ui.weightsPath.currentPath
        return {"jaw": jaw or None, "weights": weights or None, "device": self.ui.deviceBox.currentData}

    def report_study(self, study: Study) -> None:
        """Say how a batch went."""
        done = len(study.outcomes) - len(study.failed)
        lines = [_("{done} of {total} done.").format(done=done, total=len(study.outcomes))]
        self.ui.statusLabel.text = "\n".join(lines + [outcome.message for outcome in study.failed[:5]])

    def open(self, path: str | Path) -> None:
        """Show a file or folder with the system's own program."""
        qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))

    def _poll(self) -> None:
        task = self.task
        assert task is not None
        self._timer.stop()  # A dialog below would otherwise let the timer in again.
        with self.reporting_errors():
            self.task = None
            if not task.poll():
                self.task = task
                self.ui.progressBar.value = round(100 * task.fraction)
                self.ui.statusLabel.text = task.stage
                self._timer.start()
                return
            self.ui.statusLabel.text = ""
            self._finished(task.result)
        self.refresh()

    def _watch(self, scan: Any) -> None:
        """Not through the mixin, which would keep every scan that it has ever observed in memory."""
        if self.scan:
            self.scan.RemoveObserver(self._scan_observer)
        self.scan = scan
        if scan:
            self._scan_observer = scan.AddObserver(TEETH_CHANGED, self._on_teeth_changed)

    def _read_teeth(self) -> None:
        self.teeth = None
        try:
            if self.scan and self.scan.GetScene() and is_segmented(self.scan):
                self.teeth = read_labels(self.scan)
        except DentalScanError as error:
            self.ui.statusLabel.text = str(error)

    def _on_teeth_changed(self, *_event: object) -> None:
        self._read_teeth()
        self.refresh()

    def _on_scene_closing(self, *_event: object) -> None:
        self.cancel()
        self.settings.pause()

    def _on_scene_opening(self, *_event: object) -> None:
        self.settings.pause()

    def _on_scene_replaced(self, *_event: object) -> None:
        self.settings.load()
        self._on_teeth_changed()
