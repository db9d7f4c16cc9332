"""A segmentation kept on its model, so that it lasts as long as the model does.

The labels are arrays on the surface, and the rest is one JSON attribute. The pose is kept as the jaw-frame positions
of a few faces, not as a matrix, so it stays right when the user moves the scan or hardens a transform.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, rigid_fit, transform_points
from dentalscan.mesh.polydata import add_arrays, triangles
from dentalscan.scene.application import _
from dentalscan.scene.mrml.models import file_space, landmarks, ras_to, require_surface, source_of, world_mesh
from dentalscan.scene.mrml.nodes import memory
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.storage import alternatives_from_json, alternatives_to_json, label_arrays

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode


FORMAT = 1
_ATTRIBUTE = "DentalScan.segmentation"
_ANCHORS = 24
_BENT_BEYOND = 0.5  # mm that an anchor may be from where a rigid motion puts it


@dataclass(frozen=True, eq=False)
class Packed:
    """(F,) one-byte labels and a record that JSON can hold."""

    labels: np.ndarray
    record: dict[str, Any]


def record_of(model: vtkMRMLModelNode) -> dict[str, Any]:
    """What is stored beside the labels; empty for a model that has not been segmented."""
    record = json.loads(model.GetAttribute(_ATTRIBUTE) or "{}")
    if record.get("format", FORMAT) > FORMAT:
        message = _("{name} was segmented by a newer DentalScan; update the extension")
        raise DentalScanError(message.format(name=model.GetName()))
    return record


def is_segmented(model: vtkMRMLModelNode) -> bool:
    """Whether a result was ever stored on the model."""
    return bool(model.GetAttribute(_ATTRIBUTE))


def pack(segmentation: Segmentation) -> Packed:
    """All of a segmentation but its mesh."""
    record = {
        "format": FORMAT,
        "jaw": segmentation.jaw,
        "faces": len(segmentation.labels),
        "anchors": transform_points(segmentation.pose, _anchors(segmentation.mesh)).tolist(),
        "confidence": {str(number): float(probability) for number, probability in segmentation.confidence.items()},
        "warnings": segmentation.warnings,
        "corrected": segmentation.corrected,
        "drawn": sorted(segmentation.drawn),
        "labels_from": segmentation.labels_from,
        "alternatives": alternatives_to_json(segmentation),
    }
    return Packed(segmentation.labels.astype(np.uint8), record)


def unpack(packed: Packed, model: vtkMRMLModelNode) -> Segmentation:
    """A segmentation in world RAS, on the model as it lies now."""
    require_surface(model)
    version, known = memory(model).get("labels", (None, None))
    mesh, record = known.mesh if known and version == _version(model) else world_mesh(model), packed.record
    pose = _rigid_motion(_anchors(mesh), np.array(record["anchors"]))
    if pose is None or len(mesh.faces) != record["faces"]:
        message = _("{name} has been cut, scaled, bent or mirrored since it was segmented; segment it again")
        raise DentalScanError(message.format(name=model.GetName()))
    confidence = {int(number): probability for number, probability in record["confidence"].items()}
    origin = record["corrected"], frozenset(record.get("drawn", ())), record.get("labels_from")
    labels, warnings = packed.labels.astype(int), tuple(record["warnings"])
    alternatives = alternatives_from_json(record.get("alternatives", {}))
    return Segmentation(mesh, labels, record["jaw"], pose, confidence, warnings, *origin, alternatives)


def packed_on(model: vtkMRMLModelNode) -> Packed:
    """What is stored on the model."""
    require_surface(model)
    record, array = record_of(model), model.GetPolyData().GetCellData().GetArray("FDI")
    if not record:
        raise DentalScanError(_("{name} has not been segmented").format(name=model.GetName()))
    if array is None:
        message = _("{name} lost its labels, as happens when it is saved as STL, PLY or OBJ; segment it again")
        raise DentalScanError(message.format(name=model.GetName()))
    return Packed(vtk_to_numpy(array)[triangles(model.GetPolyData())[1]].astype(np.uint8), record)


def read_labels(model: vtkMRMLModelNode) -> Segmentation:
    """The model's segmentation, in world RAS. It is the same object until the model changes or moves."""
    require_surface(model)
    version, segmentation = memory(model).get("labels", (None, None))
    if version != _version(model):
        segmentation = unpack(packed_on(model), model)
        memory(model)["labels"] = _version(model), segmentation
    return segmentation


def _version(model: vtkMRMLModelNode) -> tuple[int, str, bytes]:
    return model.GetPolyData().GetMTime(), model.GetAttribute(_ATTRIBUTE), landmarks(model).tobytes()


def in_file_space(segmentation: Segmentation, model: vtkMRMLModelNode) -> Segmentation:
    """From world RAS to the coordinate system of the model's file."""
    space = file_space(model)
    mesh = replace(segmentation.mesh.transformed(ras_to(space)), space=space)
    return replace(segmentation, mesh=mesh, pose=segmentation.pose @ ras_to(space))


def write_labels(model: vtkMRMLModelNode, segmentation: Segmentation, notation: str) -> None:
    """Store a segmentation of `world_mesh(model)`. The model's points and cells stay as they are."""
    polydata = model.GetPolyData()
    point_arrays, face_arrays = label_arrays(segmentation)
    cells = triangles(polydata)[1]
    cell_arrays = {name: np.zeros(polydata.GetNumberOfCells(), values.dtype) for name, values in face_arrays.items()}
    for name, values in face_arrays.items():
        cell_arrays[name][cells] = values
    add_arrays(polydata.GetPointData(), point_arrays)
    add_arrays(polydata.GetCellData(), cell_arrays)
    record = pack(segmentation).record | {"notation": notation}
    model.SetAttribute(_ATTRIBUTE, json.dumps(record))
    _save_in_a_format_with_labels(model)
    polydata.Modified()
    memory(model)["labels"] = _version(model), segmentation


def _rigid_motion(source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """The rigid 4 x 4 matrix that takes (N, 3) points onto others, or None if there is none."""
    matrix = rigid_fit(source, target)
    return matrix if np.abs(transform_points(matrix, source) - target).max() < _BENT_BEYOND else None


def _anchors(mesh: Mesh) -> np.ndarray:
    return mesh.vertices[mesh.faces[np.linspace(0, len(mesh.faces) - 1, _ANCHORS).astype(int)]].mean(axis=1)


def _save_in_a_format_with_labels(model: vtkMRMLModelNode) -> None:
    """Otherwise Save would offer to overwrite the user's STL, PLY or OBJ, and would drop the labels doing so."""
    source_of(model)  # It is remembered from now on.
    storage = model.GetStorageNode()
    path = Path(storage.GetFileName()) if storage and storage.GetFileName() else None
    if path and path.suffix.lower() not in (".vtk", ".vtp"):
        storage.SetFileName(str(path.with_name(f"{path.stem}-segmented.vtk")))
