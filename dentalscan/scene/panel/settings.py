"""A panel's choices, kept in its module's parameter node so that they are saved with the scene."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import slicer

if TYPE_CHECKING:
    from qt import QComboBox, QWidget
    from slicer import vtkMRMLScriptedModuleNode


_NODE_SELECTOR = "qMRMLNodeComboBox"
# For each other class of widget: the property that holds its value, and the signal that the value has changed.
_VALUES = {
    "QComboBox": ("currentData", "currentIndexChanged(int)"),
    "QCheckBox": ("checked", "toggled(bool)"),
    "QLineEdit": ("text", "textChanged(QString)"),
    "QDoubleSpinBox": ("value", "valueChanged(double)"),
    "ctkPathLineEdit": ("currentPath", "currentPathChanged(QString)"),
}


@contextmanager
def silently(widget: QWidget) -> Iterator[None]:
    """Change a widget without its signals, which would pass for the user's doing."""
    blocked = widget.blockSignals(True)
    try:
        yield
    finally:
        widget.blockSignals(blocked)


def fill(box: QComboBox, choices: Iterable[tuple[str, object]], chosen: object = None) -> None:
    """Silently give a combo box (text, value) items. It shows `chosen`, or else keeps its choice, if it can."""
    chosen = chosen or box.currentData
    with silently(box):
        box.clear()
        for text, value in choices:
            box.addItem(text, value)
        box.currentIndex = max(box.findData(chosen), 0)


class PanelSettings:
    """Ties widgets to parameters of the same names. `changed` is called whenever the user changes one of them.

    Where a scene has no value, a widget in `patients` goes back to its default and one in `clinics` keeps its own.
    """

    def __init__(
        self, module: str, patients: Sequence[QWidget], clinics: Sequence[QWidget], changed: Callable[[], None]
    ) -> None:
        self._module, self._changed = module, changed
        self._widgets = [*clinics, *patients]  # A clinic's catalogue decides which implants can be chosen.
        self.selectors = [widget for widget in patients if widget.className() == _NODE_SELECTOR]
        self._defaults = {widget.objectName: _get(widget) for widget in patients}
        self.paused = False
        for widget in self._widgets:
            kind = widget.className()
            signal = "currentNodeChanged(vtkMRMLNode*)" if kind == _NODE_SELECTOR else _VALUES[kind][1]
            widget.connect(signal, self._on_change)

    def pause(self) -> None:
        """Ignore the widgets until `load`. Selectors change by themselves while a scene opens or closes."""
        self.paused = True

    def load(self) -> None:
        """Set the widgets from the scene, in order."""
        node = self._node()
        self.pause()
        try:
            for widget in self._widgets:
                name = widget.objectName
                if widget.className() == _NODE_SELECTOR:
                    _set(widget, node.GetNodeReference(name))
                elif node.GetParameter(name):
                    _set(widget, json.loads(node.GetParameter(name)))
                elif name in self._defaults:
                    _set(widget, self._defaults[name])
        finally:
            self.paused = False
        self.save()

    def assign(self, values: Iterable[tuple[QWidget, object]]) -> None:
        """Give each (widget, value) in order, as a change that is not the user's."""
        paused, self.paused = self.paused, True
        try:
            for widget, value in values:
                _set(widget, value)
        finally:
            self.paused = paused
        self.save()

    def values(self, widgets: Iterable[QWidget]) -> list[tuple[QWidget, object]]:
        """What `assign` takes to bring these widgets back to what they are now."""
        return [(widget, _get(widget)) for widget in widgets]

    def take(self, name: str) -> Any:
        """Remove and return the value that a scene holds for a widget of an earlier release, or None."""
        value = json.loads(self._node().GetParameter(name) or "null")
        self._node().UnsetParameter(name)
        return value

    def reset(self, widgets: Iterable[QWidget]) -> None:
        """Put a patient's widgets back to their defaults."""
        self.assign((widget, self._defaults[widget.objectName]) for widget in widgets)

    def save(self) -> None:
        """Write the widgets' values into the scene."""
        node = self._node()
        with slicer.util.NodeModify(node):
            for widget in self._widgets:
                if widget.className() == _NODE_SELECTOR:
                    node.SetNodeReferenceID(widget.objectName, widget.currentNodeID or None)
                else:
                    node.SetParameter(widget.objectName, json.dumps(_get(widget)))

    def _on_change(self, _value: object = None) -> None:
        if not self.paused:
            self._changed()
            self.save()

    def _node(self) -> vtkMRMLScriptedModuleNode:
        node = slicer.mrmlScene.GetSingletonNode(self._module, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetName(self._module)
            node.SetSingletonTag(self._module)
            node.SetAttribute("ModuleName", self._module)
            node = slicer.mrmlScene.AddNode(node)
        return node


def _get(widget: QWidget) -> object:
    return None if widget.className() == _NODE_SELECTOR else getattr(widget, _VALUES[widget.className()][0])


def _set(widget: QWidget, value: object) -> None:
    if widget.className() == _NODE_SELECTOR:
        widget.setCurrentNode(value)
    elif widget.className() == "QComboBox":
        widget.currentIndex = max(widget.findData(value), 0)
    elif _get(widget) != value:  # Setting a text moves its cursor.
        setattr(widget, _VALUES[widget.className()][0], value)
