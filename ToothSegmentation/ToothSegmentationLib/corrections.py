"""The panel's Correct section, which acts on the tooth chosen on the chart."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dentalscan.scene.application import _
from dentalscan.scene.mrml.nodes import find_child, remove
from dentalscan.scene.mrml.teeth import full_name
from dentalscan.scene.panel.settings import fill
from dentalscan.scene.segmenting import history
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.notation import label
from dentalscan.teeth.numbers import ARCH, PRIMARY, in_slot, jaw_of, slot_of

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsCurveNode

    from ToothSegmentationLib.widget import ToothSegmentationWidget


class Corrections:
    def __init__(self, panel: ToothSegmentationWidget) -> None:
        self._panel, self._ui, self._logic, self._chart = panel, panel.ui, panel.logic, panel.chart
        self._shown: int | None = None
        ui, logic = panel.ui, panel.logic
        panel.on_click(ui.alternativeButton, self._take_alternative)
        panel.on_click(ui.renumberButton, self._renumber)
        panel.on_click(ui.pinButton, self._pin)
        panel.on_click(ui.mergeButton, self._merge)
        panel.on_click(ui.shiftRightButton, lambda: self._shift(-1))
        panel.on_click(ui.shiftLeftButton, lambda: self._shift(1))
        panel.on_click(ui.deleteButton, lambda: logic.delete(panel.scan, self._tooth))
        panel.on_click(ui.switchJawButton, lambda: logic.switch_jaw(panel.scan))
        panel.on_click(ui.drawButton, self._draw)
        panel.on_click(ui.redrawButton, self._redraw)
        panel.on_click(ui.removePointButton, self._remove_point)
        panel.on_click(ui.discardCurveButton, lambda: remove(self.curve))
        panel.on_click(ui.undoButton, lambda: logic.undo(panel.scan))
        panel.on_click(ui.redoButton, lambda: logic.redo(panel.scan))

    def show_state(self, teeth: Segmentation | None, notation: str) -> None:
        """Offer what can be done to these teeth, or nothing."""
        ui, scan, chosen = self._ui, self._panel.scan, self._chart.selected
        present = [tooth.number for tooth in teeth.teeth] if teeth else []
        ui.chosenLabel.text = full_name(chosen, notation) if chosen else _("Click a tooth on the scan or on the chart.")
        self._show_alternative(teeth, notation)
        choices = (*ARCH[teeth.jaw], *PRIMARY[teeth.jaw]) if teeth else ()
        fill(ui.numberBox, [(label(number, notation), number) for number in choices])
        fill(ui.mergeBox, [(label(number, notation), number) for number in present if number != chosen])
        fill(ui.runBox, [(label(number, notation), number) for number in present])
        if chosen in present and chosen != self._shown:
            ui.numberBox.currentIndex = ui.numberBox.findData(chosen)
            ui.runBox.currentIndex = present.index(chosen)
            ui.mergeBox.currentIndex = max(present.index(chosen) - 1, 0)
        self._shown = chosen if chosen in present else None
        ui.toothFrame.enabled = ui.deleteButton.enabled = chosen in present
        ui.mergeButton.enabled = len(present) > 1
        curve = self.curve
        drawing = bool(teeth and chosen and curve)
        ui.drawFrame.visible, ui.editFrame.visible = drawing, not drawing
        ui.drawButton.enabled = bool(teeth and chosen)
        ui.removePointButton.enabled = ui.redrawButton.enabled = bool(
            drawing and curve and curve.GetNumberOfControlPoints()
        )
        ui.drawLabel.text = (
            _("Click along the right border, only where it is wrong. Start and end on the present border.")
            if chosen in present
            else _("Click all the way round the tooth, where it meets the gum.")
        ) + _(" Drag to turn the view, or to move a point.")
        ui.switchJawButton.enabled = teeth is not None
        ui.undoButton.enabled = bool(teeth and history(scan).past)
        ui.redoButton.enabled = bool(teeth and history(scan).future)

    @property
    def curve(self) -> vtkMRMLMarkupsCurveNode | None:
        """The border that is being drawn, or None."""
        return find_child(self._panel.scan, "stretch") if self._panel.scan else None

    @property
    def _tooth(self) -> int:
        assert self._chart.selected is not None
        return self._chart.selected

    def _show_alternative(self, teeth: Segmentation | None, notation: str) -> None:
        button, chosen = self._ui.alternativeButton, self._chart.selected
        other = teeth.alternative(chosen) if teeth and chosen else None
        button.visible = other is not None
        if teeth and chosen and other:
            moves = teeth.alternatives[chosen]
            text = _("It is {number}") if len(moves) == 1 else _("It is {number} ({count} teeth change)")
            button.text = text.format(number=label(other, notation), count=len(moves))
            button.toolTip = ", ".join(f"{label(old, notation)} → {label(new, notation)}" for old, new in moves.items())

    def _take_alternative(self) -> None:
        number = self._logic.result(self._panel.scan).alternative(self._tooth)
        self._logic.take_alternative(self._panel.scan, self._tooth)
        self._chart.select(number)

    def _renumber(self) -> None:
        number = self._ui.numberBox.currentData
        self._logic.renumber(self._panel.scan, self._tooth, number)
        self._chart.select(number)

    def _pin(self) -> None:
        (tooth,) = (tooth for tooth in self._logic.result(self._panel.scan).teeth if tooth.number == self._tooth)
        number = self._ui.numberBox.currentData
        self._panel.apply(pin=(number, tooth.centroid))
        if self._panel.task:
            self._chart.select(number)

    def _merge(self) -> None:
        into = self._ui.mergeBox.currentData
        self._logic.merge(self._panel.scan, self._tooth, into)
        self._chart.select(into)

    def _shift(self, places: int) -> None:
        run = self._tooth, self._ui.runBox.currentData
        self._logic.shift(self._panel.scan, *run, places)
        first, last = (in_slot(number, jaw_of(number), slot_of(number) + places) for number in run)
        self._chart.select(first)
        self._panel.refresh()
        self._ui.runBox.currentIndex = self._ui.runBox.findData(last)

    def _draw(self) -> None:
        self._logic.stretch_curve(self._panel.scan).RemoveAllControlPoints()

    def _remove_point(self) -> None:
        if curve := self.curve:
            curve.RemoveNthControlPoint(curve.GetNumberOfControlPoints() - 1)

    def _redraw(self) -> None:
        self._logic.move_border(self._panel.scan, self._tooth, self.curve)
        remove(self.curve)
