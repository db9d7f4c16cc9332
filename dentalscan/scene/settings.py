"""A panel's choices, kept in its module's parameter node so that they are saved with the scene."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import slicer

_NODE_SELECTOR = "qMRMLNodeComboBox"
# For each other class of widget: the property that holds its value, and the signal that the value has changed.
_VALUES = {
    "QComboBox": ("currentData", "currentIndexChanged(int)"),
    "QCheckBox": ("checked", "toggled(bool)"),
    "QDoubleSpinBox": ("value", "valueChanged(double)"),
    "ctkPathLineEdit": ("currentPath", "currentPathChanged(QString)"),
}


def fill(box: Any, choices: Iterable[tuple[str, Any]], chosen: Any = None) -> None:
    """Silently give a combo box (text, value) items. It shows `chosen`, or else keeps its choice, if it can."""
    chosen, blocked = chosen or box.currentData, box.blockSignals(True)
    box.clear()
    for text, value in choices:
        box.addItem(text, value)
    box.currentIndex = max(box.findData(chosen), 0)
    box.blockSignals(blocked)


class Settings:
    """Ties widgets to parameters of the same names. `changed` is called whenever one of them changes."""

    def __init__(self, module: str, widgets: Sequence[Any], changed: Callable[[], None]) -> None:
        self._module, self._widgets, self._changed = module, widgets, changed
        self._paused = False
        for widget in widgets:
            kind = widget.className()
            signal = "currentNodeChanged(vtkMRMLNode*)" if kind == _NODE_SELECTOR else _VALUES[kind][1]
            widget.connect(signal, self._on_change)

    def pause(self) -> None:
        """Ignore the widgets until `load`. Selectors change by themselves while a scene opens or closes."""
        self._paused = True

    def load(self) -> None:
        """Set the widgets from the scene, in order."""
        node = self._node()
        self.pause()
        try:
            for widget in self._widgets:
                if widget.className() == _NODE_SELECTOR:
                    if node.GetNodeReference(widget.objectName):
                        widget.setCurrentNode(node.GetNodeReference(widget.objectName))
                elif node.GetParameter(widget.objectName):
                    _set(widget, json.loads(node.GetParameter(widget.objectName)))
        finally:
            self._paused = False
        self._on_change()

    def save(self) -> None:
        """Write the widgets' values into the scene."""
        node = self._node()
        with slicer.util.NodeModify(node):
            for widget in self._widgets:
                if widget.className() == _NODE_SELECTOR:
                    node.SetNodeReferenceID(widget.objectName, widget.currentNodeID or None)
                else:
                    node.SetParameter(widget.objectName, json.dumps(getattr(widget, _VALUES[widget.className()][0])))

    def _on_change(self, _value: object = None) -> None:
        if not self._paused:
            self._changed()
            self.save()

    def _node(self) -> Any:
        node = slicer.mrmlScene.GetSingletonNode(self._module, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetName(self._module)
            node.SetSingletonTag(self._module)
            node.SetAttribute("ModuleName", self._module)
            node = slicer.mrmlScene.AddNode(node)
        return node


def _set(widget: Any, value: Any) -> None:
    if widget.className() == "QComboBox":
        widget.currentIndex = max(widget.findData(value), 0)
    else:
        setattr(widget, _VALUES[widget.className()][0], value)
