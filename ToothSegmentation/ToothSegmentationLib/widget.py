"""The ToothSegmentation panel."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import slicer

from dentalscan.scene.application import _
from dentalscan.scene.mrml.labels import read_labels
from dentalscan.scene.mrml.nodes import find_child, remove
from dentalscan.scene.mrml.teeth import statuses
from dentalscan.scene.mrml.views import look_at_tooth
from dentalscan.scene.panel.base import Panel
from dentalscan.scene.panel.chart import ToothChart
from dentalscan.scene.panel.settings import fill
from dentalscan.scene.segmenting import has_corrections, notation_of
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.notation import NOTATIONS, label, with_alternative
from dentalscan.teeth.numbers import ARCH, GINGIVA, jaw_of, successor
from ToothSegmentationLib.corrections import Corrections
from ToothSegmentationLib.logic import ToothSegmentationLogic

if TYPE_CHECKING:
    from qt import QWidget
    from slicer import vtkMRMLModelNode, vtkMRMLNode


class ToothSegmentationWidget(Panel):
    logic: ToothSegmentationLogic

    def build(self) -> tuple[Sequence[QWidget], Sequence[QWidget]]:
        ui, self.logic = self.ui, ToothSegmentationLogic()
        self.chart = ToothChart(ui.chartFrame, self._on_tooth)
        self.corrections = Corrections(self)
        self._export_boxes = {"stl": ui.stlCheck, "teeth3ds": ui.teeth3dsCheck, "vtk": ui.vtkCheck}
        fill(ui.numberingBox, [(notation, notation) for notation in NOTATIONS])
        ui.numberingBox.connect("currentIndexChanged(int)", self._on_numbering)
        self.on_click(ui.applyButton, self.apply)
        self.on_click(ui.wholeJawButton, self.look)
        self.on_click(ui.exportButton, self._export)
        self.on_click(ui.batchButton, self._run_batch)
        return [ui.exportPath], [ui.numberingBox, *self._export_boxes.values()]

    def show_state(self) -> None:
        ui, teeth = self.ui, self.teeth
        if teeth:
            ui.numberingBox.currentIndex = ui.numberingBox.findData(notation_of(self.scan))
        notation = ui.numberingBox.currentData
        jaws = self.case_jaws()
        found = {number: status for _scan, jaw in jaws.values() for number, status in statuses(jaw).items()}
        self.chart.show(found, notation, tuple(number for jaw in jaws for number in ARCH[jaw]))
        if not teeth or successor(self.chart.selected or GINGIVA) not in ARCH[teeth.jaw]:
            self.chart.select(None)
        ui.summaryLabel.text = _summary(teeth, notation) if teeth else self._hint()
        ui.wholeJawButton.enabled = teeth is not None
        ui.exportButton.enabled = bool(teeth and ui.exportPath.currentPath and self._exports())
        self.corrections.show_state(teeth if self.task is None else None, notation)

    def on_scan_chosen(self, previous: vtkMRMLModelNode | None) -> None:
        super().on_scan_chosen(previous)
        if previous and previous.GetScene():
            remove(find_child(previous, "stretch"))

    def on_surface_click(self, number: int, point: np.ndarray) -> None:
        if self.corrections.curve and self.chart.selected:
            self.corrections.curve.AddControlPointWorld(point)
        else:
            self.chart.select(None if number == GINGIVA else number)

    def shown_nodes(self) -> Sequence[vtkMRMLNode | None]:
        return [self.corrections.curve] if self.chart.selected else []

    def apply(self, pin: tuple[int, Sequence[float]] | None = None) -> None:
        """Segment the chosen scan, after asking if that replaces corrections."""
        question = _(
            "A new run replaces your corrections to this scan. Undo brings them back until the scene is closed."
        )
        discard = has_corrections(self.scan)
        if discard and not slicer.util.confirmOkCancelDisplay(question):
            return
        options = self.network_options() | {"numbering": self.ui.numberingBox.currentData}
        if pin:
            options |= {"pin": pin, "jaw": jaw_of(pin[0])}
        options |= {"discard_corrections": discard}
        self.run(lambda: self.logic.segment_case_steps(self.scan, **options), self._on_result)

    def _hint(self) -> str:
        return _("Press Apply to number the teeth.") if self.scan else _("Load a case, or drag scans into Slicer.")

    def _on_result(self, refusals: list[str]) -> None:
        self.say("\n".join(refusals))
        self.refresh()
        self.look()

    def _on_tooth(self, number: int) -> None:
        with self.reporting_errors():
            self.turn_to_jaw_of(number)
            self.chart.select(number)
            look_at_tooth(self.logic.scene, read_labels(self.scan), number)
        self.refresh()

    def _on_numbering(self, index: int) -> None:
        if self.teeth and NOTATIONS[index] != notation_of(self.scan):
            with self.reporting_errors():
                for scan, _teeth in self.case_jaws().values():
                    self.logic.set_numbering(scan, NOTATIONS[index])

    def _exports(self) -> tuple[str, ...]:
        return tuple(kind for kind, box in self._export_boxes.items() if box.checked)

    def _export(self) -> None:
        folder = self.ui.exportPath.currentPath
        files = self.logic.export(self.scan, folder, self._exports())
        names = ", ".join(sorted({_shown_name(path, folder) for path in files}))
        self.say(_("Wrote {names} to {folder}").format(names=names, folder=folder))

    def _run_batch(self) -> None:
        paths = self.ui.batchInputPath.currentPath, self.ui.batchOutputPath.currentPath
        options = self.network_options()
        options |= {"exports": self._exports(), "notation": self.ui.numberingBox.currentData}
        self.run(lambda: self.logic.segment_folder_steps(*paths, **options), self.report_study)


def _shown_name(path: Path, folder: str) -> str:
    """Each tooth's STL file is not listed, only their folder."""
    return os.path.relpath(path.parent if path.suffix == ".stl" else path, folder)


def _summary(teeth: Segmentation, notation: str) -> str:
    count = {"upper": _("Upper jaw, {count} teeth."), "lower": _("Lower jaw, {count} teeth.")}[teeth.jaw]
    sentences = [count.format(count=len(teeth.teeth))]
    lists = {
        _("Missing: {teeth}."): [label(number, notation) for number in teeth.missing],
        _("Please check: {teeth}."): [
            with_alternative(t.number, t.alternative, notation) for t in teeth.teeth if t.doubtful
        ],
        _("Absent third molars: {teeth}."): [label(number, notation) for number in teeth.absent_third_molars],
    }
    sentences += [text.format(teeth=", ".join(names)) for text, names in lists.items() if names]
    return "\n".join([" ".join(sentences), *teeth.warnings])
