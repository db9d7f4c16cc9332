"""Writing a design's crown and custom abutment into its nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkAssignAttribute

from DentalAbutmentLib.display import keep_to_sections, set_surface, style_as_metal
from DentalAbutmentLib.edits import crown_motion
from DentalAbutmentLib.nodes import DesignNodes
from dentalscan.abutment.case import Case
from dentalscan.abutment.design import Design
from dentalscan.abutment.report.rows import crown_rows, custom_rows
from dentalscan.abutment.restoration.restoration import FURTHEST
from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.application import _
from dentalscan.scene.mrml.nodes import memory, remove, set_points

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLModelNode


CLEARANCE = "Clearance"
_MARGIN_POINTS = 12  # A multiple of four, so that each section holds two of them.
_HANDLE_ABOVE = 2.0  # mm over the crown's summit
_HANDLE_MESIAL = 2.5  # mm, so that the implant's line does not take its clicks
_COLOURS = {0.0: (0.9, 0.1, 0.1), 0.5: (1.0, 0.85, 0.1), 1.0: (0.2, 0.75, 0.3), 2.0: (0.96, 0.95, 0.9)}  # by mm
_SHADES = 60


def show_restoration(nodes: DesignNodes, design: Design, summit: np.ndarray) -> None:
    """Show the crown, the custom abutment if it is sound, and their handles. `summit` is the unmoved handle's."""
    restoration = design.restoration
    crown, mesh = (
        nodes.child("crown", "vtkMRMLModelNode", _("crown"), lambda node: _style_crown(nodes, node)),
        restoration.crown.mesh,
    )
    set_surface(crown, mesh, {CLEARANCE: restoration.clearances(mesh.vertices)})
    if restoration.custom:
        set_surface(
            nodes.child("custom", "vtkMRMLModelNode", _("custom abutment"), _style_custom), restoration.custom.mesh
        )
    else:
        remove(nodes.custom)
    drawn, motion = design.case.settings.margin, crown_motion(nodes)
    margin = restoration.attempt.margin if restoration.attempt and drawn is None else drawn
    if margin is None:
        remove(nodes.margin)
    elif not (nodes.margin and memory(nodes.margin).get("is the source") and drawn is not None):
        curve = nodes.child("margin", "vtkMRMLMarkupsClosedCurveNode", _("margin"), _style_margin)
        set_points(curve, margin[np.unique(np.arange(_MARGIN_POINTS) * len(margin) // _MARGIN_POINTS)])
    handle = nodes.child("crown handle", "vtkMRMLMarkupsFiducialNode", _("crown handle"), _style_handle)
    if not memory(handle).get("grabbed"):
        set_points(handle, (summit if motion is None else transform_points(motion, summit))[None], [_("Crown")])
    checks = [[check.status, check.reason] for check in restoration.attempt.checks] if restoration.attempt else []
    rows = [*crown_rows(design), *custom_rows(design)]
    connected = bool(restoration.custom and restoration.custom.void)
    nodes.write("restoration", {"problem": restoration.problem, "connected": connected, "checks": checks, "rows": rows})


def clear_restoration(nodes: DesignNodes) -> None:
    """Empty the solids, which no longer hold. The handles stay, so that a drag can go on."""
    for model in filter(None, (nodes.crown, nodes.custom)):
        if model.GetPolyData().GetNumberOfPoints():
            model.SetAndObservePolyData(vtkPolyData())
    nodes.write("restoration", None)


def handle_place(case: Case) -> np.ndarray:
    """Where the crown's handle stands."""
    crown = case.crown
    return crown.rings[-1].mean(axis=0) + _HANDLE_ABOVE * crown.axis + _HANDLE_MESIAL * case.site.axes[0]


def _style_crown(nodes: DesignNodes, model: vtkMRMLModelNode) -> None:
    colours = nodes.child("clearance colours", "vtkMRMLColorTableNode", _("clearance colours"))
    with slicer.util.NodeModify(colours):
        colours.SetTypeToUser()
        colours.SetNumberOfColors(_SHADES)
        for index, mm in enumerate(np.linspace(0, FURTHEST, _SHADES)):
            colour = (np.interp(mm, list(_COLOURS), channel) for channel in zip(*_COLOURS.values(), strict=True))
            colours.SetColor(index, f"{mm:.2f} mm", *colour, 1.0)
    display = model.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetColor(_COLOURS[max(_COLOURS)])
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetActiveScalar(CLEARANCE, vtkAssignAttribute.POINT_DATA)
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(0, FURTHEST)
        display.SetScalarVisibility(True)
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(2)


def _style_custom(model: vtkMRMLModelNode) -> None:
    style_as_metal(model, (0.85, 0.7, 0.35))


def _style_margin(curve: vtkMRMLMarkupsNode) -> None:
    _style_points(curve)
    display = curve.GetDisplayNode()
    display.SetGlyphScale(1.6)
    display.SetLineThickness(0.3)
    display.SetPointLabelsVisibility(False)


def _style_handle(point: vtkMRMLMarkupsNode) -> None:
    _style_points(point)
    point.GetDisplayNode().SetVisibility2D(False)  # It lies in neither section, and a drag there would pull it in.


def _style_points(markups: vtkMRMLMarkupsNode) -> None:
    keep_to_sections(markups)
    display = markups.GetDisplayNode()
    display.SetSelectedColor(0.1, 0.8, 0.95)
    display.SetGlyphScale(2.2)
    display.SetPropertiesLabelVisibility(False)
    display.SetOccludedVisibility(True)  # Slicer lets no hidden point be grabbed, and the margin is under the gum.
    display.SetOccludedOpacity(0.7)
    display.SetSnapMode(display.SnapModeUnconstrained)
