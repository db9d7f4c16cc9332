"""Stand-ins for CTK's and Slicer's widgets, and a .ui loader that knows them.

Python can reach only the PROPERTIES, METHODS and SIGNALS that a stand-in declares, beside those of its Qt base.
"""

import xml.etree.ElementTree as ElementTree
from types import SimpleNamespace
from typing import ClassVar

from PySide6 import QtCore, QtUiTools, QtWidgets


class MainWindow(QtWidgets.QWidget):
    def findChild(self, _kind, _name):
        return None


class qMRMLWidget(QtWidgets.QWidget):
    METHODS = ("setMRMLScene",)
    SIGNALS = ("mrmlSceneChanged(vtkMRMLScene*)",)
    mrmlSceneChanged = QtCore.Signal(object)

    def setMRMLScene(self, scene):
        self.mrmlSceneChanged.emit(scene)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    PROPERTIES: ClassVar = {
        "nodeTypes": list,
        "noneEnabled": bool,
        "addEnabled": bool,
        "removeEnabled": bool,
        "currentNodeID": str,
    }
    METHODS = ("setMRMLScene", "currentNode", "setCurrentNode", "sortFilterProxyModel")
    SIGNALS = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = QtCore.Signal(object)

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene = self._current = None
        self._nodes, self._filter = [], SimpleNamespace(hiddenNodeIDs=[])
        self._box = _fill_with(self, QtWidgets.QComboBox())
        self._box.activated.connect(lambda index: self.setCurrentNode(self._nodes[index]))

    @property
    def currentNodeID(self):
        return self._current.GetID() if self._current else ""

    def setMRMLScene(self, scene):
        self._scene = scene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndImportEvent, scene.EndCloseEvent):
            scene.AddObserver(event, self._update)
        self._update()

    def sortFilterProxyModel(self):
        return self._filter

    def offered(self):
        self._update()
        return self._nodes[1:]

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node = node if node in self._nodes else next(iter(self._nodes), None)
        self._box.setCurrentIndex(self._nodes.index(node) if self._nodes else -1)
        if node is not self._current:
            self._current = node
            self.currentNodeChanged.emit(node)

    def _update(self, *_event):
        if not self._scene.IsImporting():
            nodes = [node for node in self._scene.GetNodes() if any(map(node.IsA, self.nodeTypes))]
            nodes = [node for node in nodes if node.GetID() not in self._filter.hiddenNodeIDs]
            self._nodes = [None] * self.noneEnabled + [node for node in nodes if not node.GetHideFromEditors()]
            self._box.clear()
            self._box.addItems([node.GetName() if node else "None" for node in self._nodes])
            self.setCurrentNode(self._current)


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    PROPERTIES: ClassVar = {"collapsed": bool, "collapsedHeight": int}
    SIGNALS = ("contentsCollapsed(bool)",)
    contentsCollapsed = QtCore.Signal(bool)
    text = QtCore.Property(str, lambda self: self.title(), lambda self, text: self.setTitle(text))  # QAbstractButton's

    @property
    def collapsed(self):
        return self.maximumHeight() < 100

    @collapsed.setter
    def collapsed(self, collapsed):
        self.setMaximumHeight(22 if collapsed else 10_000)
        self.contentsCollapsed.emit(collapsed)


class ctkPathLineEdit(QtWidgets.QWidget):
    PROPERTIES: ClassVar = {
        "currentPath": str,
        "filters": str,
        "nameFilters": list,
        "showHistoryButton": bool,
        "sizeAdjustPolicy": str,
    }
    SIGNALS = ("currentPathChanged(QString)",)
    currentPathChanged = QtCore.Signal(str)
    currentPath = property(lambda self: self._edit.text(), lambda self, path: self._edit.setText(path))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit = _fill_with(self, QtWidgets.QLineEdit())
        self._edit.textChanged.connect(self.currentPathChanged)


class ctkMessageBox(QtWidgets.QMessageBox):
    """Notes what it would show, and takes the next of `answers` or else OK."""

    shown: ClassVar = []
    answers: ClassVar = []

    def exec_(self):
        self.shown.append(self.text())
        return self.answers.pop(0) if self.answers else self.StandardButton.Ok


WIDGETS = {kind.__name__: kind for kind in (qMRMLWidget, qMRMLNodeComboBox, ctkCollapsibleButton, ctkPathLineEdit)}


class QUiLoader(QtUiTools.QUiLoader):
    """Refuses a class, property or connection that does not exist, where Qt's own loader would only warn."""

    def createWidget(self, kind, parent=None, name=""):
        widget = WIDGETS[kind](parent) if kind in WIDGETS else super().createWidget(kind, parent, name)
        widget.setObjectName(name)
        self._made[name] = widget
        return widget

    def load(self, file):
        self._made = {}
        root = ElementTree.fromstring(file.readAll().data())
        connections = root.find("connections")
        root.remove(connections)
        own = []
        for element in root.iter("widget"):
            kind = WIDGETS.get(element.get("class")) or getattr(QtWidgets, element.get("class"))
            for setting in element.findall("property"):
                if setting.get("name") in getattr(kind, "PROPERTIES", ()):
                    own.append((element.get("name"), setting.get("name"), _value(setting[0])))
                    element.remove(setting)
                elif kind.staticMetaObject.indexOfProperty(setting.get("name")) < 0:
                    raise AttributeError(f"{kind.__name__} has no property {setting.get('name')!r}")
        text = QtCore.QBuffer()
        text.setData(ElementTree.tostring(root))
        form = super().load(text)
        for widget, name, value in own:
            setattr(self._made[widget], name, value)
        for sender, signal, receiver, slot in ([part.text for part in connection] for connection in connections):
            assert signal in self._made[sender].SIGNALS
            getattr(self._made[sender], signal.split("(")[0]).connect(getattr(self._made[receiver], slot.split("(")[0]))
        form.made = self._made
        return form


def _value(element):
    if element.tag == "stringlist":
        return [item.text for item in element]
    return element.text == "true" if element.tag == "bool" else element.text


def _fill_with(widget, inner):
    layout = QtWidgets.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(inner)
    return inner
