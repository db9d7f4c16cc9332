"""Pointing the views at something, and letting the user place points. All through MRML, so scripts can do it too."""

from typing import Any

import numpy as np
import slicer

from dentalscan.mesh.mesh import transform_points, unit
from dentalscan.scene.nodes import nodes_of
from dentalscan.segmentation.result import Segmentation


def look_at(scene: Any, target: np.ndarray, towards_viewer: np.ndarray, up: np.ndarray, radius: float) -> None:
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


def look_at_jaw(scene: Any, segmentation: Segmentation) -> None:
    """The occlusal view, with the patient's right on the left as on the chart."""
    points = transform_points(segmentation.pose, segmentation.mesh.vertices[segmentation.mesh.faces[::20, 0]])
    low, high = points.min(axis=0), points.max(axis=0)
    centre = transform_points(np.linalg.inv(segmentation.pose), (low + high) / 2)
    forwards, occlusal = segmentation.pose[1:3, :3]
    look_at(scene, centre, occlusal, forwards if segmentation.jaw == "upper" else -forwards, 0.65 * (high - low).max())


def look_at_tooth(scene: Any, segmentation: Segmentation, number: int) -> None:
    """A tooth, or the place of a missing one, from the cheek and the biting surface."""
    centre = transform_points(np.linalg.inv(segmentation.pose), segmentation.arch.centre(number))
    buccal, occlusal = segmentation.arch.axes(number)[1:] @ segmentation.pose[:3, :3]
    look_at(scene, centre, buccal + occlusal, occlusal if segmentation.jaw == "lower" else -occlusal, 17.0)


def show_section(scene: Any, view: str, plane: np.ndarray, height: float | None = None) -> None:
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


def start_placing(markups: Any) -> None:
    """Send the user's next clicks in the views to a markups node."""
    scene = markups.GetScene()
    selection = scene.GetSingletonNode("Singleton", "vtkMRMLSelectionNode")
    selection.SetReferenceActivePlaceNodeClassName(markups.GetClassName())
    selection.SetActivePlaceNodeID(markups.GetID())
    interaction = scene.GetSingletonNode("Singleton", "vtkMRMLInteractionNode")
    interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place)


def stop_placing(scene: Any) -> None:
    """Give the mouse back to the camera."""
    scene.GetSingletonNode("Singleton", "vtkMRMLInteractionNode").SwitchToViewTransformMode()
