"""Writing a design into its nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkCellArray

from DentalAbutmentLib.nodes import LINE, DesignNodes
from dentalscan.abutment.case import Case
from dentalscan.abutment.design import Design
from dentalscan.abutment.frame import Frame
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.report.record import to_record
from dentalscan.abutment.report.rows import summary_rows
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.polydata import to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.mrml.models import world_to_local
from dentalscan.scene.mrml.nodes import (
    FOLDER,
    child,
    children,
    fill_table,
    list_under,
    nodes_of,
    remove,
    set_points,
    unlist,
)
from dentalscan.scene.mrml.views import show_section

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLModelNode, vtkMRMLNode


# Invoked on the scene when a design's nodes have changed.
DESIGN_CHANGED = 61_001
_HANDLE_LENGTH = 14.0  # mm from the platform to the point that sets the axis
_NO_HANDLES = np.zeros((0, 3))
SECTION_VIEWS = {"Red": "buccolingual", "Yellow": "mesiodistal"}
SECTION_HEIGHT = 24.0  # mm
_SECTION_CENTRE = 6.0  # mm above the platform
_GREEN, _BLUE, _YELLOW, _ORANGE = (0.1, 0.8, 0.3), (0.2, 0.6, 1.0), (1.0, 0.85, 0.1), (1.0, 0.5, 0.1)


def show_implant(nodes: DesignNodes, pose: ImplantPose | None) -> None:
    """Put the movable line on a pose, or empty it."""
    if nodes.read("resting"):  # The user's own word counts, even for a point on the funnel's floor.
        nodes.note_found(_NO_HANDLES, resting=False)
    _show_handles(nodes, _handles(pose.platform, pose.axis) if pose else _NO_HANDLES)


def show_found(nodes: DesignNodes, case: Case, keep_moves: bool) -> None:
    """Put the line where the implant was found or, if its depth is unknown, on the floor of its funnel."""
    funnel, handles = case.seen and case.seen.funnel, _NO_HANDLES
    if case.pose:
        handles = _handles(case.pose.platform, case.pose.axis)
    elif funnel:
        handles = _handles(funnel.frame.origin, funnel.frame.up)
    if keep_moves and nodes.is_moved and not nodes.is_resting:
        nodes.note_found(handles if case.pose else _NO_HANDLES, resting=False)
    else:
        _show_handles(nodes, handles)
        nodes.note_found(handles, resting=bool(funnel) and case.pose is None)


def arrange(nodes: DesignNodes) -> None:
    """List a design's nodes in a folder, which has an eye, and keep its handles to the views that they lie in."""
    parameters, scene = nodes.parameters, nodes.parameters.GetScene()
    if nodes.read("request") and nodes.read("found_handles") is None:  # A scene of the first release.
        moved = nodes.read("method") in ("entered", None) and not nodes.read("request")["entered"]
        nodes.note_found(_NO_HANDLES if moved else nodes.handles, resting=False)
    if nodes.folder is None:
        members = children(parameters)
        folder = child(parameters, FOLDER, "vtkMRMLFolderDisplayNode", parameters.GetName())
        list_under(folder, nodes.scan)
        for node in members:
            list_under(node, folder)
        hierarchy = scene.GetSubjectHierarchyNode()
        hierarchy.SetItemLevel(hierarchy.GetItemByDataNode(folder), "Folder")
        unlist(parameters)
        parameters.SetHideFromEditors(True)
    if nodes.implant:
        keep_to_sections(nodes.implant)


def keep_to_sections(markups: vtkMRMLMarkupsNode) -> None:
    """Show points in 3D and the two sections only. A drag in another slice view would pull them into its plane."""
    scene, display = markups.GetScene(), markups.GetDisplayNode()
    sections = (scene.GetSingletonNode(name, "vtkMRMLSliceNode") for name in SECTION_VIEWS)
    display.SetSliceProjection(False)
    for view in filter(None, (*nodes_of(scene, "vtkMRMLViewNode"), *sections)):
        display.AddViewNodeID(view.GetID())


