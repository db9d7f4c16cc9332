"""The nodes that show a segmented scan. All are made from the labels on the model and can be made again."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import slicer
from vtkmodules.vtkFiltersCore import vtkAssignAttribute

from dentalscan.mesh.polydata import to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.mrml.models import landmarks, local_mesh
from dentalscan.scene.mrml.nodes import child, fill_table, find_child, memory, release, set_points, share_transform
from dentalscan.scene.mrml.terminology import terminology_entry
from dentalscan.segmentation.result import Segmentation, Tooth
from dentalscan.teeth.notation import COLOURS, label, tooth_name
from dentalscan.teeth.numbers import ARCH, GINGIVA, PRIMARY, slot_of

if TYPE_CHECKING:
    from slicer import (
        vtkMRMLColorTableNode,
        vtkMRMLMarkupsFiducialNode,
        vtkMRMLModelNode,
        vtkMRMLNode,
        vtkMRMLSegmentationNode,
        vtkMRMLTableNode,
    )


Status = Literal["present", "doubtful", "missing"]
_SURFACE = "Closed surface"
_LABELS = (GINGIVA, *ARCH["upper"], *ARCH["lower"], *PRIMARY["upper"], *PRIMARY["lower"])


@dataclass(frozen=True)
class TeethNodes:
    """The labelled model, and the nodes listed under it. One that the user has deleted is None."""

    model: vtkMRMLModelNode
    colours: vtkMRMLColorTableNode | None
    segmentation: vtkMRMLSegmentationNode | None
    numbers: vtkMRMLMarkupsFiducialNode | None
    table: vtkMRMLTableNode | None


def teeth_nodes(model: vtkMRMLModelNode) -> TeethNodes:
    """The nodes that show this model's teeth."""
    return TeethNodes(model, *(find_child(model, role) for role in ("colours", "segments", "numbers", "teeth")))


def show_teeth(model: vtkMRMLModelNode, segmentation: Segmentation, notation: str) -> TeethNodes:
    """Make or update the nodes for a segmentation of `world_mesh(model)`."""
    _show_colours(model, notation)
    _show_segments(model, segmentation, notation)
    _show_numbers(model, segmentation, notation)
    _show_table(model, segmentation, notation)
    return teeth_nodes(model)


def statuses(segmentation: Segmentation) -> dict[int, Status]:
    """From the patient's right to the left, each place that the scan shows."""
    found: dict[int, Status] = dict.fromkeys(segmentation.arch.missing, "missing")
    found |= {tooth.number: "doubtful" if tooth.doubtful else "present" for tooth in segmentation.teeth}
    return {number: found[number] for number in sorted(found, key=slot_of)}


def status_text(status: Status | None) -> str:
    """A status in the user's language. None is a place that the scan does not show."""
    return {"present": _("present"), "doubtful": _("doubtful"), "missing": _("missing"), None: _("not scanned")}[status]


def number_texts(segmentation: Segmentation, notation: str) -> dict[int, str]:
    """What stands on each tooth in the 3D view."""
    return {
        tooth.number: label(tooth.number, notation) + ("?" if tooth.doubtful else "") for tooth in segmentation.teeth
    }


def full_name(number: int, notation: str) -> str:
    """For instance "36 Lower left first molar"."""
    return tooth_name(number) if number == GINGIVA else f"{label(number, notation)} {tooth_name(number)}"


def _name(model: vtkMRMLModelNode, what: str) -> str:
    return f"{model.GetName()} {what}"


def _show_colours(model: vtkMRMLModelNode, notation: str) -> None:
    colours = child(model, "colours", "vtkMRMLColorTableNode", _name(model, _("colours")))
    with slicer.util.NodeModify(colours):
        colours.SetTypeToUser()
        colours.SetNumberOfColors(len(COLOURS))
        # One entry left unset is transparent, which makes Slicer draw the whole model as if it were.
        for number, colour in enumerate(COLOURS / 255):
            colours.SetColor(number, full_name(number, notation) if number in _LABELS else _("unused"), *colour, 1.0)
    model.CreateDefaultDisplayNodes()
    display = model.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetActiveScalar("FDI", vtkAssignAttribute.CELL_DATA)
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(-0.5, len(COLOURS) - 0.5)
        display.SetScalarVisibility(True)


