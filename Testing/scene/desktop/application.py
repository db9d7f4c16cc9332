"""The application around a panel: `slicer.app`, the main scene, dialogs, and opening a module as Slicer does."""

import importlib
import os
import sys
import time
import types
import unittest
from pathlib import Path
from types import SimpleNamespace

import slicer
from PySide6 import QtCore, QtTest, QtWidgets

from Testing.scene.desktop import pythonqt, widgets
from Testing.scene.desktop.pythonqt import Wrapped, unwrap


class Module:
    """What a module's class gets as `parent`."""

    __slots__ = ("acknowledgementText", "categories", "contributors", "helpText", "path", "title")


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


class QDesktopServices:
    opened = []  # noqa: RUF012

    @classmethod
    def openUrl(cls, url):
        cls.opened.append(Path(url.toLocalFile()))


class QFileDialog:
    """Takes the next of `answers`."""

    answers = []  # noqa: RUF012

    @classmethod
    def getOpenFileNames(cls, *_arguments):
        return cls.answers.pop(0)

    getExistingDirectory = getOpenFileNames


_OWN = (widgets.QUiLoader, QDesktopServices, QFileDialog)
_QT = pythonqt.module("qt", {kind.__name__: kind for kind in _OWN}, pythonqt.QT_LIBRARIES)
_CTK = pythonqt.module("ctk", {"ctkMessageBox": widgets.ctkMessageBox})


class Desktop:
    """Installs itself with a `pytest.MonkeyPatch`, so that `slicer` is bare again afterwards."""

    def __init__(self, patch, folder):
        # Like the real PythonSlicer, this starts Python as a process of its own.
        (folder / "PythonSlicer").write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
        (folder / "PythonSlicer").chmod(0o755)
        patch.setenv("PATH", str(folder), prepend=os.pathsep)
        patch.setenv("QT_QPA_PLATFORM", "offscreen")
        self.qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.window = widgets.MainWindow(objectName="qSlicerMainWindow")
        self.scene = slicer.vtkMRMLScene()
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(self.scene)
        self.markups = slicer.vtkSlicerMarkupsLogic()
        self.markups.SetMRMLApplicationLogic(self.logic)
        self.markups.SetMRMLScene(self.scene)
        self.logic.SetModuleLogic("Markups", self.markups)
        self.scene.AddNewNodeByClass("vtkMRMLCameraNode").SetLayoutName("1")
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(self.scene)
        self.layouts = slicer.vtkMRMLLayoutLogic()
        self.layouts.SetMRMLScene(self.scene)
        self.layouts.GetLayoutNode().SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self.terminologies = slicer.vtkSlicerTerminologiesModuleLogic()
        self.dialogs, self.answers = widgets.ctkMessageBox.shown, widgets.ctkMessageBox.answers
        self.opened, self.chosen_files = QDesktopServices.opened, QFileDialog.answers
        self.samples, self.panels, self._on_startup = [], [], []
        for notes in (self.dialogs, self.answers, self.opened, self.chosen_files):
            notes.clear()

        no_views = SimpleNamespace(resetThreeDViews=lambda: None, viewWidget={}.get, sliceWidget={}.get)
        app = SimpleNamespace(
            applicationName="Slicer",
            processEvents=self.qt.processEvents,
            testingEnabled=lambda: False,
            topLevelWidgets=lambda: [Wrapped(self.window)],
            pauseRender=lambda: None,
            resumeRender=lambda: None,
            layoutManager=lambda: no_views,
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
        kinds = (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleTest)
        bases = _module("slicer.ScriptedLoadableModule", **{kind.__name__: kind for kind in kinds})
        patch.setitem(sys.modules, bases.__name__, bases)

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
        for other in self.panels:
            other.exit()
        panel.enter()
        frame.resize(520, 0)
        frame.show()
        self.panels.append(panel)
        return panel

    def click(self, button):
        """Press a button with the mouse. It must be there to press."""
        self.settle()
        assert button.enabled and button.visible, f"{button.objectName or button.text} cannot be pressed"
        QtTest.QTest.mouseClick(unwrap(button), QtCore.Qt.LeftButton)
        self.settle()

    def settle(self):
        """Let the panels notice what a script did to the scene."""
        self.qt.processEvents()

    def choose(self, box, text):
        self.settle()
        assert box.enabled and box.findText(text) >= 0, f"{box.objectName} does not offer {text}"
        box.currentIndex = box.findText(text)

    def decline_next_question(self):
        self.answers.append(QtWidgets.QMessageBox.StandardButton.Cancel)

    def wait(self, panel):
        """Run the event loop until the panel's work has ended."""
        self.until(lambda: not panel.busy)

    def until(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            self.qt.processEvents()
            time.sleep(0.01)

    def close(self):
        for panel in self.panels:
            panel.cleanup()
            unwrap(panel.parent).close()
