"""Someone at Slicer's window: Qt's own mouse events, answers to dialogs, and what can be seen."""

import itertools
import time
import unittest
from pathlib import Path

import numpy as np
import qt
import slicer
from PIL import Image

LAPTOP, MONITOR = (1366, 768), (1920, 1080)


class User:
    def __init__(self, pictures, data):
        self._data = Path(data)
        self.window, self.pictures = slicer.util.mainWindow(), pictures and Path(pictures)
        self.dialogs, self.folder, self.clicks = [], None, 0
        self._watch = qt.QTimer()
        self._watch.connect("timeout()", self._answer)
        self._watch.start(100)

    def start(self, folder):
        """An empty scene in the Data module and the four-up layout, on a laptop's screen."""
        self.dialogs, self.folder, self.clicks = [], folder, 0
        slicer.util.selectModule("Data")
        slicer.mrmlScene.Clear()
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        self.resize(LAPTOP)

    def resize(self, size):
        self.window.showNormal()
        self.window.setGeometry(0, 0, *size)
        self.settle()

    def load_sample(self):
        import SampleData

        logic = SampleData.SampleDataLogic()
        source = logic.sourceForSampleName("DentalScanSample")
        return source.customDownloader(source)

    def real_scans(self, pattern):
        """Files from the folder of real scans, which is not part of the project."""
        if paths := sorted(self._data.glob(pattern)):
            return paths
        raise unittest.SkipTest(f"there is no {self._data / pattern}")

    def open(self, module):
        slicer.util.selectModule(module)
        self.settle()
        return slicer.util.getModuleWidget(module)

    def settle(self):
        """Let timers, layouts and views catch up."""
        for _ in range(5):
            slicer.app.processEvents()
            time.sleep(0.01)
        slicer.util.forceRenderAllViews()

    def wait(self, panel):
        while panel.busy:
            slicer.app.processEvents()
            time.sleep(0.005)
        self.dialogs = [text for text in self.dialogs if "needs to download and install" not in text]
        self.settle()

    def click(self, button):
        """Press a button, which must be on the screen without scrolling."""
        self.settle()
        centre = np.array([min(button.width // 2, 12), min(button.height // 2, 12)])
        is_seen = button.visible and button.visibleRegion().contains(qt.QPoint(*centre.tolist()))
        assert button.enabled and is_seen, f"{button.objectName or button.text} cannot be pressed"
        self._mouse(button, [centre, centre])

    def choose(self, box, text):
        assert box.enabled and self.sees(box) and box.findText(text) >= 0, f"{box.objectName} does not offer {text}"
        box.currentIndex = box.findText(text)
        self.clicks += 2
        self.settle()

    def type(self, field, text):
        self.click(field)
        for character in text:
            for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
                slicer.app.sendEvent(field, qt.QKeyEvent(kind, ord(character), qt.Qt.NoModifier, character))
        self.settle()

    def sees(self, widget):
        """Whether all of a widget is on the screen."""
        return widget.visible and widget.visibleRegion().boundingRect() == widget.rect

    def view(self, name="1"):
        manager = slicer.app.layoutManager()
        return manager.threeDWidget(0).threeDView() if name == "1" else manager.sliceWidget(name).sliceView()

    def pixel(self, point, name="1"):
        """Where a world point is in a view, counted from its top left corner."""
        view = self.view(name)
        if name == "1":
            renderer = view.renderWindow().GetRenderers().GetFirstRenderer()
            renderer.SetWorldPoint(*point, 1)
            renderer.WorldToDisplay()
            x, y, _ = renderer.GetDisplayPoint()
        else:
            x, y, _ = view.convertRASToXYZ(list(map(float, point)))
        return np.array([x, view.renderWindow().GetSize()[1] - 1 - y]) / view.devicePixelRatioF()

    def click_at(self, point):
        self.drag(point, [0, 0], steps=0)

    def drag(self, point, pixels, name="1", steps=4):
        start = self.pixel(point, name)
        path = [start, *(start + np.array(pixels) * step / steps for step in range(1, steps + 1))]
        self._mouse(self.view(name).VTKWidget(), [*path, path[-1]])

    def captions(self, panel, name="1"):
        """The texts in a view, none of which may overlap another."""
        self.settle()
        boxes = panel.workspace.layers[name].boxes
        for (first, a), (second, b) in itertools.combinations(boxes.items(), 2):
            assert (a[1] <= b[0]).any() or (b[1] <= a[0]).any(), f"{first} overlaps {second}"
        return {text.removesuffix("?") for text in boxes}

    def fits(self, panel):
        """Whether the panel shows whole, without scrolling, in under a third of a laptop's width."""
        self.settle()
        return self.sees(panel.ui.noticeLabel) and panel.parent.width <= LAPTOP[0] / 3

    def picture(self, name):
        if self.pictures:
            self.settle()
            self.pictures.mkdir(parents=True, exist_ok=True)
            path = self.pictures / f"{name}.png"
            self.window.grab(qt.QRect(0, 0, self.window.width, self.window.statusBar().y)).save(str(path))
            Image.open(path).convert("RGB").save(path, optimize=True)

    def _mouse(self, widget, path):
        """Press at the first position, move through the others, and release at the last."""
        left, none, kinds = qt.Qt.LeftButton, qt.Qt.NoButton, qt.QEvent
        events = [(kinds.MouseMove, path[0], none, none), (kinds.MouseButtonPress, path[0], left, left)]
        events += [(kinds.MouseMove, at, none, left) for at in path[1:-1]]
        for kind, at, button, held in [*events, (kinds.MouseButtonRelease, path[-1], left, none)]:
            position = qt.QPointF(*map(float, np.round(at)))
            slicer.app.sendEvent(widget, qt.QMouseEvent(kind, position, button, held, qt.Qt.NoModifier))
            slicer.app.processEvents()
        self.clicks += 1
        self.settle()

    def _answer(self):
        """Choose the test's folder in a file dialog, and note and accept a message."""
        dialog = slicer.app.activeModalWidget()
        if dialog and dialog.inherits("QFileDialog"):
            dialog.setDirectory(str(self.folder))
            self.clicks += 1
            dialog.accept()
        elif dialog and dialog.inherits("QMessageBox"):
            self.dialogs.append(dialog.text)
            dialog.done(qt.QMessageBox.Ok)
