"""Between model nodes, which are in RAS under any transform, and the engine's meshes."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkStaticCellLocator
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.io.reading import check_mesh, read_mesh
from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh, nearest_rotation
from dentalscan.mesh.polydata import from_polydata, to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.mrml.nodes import memory

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode, vtkMRMLNode, vtkMRMLScene


_LARGEST_FACE_MM = 5.0  # from its centre to a corner


def load_model(scene: vtkMRMLScene, path: PathLike, units: str | None = None) -> vtkMRMLModelNode:
    """Add a mesh file to the scene where Slicer would put it: as LPS, unless the file says RAS."""
    return add_model(scene, read_mesh(path, units), Path(path))


def add_model(scene: vtkMRMLScene, mesh: Mesh, path: Path) -> vtkMRMLModelNode:
    """Add the mesh that was read from this file."""
    space = mesh.space or "LPS"
    model = scene.AddNewNodeByClass("vtkMRMLModelNode", scene.GenerateUniqueName(path.stem))
    memory(model)["source"] = path.absolute()
    model.SetAndObservePolyData(to_polydata(mesh.transformed(ras_to(space))))
    model.CreateDefaultDisplayNodes()
    model.GetDisplayNode().SetColor(0.9, 0.86, 0.78)
    model.AddDefaultStorageNode()
    model.GetStorageNode().SetCoordinateSystem(slicer.vtkMRMLStorageNode.GetCoordinateSystemTypeFromString(space))
    return model


def source_of(model: vtkMRMLModelNode) -> Path | None:
    """The file that the model was loaded from. A saved scene does not keep it, since a path may name the patient."""
    storage = model.GetStorageNode()
    if "source" not in memory(model) and storage and storage.GetFileName():
        memory(model)["source"] = Path(storage.GetFullNameFromFileName())
    return memory(model).get("source")


def require_surface(model: vtkMRMLModelNode) -> None:
    """Refuse anything but a model node that is in a scene and has a surface."""
    if not isinstance(model, slicer.vtkMRMLModelNode) or model.GetScene() is None:
        raise DentalScanError(_("Choose a model that is in the scene"))
    if model.GetPolyData() is None:
        raise DentalScanError(_("{name} has no surface").format(name=model.GetName()))


def local_mesh(model: vtkMRMLModelNode) -> Mesh:
    """The model's own surface, before any transform."""
    require_surface(model)
    mesh = from_polydata(model.GetPolyData())
    try:
        check_mesh(mesh)
    except DentalScanError as error:
        raise DentalScanError(f"{model.GetName()}: {error}") from None
    return mesh


def world_mesh(model: vtkMRMLModelNode) -> Mesh:
    """The surface as it is seen, in world RAS."""
    mesh = replace(local_mesh(model), space="RAS", source=source_of(model))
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


def first_hit(mesh: Mesh, near: np.ndarray, far: np.ndarray) -> tuple[int, np.ndarray] | None:
    """The first face on the way from one point to another, and the point on it."""
    direction, offsets = unit(far - near), mesh.centroids - near
    off_ray = np.einsum("ij,ij->i", offsets, offsets) - (offsets @ direction) ** 2
    faces = np.flatnonzero(off_ray < _LARGEST_FACE_MM**2)
    if not len(faces):
        return None
    locator: Any = vtkStaticCellLocator()  # Its stubs do not take references.
    point, cell = np.zeros(3), reference(0)
    locator.SetDataSet(to_polydata(mesh.submesh(faces)))
    locator.BuildLocator()
    hit = locator.IntersectWithLine(near, far, 0.0, reference(0.0), point, np.zeros(3), reference(0), cell)
    return (int(faces[int(cell)]), point) if hit else None


def landmarks(model: vtkMRMLModelNode, world: bool = True) -> np.ndarray:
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


def landmark_frame(model: vtkMRMLModelNode) -> np.ndarray:
    """A rigid 4 x 4 matrix to world coordinates that goes with the model, also when a transform is hardened."""
    origin, first, second, _third = landmarks(model)
    along, normal = unit(first - origin), unit(np.cross(first - origin, second - origin))
    matrix = np.eye(4)
    matrix[:3] = np.c_[nearest_rotation(np.c_[along, np.cross(normal, along), normal]), origin]
    return matrix


def world_to_local(node: vtkMRMLNode, points: np.ndarray) -> np.ndarray:
    """(N, 3) world points in a node's own coordinates."""
    parent, transform = node.GetParentTransformNode(), vtkGeneralTransform()
    if parent is None:
        return points
    parent.GetTransformFromWorld(transform)
    return np.array([transform.TransformPoint(point) for point in points.tolist()])


def file_space(model: vtkMRMLModelNode) -> str:
    """Whether the model's file is written in LPS or RAS."""
    storage = model.GetStorageNode()
    return "RAS" if storage and storage.GetCoordinateSystem() == storage.CoordinateSystemRAS else "LPS"


def ras_to(space: str) -> np.ndarray:
    """The 4 x 4 matrix from RAS to "LPS" or "RAS", which is its own inverse."""
    return LPS_TO_RAS if space == "LPS" else np.eye(4)


def file_stem(model: vtkMRMLModelNode) -> str:
    """The model's name, without what a file name cannot hold."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", model.GetName() or "").strip(". ") or "scan"