def set_surface(model: vtkMRMLModelNode, mesh: Mesh, point_arrays: dict[str, np.ndarray] | None = None) -> None:
    """Give a model a mesh that is in world RAS."""
    model.SetAndObservePolyData(to_polydata(replace(mesh, vertices=world_to_local(model, mesh.vertices)), point_arrays))


def _handles(platform: np.ndarray, axis: np.ndarray) -> np.ndarray:
    return platform + np.outer([0, _HANDLE_LENGTH], axis)


def _show_handles(nodes: DesignNodes, handles: np.ndarray) -> None:
    set_points(nodes.child("implant", "vtkMRMLMarkupsLineNode", _("implant"), _style_implant), handles)


def _name_handles(nodes: DesignNodes) -> None:
    """Slicer names a point that is placed by hand after its node."""
    names = _("Funnel floor") if nodes.is_resting else _("Platform"), _("Axis")
    if line := nodes.implant:
        for index, name in enumerate(names[: len(nodes.handles)]):
            if line.GetNthControlPointLabel(index) != name:
                line.SetNthControlPointLabel(index, name)


def show_design(nodes: DesignNodes, design: Design, whole: bool) -> None:
    """Update all but the implant line and the restoration. Unless `whole`, the record holds only the warnings."""
    chosen = design.chosen
    _show_tables(nodes, summary_rows(design), design.parts)
    _show_lines(nodes, design.measurements.lines)
    _show_rim(nodes, design)
    _name_handles(nodes)
    if chosen:
        preview = nodes.child("preview", "vtkMRMLModelNode", _("abutment preview"), style_as_metal)
        set_surface(preview, design.part_mesh(chosen.part))
        preview.SetDescription(chosen.part.label)
    else:
        remove(nodes.preview)
    sizes = {name: value for name in SIZES if (value := getattr(design, name))}
    texts = {"summary": design.summary, "part": chosen.part.label if chosen else "", "problem": ""}
    texts |= {name: f"{value.mm:.2f}" for name, value in sizes.items()}
    texts |= {f"{name}_source": value.source for name, value in sizes.items()}
    checks = [[check.status, check.reason] for check in chosen.checks] if chosen else []
    pose = design.pose.method if design.pose else None
    record = to_record(design) if whole else {"warnings": design.warnings}
    _set_parameters(nodes, texts, record=record, checks=checks, method=pose)


def show_problem(nodes: DesignNodes, message: str) -> None:
    """Withdraw every value, since none holds for the scene as it is now."""
    _show_tables(nodes, [(_("No design"), message, "")], ())
    _show_lines(nodes, {})
    _name_handles(nodes)
    remove(nodes.rim)
    remove(nodes.preview)
    _set_parameters(nodes, {"summary": "", "part": "", "problem": message}, record=None, checks=[], method=None)


def show_sections(nodes: DesignNodes, place: Frame, height: float | None) -> None:
    """Turn the red view to the buccolingual section through the implant, and the yellow to the mesiodistal.

    Without an implant they pass through the middle of its `place`.
    """
    frame, handles = place, nodes.handles
    if len(handles) == 2 and np.ptp(handles, axis=0).any():
        frame = frame.moved(handles[0], handles[1] - handles[0]).raised(_SECTION_CENTRE)
    for view, plane in SECTION_VIEWS.items():
        show_section(nodes.parameters.GetScene(), view, frame.planes[plane], height)


def outline_in_sections(nodes: DesignNodes) -> None:
    """Draw the design's visible scans in the slice views."""
    for model in (nodes.scan, *nodes.companions.values()):
        model.CreateDefaultDisplayNodes()
        model.GetDisplayNode().SetVisibility2D(True)


def _set_parameters(nodes: DesignNodes, texts: dict[str, str], **values: Any) -> None:
    with slicer.util.NodeModify(nodes.parameters):
        for name in (*SIZES, *(f"{size}_source" for size in SIZES)):
            nodes.parameters.UnsetParameter(name)
        for name, text in texts.items():
            nodes.parameters.SetParameter(name, text)
        for name, value in values.items():
            nodes.write(name, value)
    nodes.parameters.GetScene().InvokeEvent(DESIGN_CHANGED)


