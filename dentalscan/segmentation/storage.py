"""A segmentation on disk: `<stem>.vtp` holds the labelled triangles and `<stem>.json` the teeth."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_json
from dentalscan.files.paths import PathLike, system_path
from dentalscan.files.publishing import Destination, publish
from dentalscan.mesh.io.contents import MeshFile
from dentalscan.mesh.io.reading import read_scan
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.units import MILLIMETRES, units_of
from dentalscan.segmentation.label_arrays import labels_in, point_labels
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import crown_centres, pose_of_any_winding
from dentalscan.teeth.notation import to_universal
from dentalscan.teeth.numbers import Jaw, jaw_of

FORMAT = 1
_SAME_CENTRE_MM = 5e-4  # A record holds a centre to 0.0001 mm, and one relabelled face moves it further than this.


@dataclass(frozen=True)
class StoredTeeth:
    """What `<stem>.json` adds to the labels. `centres` are in millimetres."""

    jaw: Jaw
    pose: np.ndarray
    units: str
    centres: dict[int, np.ndarray]
    confidence: dict[int, float]
    warnings: tuple[str, ...]
    corrected: bool
    drawn: frozenset[int]
    alternatives: dict[int, dict[int, int]]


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
            "alternative": tooth.alternative,
        }
        for tooth in segmentation.teeth
    ]
    return {
        "format": FORMAT,
        "jaw": segmentation.jaw,
        "teeth": teeth,
        "missing": list(segmentation.missing),
        "absent_third_molars": list(segmentation.absent_third_molars),
        "alternatives": alternatives_to_json(segmentation),
        "warnings": list(segmentation.warnings),
        "corrected": segmentation.corrected,
        "drawn": sorted(segmentation.drawn),
        "labels_from": segmentation.labels_from,
        "units": units,
        "pose": segmentation.pose.tolist(),
    }


def alternatives_to_json(segmentation: Segmentation) -> dict[str, dict[str, int]]:
    """The alternatives that can still be taken, with text for keys."""
    return {
        str(number): {str(old): new for old, new in moves.items()}
        for number, moves in segmentation.alternatives.items()
        if segmentation.alternative(number)
    }


def alternatives_from_json(stored: dict[str, dict[str, int]]) -> dict[int, dict[int, int]]:
    """The reverse of `alternatives_to_json`."""
    return {int(number): {int(old): int(new) for old, new in moves.items()} for number, moves in stored.items()}


def save_segmentation(segmentation: Segmentation, folder: PathLike, stem: str) -> list[Path]:
    """Write `<stem>.vtp` and `<stem>.json`, and return them in that order.

    Args:
        folder, stem: The files replace this scan's earlier result, and get another stem if this one is another scan's.

    Example::

        labels, record = save_segmentation(segment("lower.ply"), "out", "lower")
    """

    def write(destination: Destination) -> None:
        shared = connected(segmentation)
        write_mesh(destination.folder / f"{destination.stem}.vtp", shared.mesh, *label_arrays(shared))
        write_json(destination.folder / f"{destination.stem}.json", describe(segmentation))

    return publish(folder, stem, segmentation.mesh.identity, "segmentation", write, segmentation.corrected)[::-1]


def load_segmentation(path: PathLike) -> Segmentation:
    """Read back what `save_segmentation` wrote, with any corrections made since.

    Args:
        path: Either of the two files.

    Example::

        result = load_segmentation("out/lower.vtp")
    """
    mesh_path = Path(path).with_suffix(".vtp")
    record = read_record(Path(path).with_suffix(".json"))
    contents = read_scan(mesh_path, record.units)
    segmentation = with_labels(contents, mesh_path, record)
    if segmentation is None and "FDI" not in contents.cell_arrays:
        raise DentalScanError(f"{mesh_path}: has no cell array FDI with the numbers of the {record.jaw} jaw")
    return segmentation or Segmentation(
        contents.mesh, np.zeros(len(contents.mesh.faces), np.int64), record.jaw, record.pose, corrected=True
    )


def read_record(path: Path) -> StoredTeeth:
    """The contents of a `<stem>.json`."""
    try:
        record = json.loads(system_path(path).read_bytes())
        if record["format"] != FORMAT:
            raise DentalScanError(f"has format {record['format']!r}, but this version reads {FORMAT}; upgrade it")
        teeth, scale = {tooth["number"]: tooth for tooth in record["teeth"]}, MILLIMETRES[record["units"]]
        if any(jaw_of(number) != record["jaw"] for number in teeth):
            raise DentalScanError(f"names teeth that are not in the {record['jaw']} jaw")
        return StoredTeeth(
            record["jaw"],
            np.array(record["pose"], float).reshape(4, 4),
            record["units"],
            {number: np.array(tooth["centroid"], float).reshape(3) * scale for number, tooth in teeth.items()},
            {number: float(tooth["confidence"]) for number, tooth in teeth.items() if tooth["confidence"] is not None},
            tuple(record["warnings"]),
            record.get("corrected", any(tooth["confidence"] is None for tooth in teeth.values())),
            frozenset(record.get("drawn", ())),
            alternatives_from_json(record.get("alternatives", {})),
        )
    except DentalScanError as error:
        raise DentalScanError(f"{path}: {error}") from None
    except OSError as error:
        raise DentalScanError(f"{path}: cannot be read ({error.strerror})") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DentalScanError(f"{path}: is damaged, or is not a DentalScan segmentation") from error


def with_labels(contents: MeshFile, path: Path, record: StoredTeeth | None) -> Segmentation | None:
    """The segmentation that the arrays of the file at `path` hold, or None if they label no tooth.

    The record is believed only for teeth that are still as it describes them. The others count as entered and drawn.
    """
    try:
        found = labels_in(contents)
    except DentalScanError as error:
        raise DentalScanError(f"{path}: {error}") from None
    if found is None:
        return None
    mesh, (labels, warnings) = contents.mesh, found
    centres = crown_centres(mesh, labels)
    jaw, formerly = jaw_of(next(iter(centres))), _former_numbers(centres, record)
    unchanged = {number for number, former in formerly.items() if number == former}
    if record is None or not unchanged:
        pose, drawn = pose_of_any_winding(mesh, labels, jaw), frozenset(centres.keys() - formerly.keys())
        return Segmentation(mesh, labels, jaw, pose, {}, tuple(warnings), True, drawn, path.name)
    is_edited = not unchanged == centres.keys() == record.centres.keys()
    return Segmentation(
        mesh,
        labels,
        jaw,
        record.pose,
        {number: probability for number, probability in record.confidence.items() if number in unchanged},
        tuple(dict.fromkeys([*warnings, *record.warnings])),
        corrected=record.corrected or is_edited,
        drawn=frozenset(number for number in centres if number not in formerly or formerly[number] in record.drawn),
        labels_from=path.name,
        alternatives=record.alternatives,
    )


def _former_numbers(centres: dict[int, np.ndarray], record: StoredTeeth | None) -> dict[int, int]:
    """For each tooth whose surface the record knows, the number that it has there."""
    return {
        number: former
        for number, centre in centres.items()
        for former, then in (record.centres.items() if record else ())
        if np.abs(centre - then).max() < _SAME_CENTRE_MM
    }
