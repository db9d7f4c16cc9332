"""A segmentation in the forms that other programs take. All keep the scan's coordinates."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_text
from dentalscan.files.paths import PathLike
from dentalscan.files.publishing import Destination, publish
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.segmentation.label_arrays import point_labels
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.storage import connected
from dentalscan.teeth.notation import to_universal
from dentalscan.teeth.numbers import GINGIVA


def write_teeth(segmentation: Segmentation, destination: Destination) -> None:
    """`<stem>-teeth/<stem>-<FDI number>.stl` for each tooth, and `<stem>-gingiva.stl`: open surfaces, as scanned."""
    for number in np.unique(segmentation.labels):
        name = f"{destination.stem}-teeth/{destination.stem}-{'gingiva' if number == GINGIVA else number}.stl"
        write_mesh(destination.folder / name, segmentation.mesh.submesh(segmentation.labels == number))


def write_teeth3ds(segmentation: Segmentation, destination: Destination) -> None:
    """`teeth3ds/<jaw>/<case>/<case>_<jaw>.obj` and the `.json` of labels for each vertex, as Training reads them."""
    mesh, jaw = connected(segmentation).mesh, segmentation.jaw
    case = "-".join(filter(None, destination.export_name(jaw)))
    labels = point_labels(mesh, segmentation.labels)
    instances = np.searchsorted(np.union1d(labels, [GINGIVA]), labels)
    folder = destination.folder / "teeth3ds" / jaw / case
    write_mesh(folder / f"{case}_{jaw}.obj", mesh)
    values = {"id_patient": case, "jaw": jaw, "labels": labels.tolist(), "instances": instances.tolist()}
    write_text(folder / f"{case}_{jaw}.json", json.dumps(values))


def write_universal_vtk(segmentation: Segmentation, destination: Destination) -> None:
    """`vtk/<case>_Upper.vtk` or `_Lower.vtk`, with the point arrays that ALI_IOS, ASO, AREG and FlexReg look for."""
    mesh = connected(segmentation).mesh
    ids = to_universal(point_labels(mesh, segmentation.labels))
    case, time = destination.export_name(segmentation.jaw)
    path = destination.folder / "vtk" / f"{case}_{segmentation.jaw.capitalize()}{time}.vtk"
    write_mesh(path, mesh, {"PredictedID": ids, "Universal_ID": ids})


EXPORTS: dict[str, Callable[[Segmentation, Destination], None]] = {
    "stl": write_teeth,
    "teeth3ds": write_teeth3ds,
    "vtk": write_universal_vtk,
}


def export(segmentation: Segmentation, folder: PathLike, stem: str, kinds: Iterable[str]) -> list[Path]:
    """Write a segmentation for other programs, and return the files, meshes before their labels.

    Args:
        folder, stem: The files replace this scan's earlier export, and get other names if those are another scan's.
        kinds: Any of "stl", "teeth3ds" and "vtk".

    Example::

        files = export(segment("lower.ply"), "out", "lower", ["stl"])
    """
    identity, paths = segmentation.mesh.identity, []
    for kind in check_kinds(kinds):
        written = publish(folder, stem, identity, kind, partial(EXPORTS[kind], segmentation), segmentation.corrected)
        paths += sorted(written, key=lambda path: path.suffix == ".json")
    return paths


def check_kinds(kinds: Iterable[str]) -> tuple[str, ...]:
    """The exports asked for, each once and in a fixed order."""
    asked = {kind.lower() for kind in ([kinds] if isinstance(kinds, str) else kinds)}
    if unknown := sorted(asked - EXPORTS.keys()):
        raise DentalScanError(f"{unknown[0]!r} is not an export: use {', '.join(EXPORTS)}")
    return tuple(kind for kind in EXPORTS if kind in asked)
