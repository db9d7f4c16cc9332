"""The ToothSegmentation panel."""

from collections.abc import Sequence
from typing import Any

import slicer

from dentalscan.scene.application import _
from dentalscan.scene.chart import ToothChart
from dentalscan.scene.panel import Panel
from dentalscan.scene.segmenting import has_corrections, notation_of
from dentalscan.scene.settings import fill
from dentalscan.scene.teeth import TeethNodes, statuses
from dentalscan.scene.views import look_at_jaw, look_at_tooth
from dentalscan.segmentation.notation import NOTATIONS, label
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import ARCH, jaw_of
from ToothSegmentationLib.corrections import Corrections
from ToothSegmentationLib.logic import ToothSegmentationLogic


class ToothSegmentationWidget(Panel):
    logic: ToothSegmentationLogic

    def build(self) -> Sequence[Any]:
        ui, self.logic = self.ui, ToothSegmentationLogic()
        self.chart = ToothChart(ui.chartFrame, self._on_tooth)
        self.corrections = Corrections(self)
        self._export_boxes = {"stl": ui.stlCheck, "teeth3ds": ui.teeth3dsCheck, "vtk": ui.vtkCheck}
        fill(ui.numberingBox, [(notation, notation) for notation in NOTATIONS])
        ui.numberingBox.connect("currentIndexChanged(int)", self._on_numbering)
        self.on_click(ui.applyButton, self.apply)
        self.on_click(ui.wholeJawButton, lambda: look_at_jaw(self.logic.scene, self.logic.result(self.scan)))
        self.on_click(ui.exportButton, self._export)
        self.on_click(ui.batchButton, self._run_batch)
        return [ui.numberingBox, ui.exportPath, *self._export_boxes.values()]

    def show_state(self) -> None:
        ui, teeth = self.ui, self.teeth
        if teeth:
            ui.numberingBox.currentIndex = ui.numberingBox.findData(notation_of(self.scan))
        notation = ui.numberingBox.currentData
        self.chart.show(statuses(teeth) if teeth else {}, notation, ARCH[teeth.jaw] if teeth else ())
        ui.summaryLabel.text = _summary(teeth, notation) if teeth else ""
        ui.wholeJawButton.enabled = teeth is not None
        ui.exportButton.enabled = bool(teeth and ui.exportPath.currentPath and self._exports())
        self.corrections.show_state(teeth if self.task is None else None, notation)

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
        self.run(lambda: self.logic.segment_steps(self.scan, discard_corrections=discard, **options), self._on_result)

    def _on_result(self, nodes: TeethNodes) -> None:
        nodes.model.SetDisplayVisibility(True)
        look_at_jaw(self.logic.scene, self.logic.result(nodes.model))

    def _on_tooth(self, number: int) -> None:
        with self.reporting_errors():
            look_at_tooth(self.logic.scene, self.logic.result(self.scan), number)
        self.refresh()

    def _on_numbering(self, index: int) -> None:
        if self.teeth and NOTATIONS[index] != notation_of(self.scan):
            with self.reporting_errors():
                self.logic.set_numbering(self.scan, NOTATIONS[index])

    def _exports(self) -> tuple[str, ...]:
        return tuple(kind for kind, box in self._export_boxes.items() if box.checked)

    def _export(self) -> None:
        folder = self.ui.exportPath.currentPath
        files = self.logic.export(self.scan, folder, self._exports())
        self.ui.statusLabel.text = _("Wrote {count} files to {folder}").format(count=len(files), folder=folder)

    def _run_batch(self) -> None:
        paths = self.ui.batchInputPath.currentPath, self.ui.batchOutputPath.currentPath
        options = self.network_options()
        options |= {"exports": self._exports(), "notation": self.ui.numberingBox.currentData}
        self.run(lambda: self.logic.segment_folder_steps(*paths, **options), self.report_study)


def _summary(teeth: Segmentation, notation: str) -> str:
    count = {"upper": _("Upper jaw, {count} teeth."), "lower": _("Lower jaw, {count} teeth.")}[teeth.jaw]
    sentences = [count.format(count=len(teeth.teeth))]
    doubtful = [tooth.number for tooth in teeth.teeth if tooth.doubtful]
    for text, numbers in ((_("Missing: {teeth}."), teeth.missing), (_("Please check: {teeth}."), doubtful)):
        if numbers:
            sentences.append(text.format(teeth=", ".join(label(number, notation) for number in numbers)))
    return "\n".join([" ".join(sentences), *teeth.warnings])
