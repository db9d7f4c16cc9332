"""Between model nodes, which are in RAS under any transform, and the engine's meshes."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh
from dentalscan.mesh.polydata import from_polydata, to_polydata
from dentalscan.mesh.reading import check_mesh, read_mesh
from dentalscan.scene.application import _


def load_model(scene: Any, path: PathLike, units: str | None = None) -> Any:
    """Add a mesh file to the scene where Slicer would put it: as LPS, unless the file says RAS."""
    mesh = read_mesh(path, units)
    space = mesh.space or "LPS"
    model = scene.AddNewNodeByClass("vtkMRMLModelNode", scene.GenerateUniqueName(Path(path).stem))
    model.SetAndObservePolyData(to_polydata(mesh.transformed(ras_to(space))))
    model.CreateDefaultDisplayNodes()
    model.GetDisplayNode().SetColor(0.9, 0.86, 0.78)
    model.AddDefaultStorageNode()
    model.GetStorageNode().SetCoordinateSystem(slicer.vtkMRMLStorageNode.GetCoordinateSystemTypeFromString(space))
    return model


def require_surface(model: Any) -> None:
    """Refuse anything but a model node that is in a scene and has a surface."""
    if not isinstance(model, slicer.vtkMRMLModelNode) or model.GetScene() is None:
        raise DentalScanError(_("Choose a model that is in the scene"))
    if model.GetPolyData() is None:
        raise DentalScanError(_("{name} has no surface").format(name=model.GetName()))


def local_mesh(model: Any) -> Mesh:
    """The model's own surface, before any transform."""
    require_surface(model)
    mesh = from_polydata(model.GetPolyData())
    try:
        check_mesh(mesh)
    except DentalScanError as error:
        raise DentalScanError(f"{model.GetName()}: {error}") from None
    return mesh


def world_mesh(model: Any) -> Mesh:
    """The surface as it is seen, in world RAS."""
    mesh = replace(local_mesh(model), space="RAS")
    parent, matrix = model.GetParentTransformNode(), vtkMatrix4x4()
    if parent is None:
        return mesh
    if parent.IsTransformToWorldLinear():
        parent.GetMatrixTransformToWorld(matrix)
        return mesh.transformed(slicer.util.arrayFromVTKMatrix(matrix))
    warp, points = vtkGeneralTransform(), vtkPoints()
    parent.GetTransformToWorld(warp)
    warp.TransformPoints(model.GetPolyData().GetPoints(), points)
    return replace(mesh, vertices=vtk_to_numpy(points.GetData()).astype(float))


def landmarks(model: Any, world: bool = True) -> np.ndarray:
    """(4, 3) of the model's points: a quick way to tell whether it has moved."""
    polydata = model.GetPolyData()
    if polydata is None or not polydata.GetNumberOfPoints():
        return np.zeros((4, 3))
    indices = np.linspace(0, polydata.GetNumberOfPoints() - 1, 4).astype(int)
    points = np.array([polydata.GetPoint(index) for index in indices])
    if world:
        for point in points:
            model.TransformPointToWorld(point.copy(), point)
    return points


def world_to_local(node: Any, points: np.ndarray) -> np.ndarray:
    """(N, 3) world points in a node's own coordinates."""
    parent, transform = node.GetParentTransformNode(), vtkGeneralTransform()
    if parent is None:
        return points
    parent.GetTransformFromWorld(transform)
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def file_space(model: Any) -> str:
    """Whether the model's file is written in LPS or RAS."""
    storage = model.GetStorageNode()
    return "RAS" if storage and storage.GetCoordinateSystem() == storage.CoordinateSystemRAS else "LPS"


def ras_to(space: str) -> np.ndarray:
    """The 4 x 4 matrix from RAS to "LPS" or "RAS", which is its own inverse."""
    return LPS_TO_RAS if space == "LPS" else np.eye(4)


def file_stem(model: Any) -> str:
    """The model's name, without what a file name cannot hold."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", model.GetName() or "").strip(". ") or "scan"
