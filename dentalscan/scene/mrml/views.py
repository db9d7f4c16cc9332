"""Pointing the views at something, and letting the user place points. All through MRML, so scripts can do it too."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import numpy as np
import slicer

from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.scene.mrml.models import world_mesh
from dentalscan.scene.mrml.nodes import nodes_of
from dentalscan.segmentation.result import Segmentation

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLModelNode, vtkMRMLScene


_THINNING = 7
_MARGIN = 1.2
_ROUND_TOOTH = 15.0  # mm


def look_at(scene: vtkMRMLScene, target: np.ndarray, towards_viewer: np.ndarray, up: np.ndarray, radius: float) -> None:
    """Fill the 3D views with a ball around a world point."""
    for node in nodes_of(scene, "vtkMRMLCameraNode"):
        distance = radius / np.tan(np.radians(node.GetViewAngle() / 2))
        with slicer.util.NodeModify(node):
            node.SetFocalPoint(*target)
            node.SetPosition(*(target + distance * unit(towards_viewer)))
            node.SetViewUp(*up)
            node.GetCamera().OrthogonalizeViewUp()
            node.SetParallelScale(radius)
        node.ResetClippingRange()


def look_at_jaw(scene: vtkMRMLScene, segmentation: Segmentation, aspect: float = 1.0) -> None:
    """The occlusal view, with the patient's right on the left as on the chart. `aspect` is width / height."""
    forwards, occlusal = segmentation.pose[1:3, :3]
    _frame(scene, segmentation.mesh, occlusal, forwards if segmentation.jaw == "upper" else -forwards, aspect)


def look_at_surface(model: vtkMRMLModelNode, aspect: float = 1.0) -> None:
    """A scan without numbers, from the side that most of it faces. A model that is no usable surface is left alone."""
    with contextlib.suppress(DentalScanError):
        mesh = world_mesh(model)
        axes = np.linalg.eigh(np.cov(mesh.vertices.T))[1].T
        _frame(
            model.GetScene(), mesh, np.copysign(1, axes[0] @ mesh.area_vectors.sum(axis=0)) * axes[0], axes[1], aspect
        )


def _frame(scene: vtkMRMLScene, mesh: Mesh, towards_viewer: np.ndarray, up: np.ndarray, aspect: float) -> None:
    axes = np.array([np.cross(up, towards_viewer), up, towards_viewer])
    points = mesh.vertices[mesh.faces[::_THINNING, 0]] @ axes.T
    low, high = points.min(axis=0), points.max(axis=0)
    width, height, _depth = high - low
    look_at(scene, (low + high) / 2 @ axes, towards_viewer, up, _MARGIN * max(width / aspect, height) / 2)


def look_at_tooth(scene: vtkMRMLScene, segmentation: Segmentation, number: int, aspect: float = 1.0) -> None:
    """A tooth, or the place of a missing one, from the cheek and the biting surface."""
    centre = transform_points(np.linalg.inv(segmentation.pose), segmentation.arch.centre(number))
    buccal, occlusal = segmentation.arch.axes(number)[1:] @ segmentation.pose[:3, :3]
    look_at(
        scene,
        centre,
        buccal + occlusal,
        occlusal if segmentation.jaw == "lower" else -occlusal,
        _ROUND_TOOTH / min(aspect, 1),
    )


def show_section(scene: vtkMRMLScene, view: str, plane: np.ndarray, height: float | None = None) -> None:
    """Turn the slice view named Red, Yellow or Green, if there is one, to a 4 x 4 plane, `height` millimetres high."""
    node = scene.GetSingletonNode(view, "vtkMRMLSliceNode")
    if node is not None:
        width, rows, _ = node.GetDimensions()
        with slicer.util.NodeModify(node):
            slicer.util.updateVTKMatrixFromArray(node.GetSliceToRAS(), plane)
            node.SetXYZOrigin(0, 0, 0)
            if height:
                node.SetFieldOfView(height * width / rows, height, node.GetFieldOfView()[2])
            node.UpdateMatrices()


def start_placing(markups: vtkMRMLMarkupsNode) -> None:
    """Send the user's next clicks in the views to a markups node."""
    scene = markups.GetScene()
    selection = scene.GetSingletonNode("Singleton", "vtkMRMLSelectionNode")
    selection.SetReferenceActivePlaceNodeClassName(markups.GetClassName())
    selection.SetActivePlaceNodeID(markups.GetID())
    interaction = scene.GetSingletonNode("Singleton", "vtkMRMLInteractionNode")
    interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place)


def stop_placing(scene: vtkMRMLScene) -> None:
    """Give the mouse back to the camera."""
    scene.GetSingletonNode("Singleton", "vtkMRMLInteractionNode").SwitchToViewTransformMode()
