"""What the two modules' panels have in common: the chosen scan, its teeth, the views and the saved choices."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import qt
import slicer

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _, hold_frame, one_frame
from dentalscan.scene.mrml.cases import is_bite, proposed_antagonist, scans_in
from dentalscan.scene.mrml.labels import is_segmented, read_labels
from dentalscan.scene.mrml.models import first_hit
from dentalscan.scene.mrml.nodes import find_child, placed_points
from dentalscan.scene.mrml.observing import Observers, open_panels
from dentalscan.scene.mrml.teeth import number_texts
from dentalscan.scene.mrml.views import look_at_jaw, look_at_surface
from dentalscan.scene.panel.borrowing import Properties
from dentalscan.scene.panel.captions import Caption
from dentalscan.scene.panel.chart import ToothChart
from dentalscan.scene.panel.selectors import ScanSelectors
from dentalscan.scene.panel.settings import PanelSettings, fill
from dentalscan.scene.panel.working import WorkingPanel
from dentalscan.scene.panel.workspace import THREE_D, Workspace, scan_properties
from dentalscan.scene.segmenting import TEETH_CHANGED, notation_of
from dentalscan.scene.startup import register
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import Jaw, jaw_of

if TYPE_CHECKING:
    from qt import QWidget
    from slicer import vtkMRMLModelNode, vtkMRMLNode


class Panel(WorkingPanel):
    """A module's widget. Its .ui file has the widgets named in `setup`, and a subclass supplies the rest."""

    LAYOUT = slicer.vtkMRMLLayoutNode.SlicerLayoutOneUp3DView
    chart: ToothChart

    def __init__(self, parent: QWidget | None = None) -> None:
        self.scan: vtkMRMLModelNode | None = None
        self.guessed_scan: vtkMRMLModelNode | None = None  # The scan that the panel chose, and not the user.
        self.teeth: Segmentation | None = None
        self.workspace = Workspace(self.LAYOUT, self._on_ray)
        self.observers, self._scan_observers = Observers(), Observers()
        self._entered = self._refreshing = self._closed = False
        super().__init__(parent)

    def build(self) -> tuple[Sequence[QWidget], Sequence[QWidget]]:
        """Make the logic and the chart, and connect the module's own widgets.

        Returns those whose values are saved: first the ones about a patient, then the clinic's own preferences.
        """
        raise NotImplementedError

    def show_state(self) -> None:
        """Make the module's own widgets agree with the scene, the chosen `scan` and its `teeth`."""
        raise NotImplementedError

    def on_scan_chosen(self, previous: vtkMRMLModelNode | None) -> None:
        """Forget what was chosen for the previous scan."""
        self.chart.select(None)
        self.settings.reset([self.ui.jawBox])

    def on_scene_replaced(self) -> None:
        """Forget the scene that was closed, or take up the one that was opened."""

    def on_surface_click(self, number: int, point: np.ndarray) -> None:
        """Answer a click on the numbered scan, at a world point with this label."""

    def preferred_scan(self, scans: Sequence[vtkMRMLModelNode]) -> vtkMRMLModelNode | None:
        """The scan to start with."""
        return next((scan for scan in scans if not is_bite(scan)), None)

    def shown_nodes(self) -> Sequence[vtkMRMLNode | None]:
        """The scan's results that this module shows beside its numbers."""
        return ()

    def staging(self) -> tuple[Properties, Mapping[str, Sequence[Caption]]]:
        """The display properties to hold while the module is open, and the captions of each view."""
        numbers = find_child(self.scan, "numbers") if self.teeth else None
        shown = [numbers, *self.shown_nodes()]
        properties = dict(scan_properties(self.logic.scene, self.scan, shown, self.ui.othersCheck.checked))
        if not (self.teeth and numbers):
            return properties, {}
        properties[numbers.GetDisplayNode(), "PointLabelsVisibility"] = False
        texts = number_texts(self.teeth, notation_of(self.scan)).items()
        pairs = zip(texts, placed_points(numbers), strict=False)
        return properties, {THREE_D: [Caption(text, at, chosen=n == self.chart.selected) for (n, text), at in pairs]}

    def look(self) -> None:
        """Turn the views to the work in hand."""
        if self.teeth:
            look_at_jaw(self.logic.scene, self.teeth, self.workspace.aspect())
        elif self.scan:
            look_at_surface(self.scan, self.workspace.aspect())

    def setup(self) -> None:
        super().setup()
        register()  # A module that was added while Slicer ran has missed the start-up.
        form = slicer.util.loadUI(self.resourcePath(f"UI/{self.moduleName}.ui"))
        self.layout.addWidget(form)
        self.ui = ui = slicer.util.childWidgetVariables(form)
        form.setMRMLScene(slicer.mrmlScene)
        self._soon = self.new_timer(0, self.refresh)
        self._look_soon = self.new_timer(0, self.look)  # The views have their new sizes by then.
        self._enter_soon = self.new_timer(0, self.enter)
        fill(ui.deviceBox, [(_("Automatic"), "auto"), (_("CPU"), "cpu"), (_("NVIDIA graphics card"), "cuda")])
        fill(ui.jawBox, [(_("Recognise"), ""), (_("Upper"), "upper"), (_("Lower"), "lower")])
        patients, clinics = self.build()
        patients = [ui.scanSelector, ui.jawBox, ui.othersCheck, ui.batchInputPath, ui.batchOutputPath, *patients]
        self.settings = PanelSettings(
            self.moduleName, patients, [ui.deviceBox, ui.weightsPath, *clinics], self.on_input
        )
        self._selectors = ScanSelectors(self.settings.selectors, self.observers, self.refresh_soon)
        ui.cancelButton.connect("clicked()", self.cancel)
        self.on_click(ui.loadButton, self._load_case)
        self.on_click(ui.openResultsButton, lambda: self.open(ui.batchOutputPath.currentPath))
        scene = slicer.mrmlScene
        # Before Slicer notes the layout that it is to come back to, and after the selectors have updated.
        self.observers.add(scene, [scene.StartCloseEvent], self._on_scene_closing, priority=100.0)
        self.observers.add(scene, [scene.StartImportEvent], self._on_scene_opening, priority=100.0)
        self.observers.add(scene, [scene.EndCloseEvent, scene.EndImportEvent], self._on_scene_replaced, priority=-1.0)
        self._load_settings()
        if getattr(self.parent, "isEntered", False):  # Reload makes a new panel without entering it.
            self._enter_soon.start()

    @one_frame()
    def enter(self) -> None:
        self._entered = True
        open_panels(self.logic.scene).add(id(self))
        self.workspace.open()
        self.refresh()
        self._look_soon.start()

    def exit(self) -> None:
        hold_frame()  # The next module may change the views again.
        self._entered = False
        open_panels(self.logic.scene).discard(id(self))
        self._look_soon.stop()
        self._enter_soon.stop()
        self.workspace.close()

    def cleanup(self) -> None:
        self.cancel()
        self.exit()
        self._closed = True
        self.observers.clear()
        self._scan_observers.clear()

    @property
    def busy(self) -> bool:
        """Whether work is under way or about to start."""
        return self.task is not None or any(timer.active for timer in (self._soon, self._look_soon, self._enter_soon))

    def case_jaws(self) -> dict[Jaw, tuple[vtkMRMLModelNode, Segmentation]]:
        """The model and teeth of the chosen scan and, if its case has one, of the other jaw."""
        if self.teeth is None:
            return {}
        jaws = {self.teeth.jaw: (self.scan, self.teeth)}
        with contextlib.suppress(DentalScanError):  # It says what is wrong with it once it is chosen.
            if other := proposed_antagonist(self.scan):
                jaws[read_labels(other).jaw] = other, read_labels(other)
        return jaws

    def turn_to_jaw_of(self, number: int) -> None:
        """Choose the case's scan that holds this tooth."""
        if jaw := self.case_jaws().get(jaw_of(number)):
            self.ui.scanSelector.setCurrentNode(jaw[0])

    def on_input(self) -> None:
        """The user has changed a saved widget, so the last message no longer holds."""
        if self.task is None:
            self.say("")
        self.refresh()

    def refresh_soon(self, *_event: object) -> None:
        """Refresh once the scene has settled."""
        self._soon.start()

    def refresh(self) -> None:
        """Make the whole panel and the views agree with the scene."""
        if self._refreshing or self._closed or self.settings.paused:
            return
        self._refreshing = True
        try:
            self._refresh()
        finally:
            self._refreshing = False

    def network_options(self) -> dict[str, Any]:
        """The chosen jaw, weights and device, as keyword arguments."""
        jaw, weights = self.ui.jawBox.currentData, self.ui.weightsPath.currentPath
        return {"jaw": jaw or None, "weights": weights or None, "device": self.ui.deviceBox.currentData}

    @one_frame()
    def _refresh(self) -> None:
        ui, previous = self.ui, self.scan
        self._selectors.update()
        if ui.scanSelector.currentNode() is None:
            self._guess_scan(scans_in(self.logic.scene))
        self._watch(ui.scanSelector.currentNode())
        self._read_teeth()
        if self.scan is not previous:
            self.on_scan_chosen(previous)
        idle = self.task is None
        ui.progressBar.visible = ui.cancelButton.visible = not idle
        ui.applyButton.visible = ui.scanSelector.enabled = ui.loadButton.enabled = idle
        ui.applyButton.enabled = idle and self.scan is not None
        ui.batchButton.enabled = idle and bool(ui.batchInputPath.currentPath and ui.batchOutputPath.currentPath)
        ui.openResultsButton.enabled = bool(ui.batchOutputPath.currentPath)
        self.show_state()
        if self.workspace.is_open:
            self.workspace.show(*self.staging())
            if self.scan is not previous:
                self.look()

    def _load_case(self) -> None:
        kinds = _("Scans") + " (*.stl *.ply *.obj *.vtk *.vtp)"
        if paths := qt.QFileDialog.getOpenFileNames(self.parent, _("Choose all the scans of one case"), "", kinds):
            self.run(lambda: self.logic.load_case_steps(paths), self._guess_scan)

    def _guess_scan(self, scans: Sequence[vtkMRMLModelNode]) -> None:
        self.guessed_scan = self.preferred_scan(scans)
        self.ui.scanSelector.setCurrentNode(self.guessed_scan)

    def _watch(self, scan: vtkMRMLModelNode | None) -> None:
        if scan is not self.scan:
            self._scan_observers.clear()
            self.scan = scan
            if scan:
                events = [TEETH_CHANGED, scan.TransformModifiedEvent, scan.MeshModifiedEvent]
                self._scan_observers.add(scan, events, self.refresh_soon)

    def _read_teeth(self) -> None:
        before, self.standing_message, self.teeth = self.standing_message, "", None
        try:
            if self.scan and is_segmented(self.scan):
                self.teeth = read_labels(self.scan)
        except DentalScanError as error:
            self.standing_message = str(error)
        if self.standing_message != before:
            self.say("")

    def _on_ray(self, near: np.ndarray, far: np.ndarray) -> None:
        if self.teeth and self.task is None and (hit := first_hit(self.teeth.mesh, near, far)):
            with self.reporting_errors():
                self.on_surface_click(int(self.teeth.labels[hit[0]]), hit[1])
            self.refresh()

    def _load_settings(self) -> None:
        """The saved choices belong to the saved scan, so that scan does not count as newly chosen."""
        self._selectors.update()
        self.settings.load()
        self._watch(self.ui.scanSelector.currentNode())
        self.chart.select(None)
        self.on_scene_replaced()
        self.standing_message = ""
        self.say("")
        self.refresh()

    def _on_scene_closing(self, *_event: object) -> None:
        self.cancel()
        self._on_scene_opening()

    def _on_scene_opening(self, *_event: object) -> None:
        self.settings.pause()
        self.workspace.close()

    def _on_scene_replaced(self, *_event: object) -> None:
        self._load_settings()
        if self._entered:
            self._enter_soon.start()  # Slicer has no layout until it has finished.
