"""Keeping results with their scan when the user hides it, puts it under a transform, or hardens that transform."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dentalscan.scene.mrml.cases import scans_in
from dentalscan.scene.mrml.labels import is_segmented
from dentalscan.scene.mrml.models import landmarks
from dentalscan.scene.mrml.nodes import (
    descendants,
    find_child,
    memory,
    nodes_of,
    owner_of,
    release,
    remove_with_results,
    role_of,
    share_transform,
)
from dentalscan.scene.mrml.observing import after_removals, observe_once

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode, vtkMRMLScene


def watch_scene(scene: vtkMRMLScene) -> None:
    """Attend to every segmented model, also in scenes that are opened later."""
    observe_once(scene, scene.EndImportEvent, watch_scene)
    after_removals(scene, _remove_orphans)
    for model in filter(is_segmented, nodes_of(scene, "vtkMRMLModelNode")):
        keep_attached(model)


def keep_attached(model: vtkMRMLModelNode) -> None:
    """From now on, move and hide the model's results with it."""
    memory(model)["landmarks"] = landmarks(model, world=False)
    observe_once(model, model.TransformModifiedEvent, _follow)
    observe_once(model, model.DisplayModifiedEvent, follow_visibility)
    follow_visibility(model)


def follow_visibility(model: vtkMRMLModelNode) -> None:
    """Show the model's numbers and lines in 3D only while it shows there. Their own eyes stay as the user set them."""
    for node in descendants(model):
        if node.IsA("vtkMRMLMarkupsNode") and node.GetDisplayNode():
            node.GetDisplayNode().SetVisibility3D(_is_seen(model))
    # Slicer drops a number that is close to a surface, unless it may shine through. But through a second scan, it
    # would seem to number that scan's tooth.
    seen = list(filter(_is_seen, scans_in(model.GetScene())))
    for numbers in filter(None, (find_child(scan, "numbers") for scan in seen)):
        if numbers.GetDisplayNode():
            numbers.GetDisplayNode().SetOccludedVisibility(len(seen) == 1)


def _is_seen(model: vtkMRMLModelNode) -> bool:
    display = model.GetDisplayNode()
    return bool(display and display.GetVisibility() and display.GetVisibility3D())


def _follow(model: vtkMRMLModelNode) -> None:
    before, memory(model)["landmarks"] = memory(model)["landmarks"], landmarks(model, world=False)
    hardened = model.GetParentTransformNode() is None and not np.array_equal(before, memory(model)["landmarks"])
    for node in descendants(model):
        if node.IsA("vtkMRMLTransformableNode"):
            if hardened:
                node.HardenTransform()
            share_transform(node, model)


def _remove_orphans(scene: vtkMRMLScene) -> None:
    """Numbers and designs go with a deleted scan. Its segmentation and table of teeth are of use without it."""
    for kind in ("vtkMRMLMarkupsNode", "vtkMRMLScriptedModuleNode"):
        for node in nodes_of(scene, kind):
            if role_of(node) and node.GetScene() and not (owner_of(node) and owner_of(node).GetScene()):
                release(node)
                remove_with_results(node)
