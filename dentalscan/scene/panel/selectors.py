"""Keeping a panel's scan selectors to the user's own scans."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import slicer
from vtkmodules.util.misc import calldata_type
from vtkmodules.util.vtkConstants import VTK_OBJECT

from dentalscan.scene.mrml.nodes import nodes_of, role_of
from dentalscan.scene.mrml.observing import Observers
from dentalscan.scene.panel.settings import silently

if TYPE_CHECKING:
    from slicer import qMRMLNodeComboBox, vtkMRMLNode, vtkMRMLScene


class ScanSelectors:
    """Selectors that never offer one of DentalScan's models, and become empty when their scan is deleted.

    Left alone, Slicer's selector would take the next model in its list. `changed` is called when models come or go.
    """

    def __init__(
        self, selectors: Sequence[qMRMLNodeComboBox], observers: Observers, changed: Callable[[], None]
    ) -> None:
        self._selectors, self._changed = selectors, changed
        self._hidden: list[str] = []
        scene = slicer.mrmlScene
        observers.add(scene, [scene.NodeAboutToBeRemovedEvent], self._on_removing, priority=100.0)
        observers.add(scene, [scene.NodeAddedEvent, scene.NodeRemovedEvent], self._on_list_changed)

    def update(self) -> None:
        """Leave DentalScan's own models out of the lists."""
        hidden = [model.GetID() for model in nodes_of(slicer.mrmlScene, "vtkMRMLModelNode") if role_of(model)]
        for selector in self._selectors:
            if selector.currentNodeID in hidden:
                selector.setCurrentNode(None)
            if hidden != self._hidden:
                selector.sortFilterProxyModel().hiddenNodeIDs = hidden
        self._hidden = hidden

    @calldata_type(VTK_OBJECT)
    def _on_removing(self, _scene: vtkMRMLScene, _event: str, node: vtkMRMLNode) -> None:
        for selector in self._selectors:
            if selector.currentNode() is node:
                with silently(selector):  # The panel looks once the node has gone.
                    selector.setCurrentNode(None)

    @calldata_type(VTK_OBJECT)
    def _on_list_changed(self, _scene: vtkMRMLScene, _event: str, node: vtkMRMLNode) -> None:
        if node.IsA("vtkMRMLModelNode") or role_of(node):
            self._changed()
