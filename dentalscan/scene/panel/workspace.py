"""Slicer's window while a module is open: its layout, which scans show, captions, and clicks in the 3D view."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import slicer

from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.mrml.cases import scans_in
from dentalscan.scene.mrml.nodes import descendants, nodes_of
from dentalscan.scene.mrml.observing import Observers
from dentalscan.scene.mrml.views import show_section
from dentalscan.scene.panel.borrowing import Borrowed, Properties
from dentalscan.scene.panel.captions import Caption, CaptionLayer

if TYPE_CHECKING:
    from qt import QWidget
    from slicer import vtkMRMLDisplayNode, vtkMRMLModelNode, vtkMRMLNode, vtkMRMLScene, vtkMRMLSliceNode
    from vtkmodules.vtkRenderingCore import vtkRenderer, vtkRenderWindowInteractor


THREE_D = "1"
_FADED_OPACITY = 0.25
_SPARING_RATE = 3.0  # frames a second
_CLICK_PIXELS = 4  # A press and a release farther apart than this are a drag, which turns the view.
# Parts of the window that say nothing about a surface scan, and take a third of a laptop's panel.
_FOLDED_AWAY = ("DataProbeCollapsibleWidget", "LogoLabel")


def scan_properties(
    scene: vtkMRMLScene, scan: vtkMRMLModelNode | None, shown: Iterable[vtkMRMLNode | None], fade_others: bool
) -> Properties:
    """One scan in full with those of its results that are `shown`, and the other scans faded or hidden."""
    wanted: dict[tuple[vtkMRMLNode, str], object] = {}
    shown = set(shown)
    for model in scans_in(scene) if scan else ():
        for node in filter(_display, descendants(model)):
            if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLSegmentationNode"):
                wanted[_display(node), "Visibility"] = node in shown
        if display := _display(model):
            wanted[display, "Visibility"] = True if model is scan else fade_others
            wanted[display, "Visibility3D"] = True
            if model is not scan and fade_others:
                wanted[display, "Opacity"] = _FADED_OPACITY
    for view in nodes_of(scene, "vtkMRMLViewNode"):
        # A scanner's axes are not the patient's, so Slicer's letters would put "L" on either side.
        wanted |= {(view, "BoxVisible"): False, (view, "AxisLabelsVisible"): False, (view, "OrientationMarkerType"): 0}
        wanted[view, "UseDepthPeeling"] = fade_others  # It is slow, and only faded scans need it.
    return wanted


def _display(node: vtkMRMLNode) -> vtkMRMLDisplayNode:
    return node.GetNodeReference("display")


class Workspace:
    """What a panel does to the window. `clicked` gets the near and far world points of the ray under a click."""

    def __init__(self, layout: int, clicked: Callable[[np.ndarray, np.ndarray], None]) -> None:
        self._layout, self.clicked = layout, clicked
        self._borrowed = Borrowed()
        self.layers: dict[str, CaptionLayer] = {}
        self._observers = Observers()
        self._folded: list[QWidget] = []
        self._slices: dict[vtkMRMLSliceNode, tuple[np.ndarray, float]] = {}
        self._pressed_at, self._is_pressed, self._usual_rate = np.zeros(2), False, 0.0
        self.is_open = False

    def open(self) -> None:
        """Make room in the panel, and start to listen for clicks."""
        if self.is_open:
            return
        self.is_open = True
        self._slices = {node: _slice_state(node) for node in nodes_of(slicer.mrmlScene, "vtkMRMLSliceNode")}
        self.show({}, {})
        if window := slicer.util.mainWindow():
            found = (window.findChild("QWidget", name) for name in _FOLDED_AWAY)
            self._folded = [widget for widget in found if widget and not widget.isHidden()]
        for widget in self._folded:
            widget.hide()
        if view := _view(THREE_D):
            self._observers.add(view.interactor(), ["LeftButtonPressEvent"], self._on_press, priority=10.0)
            self._observers.add(view.interactor(), ["LeftButtonReleaseEvent"], self._on_release, priority=10.0)

    def show(self, properties: Properties, captions: Mapping[str, Sequence[Caption]]) -> None:
        """Hold these display properties, and draw these captions in the views with these names."""
        if not self.is_open:
            return
        layouts = nodes_of(slicer.mrmlScene, "vtkMRMLLayoutNode")
        self._borrowed.hold({(node, "ViewArrangement"): self._layout for node in layouts} | dict(properties))
        for name in captions.keys() | self.layers.keys():
            if view := _view(name):
                if name not in self.layers:
                    self.layers[name] = CaptionLayer(_renderer(view), _projection(name, view))
                self.layers[name].show(captions.get(name, ()))
                view.scheduleRender()

    def spare_3d_view(self, is_dragging: bool) -> None:
        """During a drag in another view, draw the 3D view less often, as it is slow without a graphics card."""
        if view := _view(THREE_D):
            self._usual_rate = self._usual_rate or view.maximumUpdateRate
            view.maximumUpdateRate = _SPARING_RATE if is_dragging and not self._is_pressed else self._usual_rate

    def aspect(self) -> float:
        """The 3D view's width over its height."""
        view = _view(THREE_D)
        return max(view.width, 1) / max(view.height, 1) if view else 1.0

    def close(self) -> None:
        """Give the user's own layout and visibility back."""
        self.is_open = False
        self._observers.clear()
        for name, layer in self.layers.items():
            layer.remove()
            if view := _view(name):
                view.scheduleRender()
        for widget in self._folded:
            widget.show()
        self.layers, self._folded = {}, []
        self._borrowed.give_back()
        while self._slices:
            node, (plane, height) = self._slices.popitem()
            if node.GetScene() and not np.array_equal(plane, _slice_state(node)[0]):
                show_section(node.GetScene(), node.GetSingletonTag(), plane, height)

    def _on_press(self, interactor: vtkRenderWindowInteractor, _event: str) -> None:
        self._pressed_at, self._is_pressed = np.array(interactor.GetEventPosition()), True

    def _on_release(self, interactor: vtkRenderWindowInteractor, _event: str) -> None:
        self._is_pressed = False
        position, renderer = np.array(interactor.GetEventPosition()), _renderer(_view(THREE_D))
        mouse = slicer.mrmlScene.GetSingletonNode("Singleton", "vtkMRMLInteractionNode")
        turning = mouse.GetCurrentInteractionMode() == mouse.ViewTransform
        if turning and np.linalg.norm(position - self._pressed_at) <= _CLICK_PIXELS:
            x, y = 2 * position / renderer.GetSize() - 1
            ends = np.array([[x, y, -1, 1], [x, y, 1, 1]]) @ np.linalg.inv(_world_to_view(renderer)).T
            self.clicked(*(ends[:, :3] / ends[:, 3:]))