def _show_tables(nodes: DesignNodes, values: Sequence[tuple[str, str, str]], parts: tuple[RankedPart, ...]) -> None:
    fill_table(
        nodes.child("values", "vtkMRMLTableNode", _("parameters")), [_("Quantity"), _("Value"), _("Source")], values
    )
    rows = [
        [ranked.part.label, *(_reasons(ranked, status) for status in ("warn", "not checked", "pass"))]
        for ranked in parts
    ]
    columns = [_("Part"), _("Warnings"), _("Not checked"), _("Passed")]
    fill_table(nodes.child("parts", "vtkMRMLTableNode", _("stock parts")), columns, rows)


def _reasons(ranked: RankedPart, status: str) -> str:
    return "; ".join(check.reason for check in ranked.with_status(status))


def _show_lines(nodes: DesignNodes, lines: dict[str, np.ndarray]) -> None:
    for name, node in nodes.lines.items():
        if name not in lines:
            node.RemoveAllControlPoints()  # Making the node again would take ten times as long.
    looks = {
        "tissue_height_buccal": (_("B"), _GREEN),
        "tissue_height_lingual": (_("L"), _GREEN),
        "tissue_height_mesial": (_("M"), _GREEN),
        "tissue_height_distal": (_("D"), _GREEN),
        "restorative_space": (_("space"), _BLUE),
        "space_above_ridge": (_("space"), _BLUE),
        "mesiodistal_gap": (_("gap"), _YELLOW),
        "ridge_width": (_("ridge"), _ORANGE),
    }
    for name, ends in lines.items():
        caption, colour = looks.get(name, (name, _ORANGE))
        node = nodes.child(LINE + name, "vtkMRMLMarkupsLineNode", name.replace("_", " "), _style_line)
        node.GetDisplayNode().SetSelectedColor(colour)
        node.GetDisplayNode().SetSliceProjection(name == "restorative_space")  # It seldom lies in either section.
        labels = ["", f"{caption} {np.linalg.norm(ends[1] - ends[0]):.1f}"]
        set_points(node, ends, labels[::-1] if name == "ridge_width" else labels)  # Its first end is clear of the part.


def _show_rim(nodes: DesignNodes, design: Design) -> None:
    rim = design.measurements.rim
    if rim is None:
        remove(nodes.rim)
        return
    model = nodes.child("rim", "vtkMRMLModelNode", _("rim"), _style_rim)
    points = world_to_local(model, design.measurements.frame.to_scan(rim.points))
    polydata, lines = to_polydata(Mesh(points, np.zeros((0, 3), int))), vtkCellArray()
    for start in np.flatnonzero(rim.seen & np.roll(rim.seen, -1)).tolist():
        lines.InsertNextCell(2, [start, (start + 1) % len(points)])
    polydata.SetLines(lines)
    model.SetAndObservePolyData(polydata)


def _style_rim(node: vtkMRMLNode) -> None:
    node.SetSelectable(False)
    node.GetDisplayNode().SetColor(_GREEN)
    node.GetDisplayNode().SetLighting(False)
    node.GetDisplayNode().SetLineWidth(4)


def _style_line(node: vtkMRMLNode) -> None:
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetGlyphScale(1.0)
    display.SetLineThickness(0.5)
    display.SetTextScale(2.8)
    # Slicer's own labels sit at the lines' middles, which nearly coincide.
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(True)


def _style_implant(node: vtkMRMLNode) -> None:
    display = node.GetDisplayNode()
    display.SetSelectedColor(1, 0.2, 0.8)
    display.SetGlyphScale(2.2)
    display.SetPointLabelsVisibility(True)
    display.SetPropertiesLabelVisibility(False)
    display.SetOccludedVisibility(True)  # The platform is under the gum.
    display.SetLineThickness(0.12)
    display.SetSnapMode(display.SnapModeUnconstrained)


def style_as_metal(node: vtkMRMLNode, colour: tuple[float, float, float] = (0.72, 0.75, 0.8)) -> None:
    """Make an abutment's model shine, and show it in the sections."""
    display = node.GetDisplayNode()
    display.SetColor(*colour)
    display.SetSpecular(0.4)
    display.SetPower(20)
    display.SetVisibility2D(True)
    display.SetSliceIntersectionThickness(2)
