"""The application around a panel: `slicer.app`, the main scene, dialogs, and opening a module as Slicer does."""

import importlib
import importlib.util
import os
import sys
import time
import types
import unittest
from pathlib import Path
from types import SimpleNamespace

import slicer
from PIL import Image
from PySide6 import QtCore, QtGui, QtTest, QtWidgets

from Testing.scene.desktop import pythonqt, widgets
from Testing.scene.desktop.pythonqt import Wrapped, unwrap

# The members of C++ objects that are offered below, for `check_members`.
MEMBERS = {
    "qSlicerCoreApplication": ("extensionsManagerModel",),
    "qSlicerApplication": ("layoutManager", "startupCompleted()"),
    "qSlicerExtensionsManagerModel": ("installExtensionFromServer",),
    "qMRMLLayoutManager": ("resetThreeDViews",),
    "qSlicerAbstractCoreModule": ("logic",),
    "qSlicerScriptedLoadableModule": ("title", "categories", "contributors", "helpText", "acknowledgementText"),
}


class Module:
    """What a module's class gets as `parent`."""

    __slots__ = (*MEMBERS["qSlicerScriptedLoadableModule"], "dependencies", "icon", "path")


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass

    def resourcePath(self, name):
        return os.path.join(os.path.dirname(slicer.util.modulePath(self.moduleName)), "Resources", name)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        slicer.app.processEvents()


def _module(name, **members):
    module = types.ModuleType(name)
    vars(module).update(members)
    return module


def _base_classes():
    """Slicer's own, if SLICER_SOURCE names a checkout of it."""
    name = "slicer.ScriptedLoadableModule"
    if "SLICER_SOURCE" not in os.environ:
        kinds = (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleTest)
        return _module(name, **{kind.__name__: kind for kind in kinds})
    path = Path(os.environ["SLICER_SOURCE"], "Base/Python/slicer/ScriptedLoadableModule.py")
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path))
    module.__spec__.loader.exec_module(module)
    return module


class QDesktopServices:
    opened = []  # noqa: RUF012

    @classmethod
    def openUrl(cls, url):
        cls.opened.append(Path(url.toLocalFile()))


_QT = pythonqt.module(
    "qt", {"QUiLoader": widgets.QUiLoader, "QDesktopServices": QDesktopServices}, pythonqt.QT_LIBRARIES
)
_CTK = pythonqt.module("ctk", {"ctkMessageBox": widgets.ctkMessageBox})


class Desktop:
    """Installs itself with a `pytest.MonkeyPatch`, so that `slicer` is bare again afterwards."""

    def __init__(self, patch, display, folder):
        # Like the real PythonSlicer, this starts Python as a process of its own.
        (folder / "PythonSlicer").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
        (folder / "PythonSlicer").chmod(0o755)
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("DISPLAY", display)
        patch.setenv("QT_QPA_PLATFORM", "xcb")
        self.qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.window = QtWidgets.QWidget(objectName="qSlicerMainWindow")
        self.scene = slicer.vtkMRMLScene()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(self.scene)
        self.markups = slicer.vtkSlicerMarkupsLogic()
        self.markups.SetMRMLApplicationLogic(self.logic)
        self.markups.SetMRMLScene(self.scene)
        self.logic.SetModuleLogic("Markups", self.markups)
        self.scene.AddNewNodeByClass("vtkMRMLCameraNode").SetLayoutName("1")
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(self.scene)
        for name in ("Red", "Yellow", "Green"):
            view = self.scene.AddNewNodeByClass("vtkMRMLSliceNode")
            view.SetLayoutName(name)
            view.SetOrientationToAxial()
        self.terminologies = slicer.vtkSlicerTerminologiesModuleLogic()
        self.dialogs, self.answers = widgets.ctkMessageBox.shown, widgets.ctkMessageBox.answers
        self.opened = QDesktopServices.opened
        self.samples, self.panels, self._on_startup = [], [], []
        for notes in (self.dialogs, self.answers, self.opened):
            notes.clear()

        app = SimpleNamespace(
            applicationName="Slicer",
            processEvents=self.qt.processEvents,
            testingEnabled=lambda: False,
            topLevelWidgets=lambda: [Wrapped(self.window)],
            layoutManager=lambda: SimpleNamespace(resetThreeDViews=lambda: None),
            moduleManager=lambda: SimpleNamespace(connect=lambda signal, slot: None),
            connect=lambda signal, slot: {"startupCompleted()": self._on_startup}[signal].append(slot),
        )
        modules = SimpleNamespace(terminologies=SimpleNamespace(logic=lambda: self.terminologies))
        for name, value in {"app": app, "mrmlScene": self.scene, "modules": modules}.items():
            patch.setattr(slicer, name, value, raising=False)
        sample_logic = SimpleNamespace(registerCustomSampleDataSource=lambda **source: self.samples.append(source))
        i18n = _module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
        for module in (_QT, _CTK, i18n, _module("SampleData", SampleDataLogic=sample_logic)):
            patch.setitem(sys.modules, module.__name__, module)
        patch.setitem(sys.modules, "slicer.ScriptedLoadableModule", _base_classes())

    def open(self, name):
        """Load a module, finish starting up, and show its panel."""
        script = importlib.import_module(name)
        parent = Module()
        parent.path = script.__file__
        getattr(script, name)(parent)
        setattr(slicer.modules, name.lower(), parent)
        while self._on_startup:
            self._on_startup.pop()()
        frame = widgets.qMRMLWidget()
        QtWidgets.QVBoxLayout(frame)
        panel = getattr(script, f"{name}Widget")(Wrapped(frame))
        panel.setup()
        panel.enter()
        frame.resize(520, 0)
        frame.show()
        self.panels.append(panel)
        return panel

    def click(self, button):
        """Press a button with the mouse. It must be there to press."""
        self.qt.processEvents()
        assert button.enabled and button.visible, f"{button.objectName or button.text} cannot be pressed"
        QtTest.QTest.mouseClick(unwrap(button), QtCore.Qt.LeftButton)

    def choose(self, box, text):
        assert box.enabled and box.findText(text) >= 0, f"{box.objectName} does not offer {text}"
        box.currentIndex = box.findText(text)

    def decline_next_question(self):
        self.answers.append(QtWidgets.QMessageBox.StandardButton.Cancel)

    def wait(self, panel):
        """Run the event loop until the panel's work has ended."""
        deadline = time.monotonic() + 300
        while panel.task is not None:
            assert time.monotonic() < deadline
            self.qt.processEvents()
            time.sleep(0.01)

    def picture(self, panel):
        frame = unwrap(panel.parent)
        self.qt.processEvents()
        frame.resize(frame.width(), frame.heightForWidth(frame.width()))
        self.qt.processEvents()
        image = frame.grab().toImage().convertToFormat(QtGui.QImage.Format_RGBA8888)
        return Image.frombytes("RGBA", image.size().toTuple(), bytes(image.constBits())).convert("RGB")

    def close(self):
        for panel in self.panels:
            panel.cleanup()
            unwrap(panel.parent).close()
