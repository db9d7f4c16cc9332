"""Segmenting, correcting and exporting scans in a scene."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from numpy.typing import ArrayLike

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.progress import Progress
from dentalscan.scene import segmenting
from dentalscan.scene.application import _
from dentalscan.scene.background.task import Steps
from dentalscan.scene.logic import Logic, study_steps
from dentalscan.scene.mrml.labels import in_file_space, read_labels
from dentalscan.scene.mrml.models import file_stem
from dentalscan.scene.mrml.nodes import child, placed_points, share_transform
from dentalscan.scene.mrml.teeth import TeethNodes
from dentalscan.segmentation.corrections import editing, redrawing
from dentalscan.segmentation.exports import export
from dentalscan.segmentation.result import Segmentation
from dentalscan.study import SegmentationJob, Study
from dentalscan.teeth.numbers import Jaw

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsClosedCurveNode, vtkMRMLMarkupsCurveNode, vtkMRMLMarkupsNode, vtkMRMLModelNode


class ToothSegmentationLogic(Logic):
    """Points are in world RAS, and teeth are FDI numbers whichever numbering is shown.

    Example::

        logic = ToothSegmentationLogic()
        scan = logic.load_scan("lower.stl")
        logic.segment(scan)
        logic.renumber(scan, 37, 38)
        logic.export(scan, "results", ["stl"])
    """

    def segment(self, modelNode: vtkMRMLModelNode, *, progress: Progress | None = None, **options: Any) -> TeethNodes:
        """Label a model's teeth and return the result nodes.

        Args:
            modelNode: One jaw's scan, under any transform.
            progress: Told each stage's name and the share done.
            options: Those of `segment_steps`.

        Example::

            nodes = logic.segment(scan, jaw="lower", numbering="Universal")
        """
        return self.start(self.segment_steps(modelNode, **options)).wait(progress)

    def segment_steps(
        self,
        modelNode: vtkMRMLModelNode,
        *,
        jaw: Jaw | None = None,
        weights: PathLike | None = None,
        device: str = "auto",
        numbering: str | None = None,
        pin: tuple[int, Sequence[float]] | None = None,
        discard_corrections: bool = False,
    ) -> Steps[TeethNodes]:
        """`pin` fixes the number of the tooth nearest a point. Corrections are replaced only if allowed."""
        options = {"jaw": jaw, "weights": weights, "device": device, "pin": pin}
        return segmenting.segmentation_steps(modelNode, numbering, discard_corrections, **options)

    def segment_case(
        self, modelNode: vtkMRMLModelNode, *, progress: Progress | None = None, **options: Any
    ) -> list[str]:
        """Segment a model, then the unnumbered jaws of its case. Returns why any of those was refused."""
        return self.start(self.segment_case_steps(modelNode, **options)).wait(progress)

    def segment_case_steps(
        self, modelNode: vtkMRMLModelNode, *, weights: PathLike | None = None, device: str = "auto", **options: Any
    ) -> Steps[list[str]]:
        """`options` are those of `segment_steps`, and apply to the model alone."""
        yield from self.segment_steps(modelNode, weights=weights, device=device, **options)
        return (yield from segmenting.case_steps(modelNode, weights=weights, device=device))

    def segment_folder(
        self, inputs: PathLike | Iterable[PathLike], out: PathLike, *, progress: Progress | None = None, **options: Any
    ) -> Study:
        """Do what `dentalscan segment` does. One bad scan does not stop the rest, and nothing is added to the scene.

        Args:
            inputs: Folders, scans or CSV lists.
            out: The folder for the results.
            options: Those of `segment_folder_steps`.

        Example::

            study = logic.segment_folder("scans", "results", exports=["stl"])
        """
        return self.start(self.segment_folder_steps(inputs, out, **options)).wait(progress)

    def segment_folder_steps(
        self, inputs: PathLike | Iterable[PathLike], out: PathLike, *, workers: int | None = None, **options: Any
    ) -> Steps[Study]:
        """`options` are those of `SegmentationJob`."""
        return study_steps(SegmentationJob(**options), inputs, out, workers)

    def result(self, modelNode: vtkMRMLModelNode) -> Segmentation:
        """The model's labels, jaw, teeth and missing teeth as they are now."""
        segmentation = read_labels(modelNode)
        return replace(segmentation, labels=segmentation.labels.copy())

    def set_numbering(self, modelNode: vtkMRMLModelNode, numbering: str) -> TeethNodes:
        """Show FDI, Universal or Palmer numbers."""
        return segmenting.set_notation(modelNode, numbering)

    def renumber(self, modelNode: vtkMRMLModelNode, old: int, new: int) -> TeethNodes:
        """Give one tooth a free number, or confirm the one it has."""
        return self._correct(modelNode, editing.renumber, old, new)

    def take_alternative(self, modelNode: vtkMRMLModelNode, number: int) -> TeethNodes:
        """Give a doubtful tooth its likeliest other number, and the teeth that must follow it theirs."""
        return self._correct(modelNode, editing.take_alternative, number)

    def shift(self, modelNode: vtkMRMLModelNode, first: int, last: int, places: int) -> TeethNodes:
        """Move the numbers of a run of teeth, towards the patient's left if `places` is positive."""
        return self._correct(modelNode, editing.shift, first, last, places)

    def merge(self, modelNode: vtkMRMLModelNode, source: int, into: int) -> TeethNodes:
        """Make two pieces one tooth."""
        return self._correct(modelNode, editing.merge, source, into)

    def delete(self, modelNode: vtkMRMLModelNode, number: int) -> TeethNodes:
        """Label a false tooth as gingiva."""
        return self._correct(modelNode, editing.delete, number)

    def switch_jaw(self, modelNode: vtkMRMLModelNode) -> TeethNodes:
        """Number the scan as the other jaw."""
        return self._correct(modelNode, editing.switch_jaw)

    def redraw(self, modelNode: vtkMRMLModelNode, number: int, curve: vtkMRMLMarkupsNode | ArrayLike) -> TeethNodes:
        """Make a tooth the surface inside a closed curve node, or inside (N, 3) points."""
        if isinstance(curve, slicer.vtkMRMLMarkupsNode):
            if len(placed_points(curve)) < 3:
                raise DentalScanError(_("Place at least three points round the tooth first"))
            curve = slicer.util.arrayFromMarkupsCurvePoints(curve, world=True)
        return self._correct(modelNode, redrawing.redraw, number, np.asarray(curve))

    def move_border(
        self, modelNode: vtkMRMLModelNode, number: int, stretch: vtkMRMLMarkupsNode | ArrayLike
    ) -> TeethNodes:
        """Move part of a tooth's border onto an open curve node, or (N, 3) points, whose ends lie near that border.

        A curve that goes right round the tooth, or round the place of a missing one, is its whole border.
        """
        points = placed_points(stretch) if isinstance(stretch, slicer.vtkMRMLMarkupsNode) else np.asarray(stretch)
        return self._correct(modelNode, redrawing.move_border, number, points)

    def stretch_curve(self, modelNode: vtkMRMLModelNode) -> vtkMRMLMarkupsCurveNode:
        """An open curve node for `move_border`, which moves with the model."""
        curve = child(modelNode, "stretch", "vtkMRMLMarkupsCurveNode", _("New border"), _style_border)
        curve.SetCurveTypeToLinear()
        share_transform(curve, modelNode)
        return curve

    def border_curve(self, modelNode: vtkMRMLModelNode) -> vtkMRMLMarkupsClosedCurveNode:
        """A closed curve node for `redraw`, which moves with the model."""
        curve = child(modelNode, "border", "vtkMRMLMarkupsClosedCurveNode", _("Tooth border"), _style_border)
        share_transform(curve, modelNode)
        return curve

    def undo(self, modelNode: vtkMRMLModelNode) -> TeethNodes:
        """Go back by one correction or run."""
        return segmenting.undo(modelNode)

    def redo(self, modelNode: vtkMRMLModelNode) -> TeethNodes:
        """Take back an `undo`."""
        return segmenting.redo(modelNode)

    def export(
        self, modelNode: vtkMRMLModelNode, folder: PathLike, kinds: Iterable[str] = ("stl", "teeth3ds", "vtk")
    ) -> list[Path]:
        """Write the scan where it is seen, in its file's coordinate system, and return the files.

        Args:
            kinds: Any of "stl", "teeth3ds" and "vtk".

        Example::

            files = logic.export(scan, "results", ["vtk"])
        """
        return export(in_file_space(read_labels(modelNode), modelNode), folder, file_stem(modelNode), kinds)

    def _correct(self, model: vtkMRMLModelNode, correction: Callable[..., Segmentation], *arguments: Any) -> TeethNodes:
        return segmenting.change(model, correction(read_labels(model), *arguments), corrected=True)


def _style_border(curve: vtkMRMLMarkupsNode) -> None:
    display = curve.GetDisplayNode()
    display.SetSelectedColor(0.1, 0.1, 0.9)
    display.SetGlyphScale(1.5)
    display.SetPropertiesLabelVisibility(False)
    display.SetOccludedVisibility(True)  # Between its points it dips under the surface.