def _slice_state(node: vtkMRMLSliceNode) -> tuple[np.ndarray, float]:
    return slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()), node.GetFieldOfView()[1]


def _view(name: str) -> QWidget | None:
    """The first 3D view or the slice view with this name, if the window has it."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return None
    if name == THREE_D:
        widget = manager.viewWidget(slicer.mrmlScene.GetSingletonNode(THREE_D, "vtkMRMLViewNode"))
        return widget and widget.threeDView()
    widget = manager.sliceWidget(name)
    return widget and widget.sliceView()


def _renderer(view: QWidget) -> vtkRenderer:
    return view.renderWindow().GetRenderers().GetFirstRenderer()


def _projection(name: str, view: QWidget) -> Callable[[np.ndarray], np.ndarray]:
    return partial(_pixels_in_3d, _renderer(view)) if name == THREE_D else partial(_pixels_in_slice, name)


def _world_to_view(renderer: vtkRenderer) -> np.ndarray:
    matrix = renderer.GetActiveCamera().GetCompositeProjectionTransformMatrix(renderer.GetTiledAspectRatio(), -1, 1)
    return slicer.util.arrayFromVTKMatrix(matrix)


def _pixels_in_3d(renderer: vtkRenderer, points: np.ndarray) -> np.ndarray:
    projected = np.c_[points, np.ones(len(points))] @ _world_to_view(renderer).T
    depths = np.where(projected[:, 3:] > 0, projected[:, 3:], np.nan)
    return (projected[:, :2] / depths + 1) / 2 * renderer.GetSize()


def _pixels_in_slice(name: str, points: np.ndarray) -> np.ndarray:
    to_world = slicer.util.arrayFromVTKMatrix(slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode").GetXYToRAS())
    return transform_points(np.linalg.inv(to_world), points)[:, :2]
