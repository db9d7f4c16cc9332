"""Editing a design's crown and custom abutment, by call or by dragging their handles."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer

from DentalAbutmentLib import following
from DentalAbutmentLib.display import DESIGN_CHANGED
from DentalAbutmentLib.edits import crown_motion, keep_crown_motion, keep_settings, settings_of
from DentalAbutmentLib.nodes import DesignNodes, designs_in
from DentalAbutmentLib.restoration_display import handle_place
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.application import hold_frame
from dentalscan.scene.mrml.nodes import memory, owner_of, placed_points
from dentalscan.scene.mrml.observing import observe_once

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLScene


def show(nodes: DesignNodes) -> None:
    """From now on the design has nodes for its crown and custom abutment."""
    nodes.write("restored", True)
    following.update(nodes)


def edit(nodes: DesignNodes, **changes: Any) -> None:
    """Change fields of the custom abutment's settings. New depths take the place of a drawn margin."""
    if "depths" in changes:
        changes.setdefault("margin", None)
    if "margin" in changes and nodes.margin:
        memory(nodes.margin)["is the source"] = False
    keep_settings(nodes, replace(settings_of(nodes), **changes))
    show(nodes)


def move_crown(nodes: DesignNodes, motion: np.ndarray | None) -> None:
    """Put the crown under a 4 x 4 matrix from its proposed place. One that goes too far changes nothing."""
    before = crown_motion(nodes)
    keep_crown_motion(nodes, motion)
    try:
        following.current_design(nodes)
    except DentalScanError:
        keep_crown_motion(nodes, before)
        raise
    show(nodes)


def watch_handles(scene: vtkMRMLScene) -> None:
    """Attend to every margin and crown handle, also to those that are made or opened later."""
    for event in (scene.EndImportEvent, DESIGN_CHANGED):
        observe_once(scene, event, watch_handles)
    for nodes in designs_in(scene):
        for handle in filter(None, (nodes.margin, nodes.crown_handle)):
            observe_once(handle, handle.PointStartInteractionEvent, _on_grabbed)
            observe_once(handle, handle.PointModifiedEvent, _on_dragged)
            observe_once(handle, handle.PointEndInteractionEvent, _on_released)


def _on_grabbed(handle: vtkMRMLMarkupsNode) -> None:
    memory(handle)["grabbed"] = True


def _on_released(handle: vtkMRMLMarkupsNode) -> None:
    memory(handle)["grabbed"] = False
    following.update(DesignNodes(owner_of(handle)))


def _on_dragged(handle: vtkMRMLMarkupsNode) -> None:
    """Only a drag counts, since the points also change when the design does and when the scan is moved."""
    nodes = DesignNodes(owner_of(handle))
    if not memory(handle).get("grabbed") or following.is_changing(nodes):
        return
    hold_frame()
    with contextlib.suppress(DentalScanError):  # The crown stays at the last place that it could reach.
        if handle is nodes.margin:
            memory(handle)["is the source"] = True
            curve = slicer.util.arrayFromMarkupsCurvePoints(handle, world=True)
            keep_settings(nodes, replace(settings_of(nodes), margin=np.array(curve)))
            following.update(nodes)
        else:
            motion = crown_motion(nodes)
            motion = np.eye(4) if motion is None else motion
            motion[:3, 3] += placed_points(handle)[0] - transform_points(
                motion, handle_place(following.found_case(nodes))
            )
            move_crown(nodes, motion)
