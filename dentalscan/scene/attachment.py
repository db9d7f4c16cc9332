"""Keeping results on their scan when the user puts it under another transform, or hardens that transform."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dentalscan.scene.labels import is_segmented
from dentalscan.scene.models import landmarks
from dentalscan.scene.nodes import children, memory, nodes_of, observe_once, share_transform


def watch_scene(scene: Any) -> None:
    """Attend to every segmented model, also in scenes that are opened later."""
    observe_once(scene, scene.EndImportEvent, watch_scene)
    for model in filter(is_segmented, nodes_of(scene, "vtkMRMLModelNode")):
        keep_attached(model)


def keep_attached(model: Any) -> None:
    """From now on, move the model's results with it."""
    memory(model)["landmarks"] = landmarks(model, world=False)
    observe_once(model, model.TransformModifiedEvent, _follow)


def _follow(model: Any) -> None:
    before, memory(model)["landmarks"] = memory(model)["landmarks"], landmarks(model, world=False)
    hardened = model.GetParentTransformNode() is None and not np.array_equal(before, memory(model)["landmarks"])
    for node in _descendants(model):
        if node.IsA("vtkMRMLTransformableNode"):
            if hardened:
                node.HardenTransform()
            share_transform(node, model)


def _descendants(owner: Any) -> Iterator[Any]:
    for node in children(owner):
        yield node
        if node.IsA("vtkMRMLScriptedModuleNode"):
            yield from _descendants(node)
