"""A segmentation on disk: `<stem>.vtp` holds the labelled triangles and `<stem>.json` the teeth."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_json
from dentalscan.files.paths import PathLike, system_path
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.reading import read_mesh_file
from dentalscan.mesh.units import MILLIMETRES, in_millimetres, units_of
from dentalscan.mesh.writing import write_mesh
from dentalscan.segmentation.notation import to_universal
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import ARCH, GINGIVA

FORMAT = 1


def point_labels(mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """(V,) the label that most of each vertex's faces have. A tie goes to a tooth, and an unused vertex is gingiva."""
    corners, at_corners = mesh.faces.ravel(), np.repeat(labels.astype(np.int32), 3)
    result = np.full(len(mesh.vertices), GINGIVA, np.int32)
    result[corners] = at_corners
    disputed = np.zeros(len(result), bool)
    disputed[corners[result[corners] != at_corners]] = True
    voters = disputed[corners]
    votes = np.zeros((disputed.sum(), labels.max() + 1), np.int32)
    np.add.at(votes, ((np.cumsum(disputed) - 1)[corners[voters]], at_corners[voters]), 1)
    result[disputed] = labels.max() - votes[:, ::-1].argmax(axis=1)
    return result


def label_arrays(segmentation: Segmentation) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Point arrays and cell arrays. `Universal_ID` comes last, since some extensions take the last whatever it is."""
    on_points = point_labels(segmentation.mesh, segmentation.labels)
    return {"FDI": on_points, "Universal_ID": to_universal(on_points)}, {"FDI": segmentation.labels.astype(np.int32)}


def connected(segmentation: Segmentation) -> Segmentation:
    """The same triangles, sharing their vertices if each had three of its own, as in STL. Other meshes stay as is."""
    from dentalscan.mesh.repair import weld

    mesh = segmentation.mesh
    if len(mesh.vertices) != mesh.faces.size:
        return segmentation
    welded = weld(mesh)
    return replace(segmentation, mesh=replace(mesh, vertices=welded.vertices, faces=welded.faces))


def describe(segmentation: Segmentation) -> dict[str, Any]:
    """What `<stem>.json` holds. Centroids are in the file's coordinates and sizes in millimetres."""
    units = units_of(segmentation.mesh)
    teeth = [
        {
            "number": tooth.number,
            "confidence": None if tooth.confidence is None else round(float(tooth.confidence), 4),
            "centroid": [round(value, 4) / MILLIMETRES[units] for value in tooth.centroid],
            "size": [round(value, 2) for value in tooth.size],
        }
        for tooth in segmentation.teeth
    ]
    return {
        "format": FORMAT,
        "jaw": segmentation.jaw,
        "teeth": teeth,
        "missing": list(segmentation.missing),
        "warnings": list(segmentation.warnings),
        "units": units,
        "pose": segmentation.pose.tolist(),
    }


def save_segmentation(segmentation: Segmentation, folder: PathLike, stem: str) -> list[Path]:
    """Write `<stem>.vtp` and `<stem>.json`, in place of any there."""
    mesh_path, record_path = Path(folder, f"{stem}.vtp"), Path(folder, f"{stem}.json")
    record, shared = describe(segmentation), connected(segmentation)
    write_mesh(mesh_path, shared.mesh, *label_arrays(shared))
    write_json(record_path, record)
    return [mesh_path, record_path]


def load_segmentation(path: PathLike) -> Segmentation:
    """Read back what `save_segmentation` wrote, given either of the two files."""
    mesh_path, record_path = Path(path).with_suffix(".vtp"), Path(path).with_suffix(".json")
    contents = read_mesh_file(mesh_path)
    try:
        record = json.loads(system_path(record_path).read_bytes())
        if record["format"] != FORMAT:
            raise DentalScanError(f"has format {record['format']!r}, but this version reads {FORMAT}; upgrade it")
        jaw, pose = record["jaw"], np.array(record["pose"], float).reshape(4, 4)
        numbers = [GINGIVA, *ARCH[jaw]]
        confidence = {t["number"]: float(t["confidence"]) for t in record["teeth"] if t["confidence"] is not None}
        mesh, warnings = in_millimetres(contents.mesh, record["units"]), tuple(record["warnings"])
    except DentalScanError as error:
        raise DentalScanError(f"{record_path}: {error}") from None
    except OSError as error:
        raise DentalScanError(f"{record_path}: cannot be read ({error.strerror})") from error
    except (ValueError, LookupError, TypeError) as error:
        raise DentalScanError(f"{record_path}: is damaged, or is not a DentalScan segmentation") from error
    labels = contents.cell_arrays.get("FDI")
    if labels is None or labels.ndim != 1 or not np.isin(labels, numbers).all():
        raise DentalScanError(f"{mesh_path}: has no cell array FDI with the numbers of the {jaw} jaw")
    return Segmentation(mesh, labels.astype(np.int64), jaw, pose, confidence, warnings)