def _show_segments(model: vtkMRMLModelNode, segmentation: Segmentation, notation: str) -> None:
    earlier = find_child(model, "segments")
    if earlier and earlier.GetSegmentation().GetSourceRepresentationName() != _SURFACE:
        # Segment Editor has converted it, so it holds the user's own work.
        release(earlier)
        earlier.SetName(_("{name} (edited)").format(name=earlier.GetName()))
    node = child(model, "segments", "vtkMRMLSegmentationNode", _name(model, _("teeth")), _style_segments)
    share_transform(node, model)
    mesh, segments = local_mesh(model), node.GetSegmentation()
    numbers, place = (*(tooth.number for tooth in segmentation.teeth), GINGIVA), landmarks(model, world=False).tobytes()
    # A correction changes two or three segments, and making all again would take most of its time.
    made_from = {
        n: (np.packbits(segmentation.labels == n).tobytes(), notation, segmentation.jaw, place) for n in numbers
    }
    before, memory(node)["made from"] = memory(node).get("made from", {}), made_from
    listed = list(segments.GetSegmentIDs())
    # Slicer keeps segments in the order in which they were added, so all those after a new one are made again.
    kept = list(itertools.takewhile(lambda number: _segment_id(number) in listed, numbers))
    for number in set(_LABELS) - set(kept):
        if _segment_id(number) in listed:
            segments.RemoveSegment(_segment_id(number))  # The Data module misses a removal within NodeModify.
    with slicer.util.NodeModify(node):
        for number in numbers:
            if number not in kept or made_from[number] != before.get(number):
                segment = segments.GetSegment(_segment_id(number)) or slicer.vtkSegment()
                segment.SetName(full_name(number, notation))
                segment.SetColor(*(COLOURS[number] / 255))
                segment.SetTerminology(terminology_entry(number, segmentation.jaw))
                segment.AddRepresentation(_SURFACE, to_polydata(mesh.submesh(segmentation.labels == number)))
                if number not in kept:
                    segments.AddSegment(segment, _segment_id(number))


def _segment_id(number: int) -> str:
    return "Gingiva" if number == GINGIVA else f"FDI_{number}"


def _style_segments(node: vtkMRMLNode) -> None:
    node.SetSourceRepresentationToClosedSurface()
    node.GetSegmentation().SetConversionParameter("Reference image geometry", "")  # Hardening a transform reads it.
    node.GetDisplayNode().SetVisibility(False)  # It lies exactly on the coloured model.
    node.GetDisplayNode().SetVisibility2DFill(False)  # Crowns are open surfaces, with no inside to fill.


def _show_numbers(model: vtkMRMLModelNode, segmentation: Segmentation, notation: str) -> None:
    node = child(model, "numbers", "vtkMRMLMarkupsFiducialNode", _name(model, _("numbers")), _style_numbers)
    share_transform(node, model)
    up = segmentation.pose[2, :3]
    heights = segmentation.mesh.centroids @ up
    points = [
        tooth.centroid + up * (heights[segmentation.labels == tooth.number].max() + 0.5 - up @ tooth.centroid)
        for tooth in segmentation.teeth
    ]
    set_points(node, np.array(points), list(number_texts(segmentation, notation).values()))


def _style_numbers(node: vtkMRMLNode) -> None:
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetSelectedColor(1, 1, 1)
    display.SetGlyphType(display.Vertex2D)
    display.SetTextScale(2.5)
    display.GetTextProperty().SetJustificationToCentered()
    display.SetVisibility2D(False)
    display.GetTextProperty().SetBackgroundColor(0.1, 0.1, 0.15)
    display.GetTextProperty().SetBackgroundOpacity(0.7)


def _show_table(model: vtkMRMLModelNode, segmentation: Segmentation, notation: str) -> None:
    teeth = {tooth.number: tooth for tooth in segmentation.teeth}
    columns = [notation, _("Tooth"), _("Status"), _("Number"), _("Confidence")]
    columns += [_("Mesiodistal (mm)"), _("Buccolingual (mm)"), _("Height (mm)")]
    rows = [
        [label(number, notation), tooth_name(number), status_text(status), *_details(teeth.get(number))]
        for number, status in statuses(segmentation).items()
    ]
    fill_table(child(model, "teeth", "vtkMRMLTableNode", _name(model, _("tooth table"))), columns, rows)


def _details(tooth: Tooth | None) -> list[str]:
    if tooth is None:
        return [""] * 5
    source = [_("entered"), ""] if tooth.confidence is None else [_("predicted"), f"{tooth.confidence:.2f}"]
    return [*source, *(f"{length:.1f}" for length in tooth.size)]
