"""Writing a design into its nodes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import slicer

from DentalAbutmentLib.nodes import LINE, DesignNodes
from dentalscan.abutment.design import Design
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.report.record import to_record
from dentalscan.abutment.report.rows import summary_rows
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.mesh.polydata import to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.models import world_to_local
from dentalscan.scene.nodes import fill_table, remove, set_points
from dentalscan.scene.views import show_section

# Invoked on the scene when a design's nodes have changed.
DESIGN_CHANGED = 61_001
_HANDLE_LENGTH = 14.0  # mm from the platform to the point that sets the axis
_SECTION_VIEWS = {"Red": "buccolingual", "Yellow": "mesiodistal"}
_GREEN, _BLUE, _YELLOW, _ORANGE = (0.1, 0.8, 0.3), (0.2, 0.6, 1.0), (1.0, 0.85, 0.1), (1.0, 0.5, 0.1)


def handles(pose: ImplantPose | None) -> np.ndarray:
    """The implant line's (2, 3) points, or none."""
    return np.zeros((0, 3)) if pose is None else pose.platform + np.outer([0, _HANDLE_LENGTH], pose.axis)


def show_implant(nodes: DesignNodes, pose: ImplantPose | None) -> None:
    """Put the movable line on a pose, or empty it."""
    line = nodes.child("implant", "vtkMRMLMarkupsLineNode", _("implant"), _style_implant)
    set_points(line, handles(pose), [_("Platform"), _("Axis")] if pose else [])


def show_design(nodes: DesignNodes, design: Design) -> None:
    """Update all but the implant line."""
    chosen = design.chosen
    _show_tables(nodes, summary_rows(design), design.parts)
    _show_lines(nodes, design.measurements.lines)
    if chosen:
        preview = nodes.child("preview", "vtkMRMLModelNode", _("abutment preview"), _style_preview)
        mesh = design.part_mesh(chosen.part)
        preview.SetAndObservePolyData(to_polydata(replace(mesh, vertices=world_to_local(preview, mesh.vertices))))
        preview.SetDescription(chosen.part.label)
    else:
        remove(nodes.preview)
    sizes = {name: value for name in SIZES if (value := getattr(design, name))}
    texts = {"summary": design.summary, "part": chosen.part.label if chosen else "", "problem": ""}
    texts |= {name: f"{value.mm:.2f}" for name, value in sizes.items()}
    texts |= {f"{name}_source": value.source for name, value in sizes.items()}
    checks = [[check.status, check.reason] for check in chosen.checks] if chosen else []
    pose = design.pose.method if design.pose else None
    _set_parameters(nodes, texts, record=to_record(design), checks=checks, method=pose)


def show_problem(nodes: DesignNodes, message: str) -> None:
    """Withdraw every value, since none holds for the scene as it is now."""
    _show_tables(nodes, [(_("No design"), message, "")], ())
    _show_lines(nodes, {})
    remove(nodes.preview)
    _set_parameters(nodes, {"summary": "", "part": "", "problem": message}, record=None, checks=[], method=None)


def show_sections(nodes: DesignNodes, design: Design, height: float | None = None) -> None:
    """Turn the red view to the buccolingual section through the implant, and the yellow to the mesiodistal."""
    frame = design.measurements.frame.raised(5.0)
    for view, plane in _SECTION_VIEWS.items():
        show_section(nodes.parameters.GetScene(), view, frame.planes[plane], height)


def outline_in_sections(nodes: DesignNodes) -> None:
    """Draw the scans in the slice views. One that was hidden stays hidden in 3D."""
    for model in (nodes.scan, *nodes.companions.values()):
        model.CreateDefaultDisplayNodes()
        display = model.GetDisplayNode()
        if not display.GetVisibility():
            display.SetVisibility3D(model is nodes.scan)
            display.SetVisibility(True)
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(2)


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
            remove(node)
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


def _style_line(node: Any) -> None:
    node.SetLocked(True)
    display = node.GetDisplayNode()
    display.SetGlyphScale(1.0)
    display.SetLineThickness(0.5)
    display.SetTextScale(2.8)
    # Slicer's own labels sit at the lines' middles, which nearly coincide.
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(True)


def _style_implant(node: Any) -> None:
    display = node.GetDisplayNode()
    display.SetSelectedColor(1, 0.2, 0.8)
    display.SetGlyphScale(2.2)
    display.SetPointLabelsVisibility(True)
    display.SetPropertiesLabelVisibility(False)
    display.SetOccludedVisibility(True)  # The platform is under the gum.
    display.SetSliceProjection(True)
    display.SetSnapMode(display.SnapModeUnconstrained)


def _style_preview(node: Any) -> None:
    display = node.GetDisplayNode()
    display.SetColor(0.72, 0.75, 0.8)
    display.SetSpecular(0.4)
    display.SetPower(20)
    display.SetVisibility2D(True)
    display.SetSliceIntersectionThickness(2)
