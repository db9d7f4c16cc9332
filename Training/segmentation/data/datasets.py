"""Labelled jaws in 3D-IOSSeg's layout, in Teeth3DS's, or as DentalScan's own results."""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.errors import DentalScanError
from dentalscan.files.digests import file_digest
from dentalscan.files.ledger import HIDDEN, SET_ASIDE
from dentalscan.files.tables import read_table
from dentalscan.mesh.io.reading import read_mesh, read_mesh_file
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import on_repaired, repair
from dentalscan.segmentation.label_arrays import face_labels
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import is_inside_out, pose_from_labels, teeth_in
from dentalscan.teeth.notation import UNIVERSAL_GINGIVA, from_universal
from dentalscan.teeth.numbers import GINGIVA, LABELS, jaw_of, successors

_JAW_SUFFIX = re.compile(r"[-_ ](u|l|upper|lower)$", re.IGNORECASE)
_RENUMBERING = tomllib.loads((Path(__file__).parents[1] / "renumbering.toml").read_text("utf-8"))


def find_jaws(folder: Path | str) -> list[Path]:
    """The labelled scans under a folder. Where it has a `train` folder, only those in that one.

    Results that were set aside are left out, since they hold the labels from before a correction.
    """
    folder = Path(folder)
    if folder.is_file():
        return [folder]
    searched = folder / "train" if (folder / "train").is_dir() else folder
    paths = sorted(path for path in searched.rglob("*") if path.suffix.lower() in (".ply", ".obj", ".vtp"))
    paths = [path for path in paths if not {HIDDEN, SET_ASIDE} & set(path.relative_to(searched).parts)]
    if not paths:
        raise DentalScanError(f"{folder}: no labelled scans (.ply with face colours, .obj with .json, or .vtp)")
    return paths


def find_predictions(folder: Path, scans: Sequence[Path]) -> list[Path]:
    """For each scan, the file of its stem under a folder: a labelled .vtp or .ply, or else a Teeth3DS .json."""
    found = {path.stem: path for suffix in ("json", "ply", "vtp") for path in sorted(folder.rglob(f"*.{suffix}"))}
    if absent := [scan.stem for scan in scans if scan.stem not in found]:
        others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        raise DentalScanError(f"{folder}: no prediction for {absent[0]}{others}")
    return [found[scan.stem] for scan in scans]


def read_labelled(path: Path, labels: Path | None = None) -> tuple[Mesh, np.ndarray]:
    """A file's own triangles, without colour, and their (F,) FDI numbers, or those of a Teeth3DS file of `labels`."""
    if labels is not None or path.suffix.lower() == ".obj":
        mesh = read_mesh(path)
        return mesh, _teeth3ds_labels(labels or _label_file(path), mesh)
    file = read_mesh_file(path)
    if {"red", "green", "blue"} <= file.cell_arrays.keys():
        return file.mesh, _renumbered(path.stem, file.mesh, _colour_labels(path, file.mesh, file.cell_arrays))
    if "FDI" in file.cell_arrays:
        return file.mesh, file.cell_arrays["FDI"].astype(np.int64)
    if "Label" in file.cell_arrays:
        universal = file.cell_arrays["Label"].astype(np.int64)
        if universal.min() < 0 or universal.max() > UNIVERSAL_GINGIVA:
            raise DentalScanError(f"{path}: its array Label does not hold Universal numbers")
        return file.mesh, np.asarray(from_universal(universal), np.int64)
    raise DentalScanError(f"{path}: no labels (face colours, or a cell array FDI or Label)")


def load_jaw(path: Path | str, primary_numbers: bool = False) -> Segmentation:
    """A labelled scan, repaired and wound outwards, in its own coordinates, with the pose that its labels give.

    Primary teeth get their successors' numbers, as in the public datasets, unless `primary_numbers` is set.
    """
    mesh, labels = read_labelled(Path(path))
    try:
        jaws = set(map(jaw_of, teeth_in(labels)))
        if len(jaws) != 1:
            raise DentalScanError("its labels name teeth of both jaws" if jaws else "no tooth is labelled")
        clean, index = repair(mesh)
    except DentalScanError as error:
        raise DentalScanError(f"{path}: {error}") from error
    clean_labels = on_repaired(labels if primary_numbers else successors(labels), index)
    if is_inside_out(clean, clean_labels):
        clean = clean.inside_out()
    (jaw,) = jaws
    return Segmentation(clean, clean_labels, jaw, pose_from_labels(clean, clean_labels, jaw))


def usable_jaws(paths: Iterable[Path]) -> Iterator[tuple[Path, Segmentation]]:
    """Each scan that loads, one at a time. The others are named and skipped."""
    for path in paths:
        try:
            yield path, load_jaw(path)
        except DentalScanError as error:
            print(f"skipped {error}", file=sys.stderr)


def fingerprint(path: Path) -> str:
    """Text that changes with anything that a jaw is loaded from. It takes a fraction of the time that loading does."""
    labels = _label_file(path) if path.suffix.lower() == ".obj" else _colour_table(path)
    return repr((_RENUMBERING.get(path.stem), file_digest(path), labels and file_digest(labels)))


def _teeth3ds_labels(found: Path, mesh: Mesh) -> np.ndarray:
    """Each face takes the label that two of its corners have, or else its first corner's."""
    try:
        labels = np.array(json.loads(found.read_bytes())["labels"], np.int64)
    except (ValueError, KeyError, TypeError) as error:
        raise DentalScanError(f"{found}: not a Teeth3DS label file ({error})") from error
    if labels.shape != (len(mesh.vertices),):
        raise DentalScanError(f"{found}: {labels.size} labels for {len(mesh.vertices)} vertices")
    return face_labels(mesh, labels)


def _label_file(path: Path) -> Path:
    """The label file of the same stem beside a scan or, as the Teeth3DS download has them, in a parallel tree."""
    if path.with_suffix(".json").is_file():
        return path.with_suffix(".json")
    for ancestor in path.resolve().parents[1:4]:
        tail = path.resolve().with_suffix(".json").parts[len(ancestor.parts) + 1 :]
        for sibling in sorted(ancestor.iterdir()):
            if sibling.joinpath(*tail).is_file():
                return sibling.joinpath(*tail)
    raise DentalScanError(f"{path}: no {path.stem}.json with its labels, beside it or in a parallel tree")


def _colour_labels(path: Path, mesh: Mesh, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Labels from face colours. A face of a blended colour takes the nearest face's label."""
    match, table = _JAW_SUFFIX.search(path.stem), _colour_table(path)
    if match is None or table is None:
        raise DentalScanError(
            f"{path}: colour labels need a name ending in _U or _L, and a colours.csv in or above its folder"
        )
    palette = _palette(table, "upper" if match[1][0] in "uU" else "lower")
    colours, index = np.unique(
        sum(arrays[name].astype(np.int64) << shift for name, shift in _CHANNELS), return_inverse=True
    )
    labels = np.array([palette.get(colour, -1) for colour in colours.tolist()])[index]
    known = labels >= 0
    if known.mean() < 0.95:
        raise DentalScanError(f"{path}: its face colours are not those of {table}")
    labels[~known] = labels[known][cKDTree(mesh.centroids[known]).query(mesh.centroids[~known])[1]]
    return labels


def _colour_table(path: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / "colours.csv" for folder in path.resolve().parents[:3])), None)


def _renumbered(name: str, mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """The labels, with the changes that `renumbering.toml` holds for this very scan."""
    entry = _RENUMBERING.get(name)
    if entry is None or abs(mesh.areas.sum() - entry["area"]) > 0.1:
        return labels
    return np.array([entry["numbers"].get(str(number), number) for number in range(LABELS)])[labels]


_CHANNELS = (("red", 16), ("green", 8), ("blue", 0))


@cache
def _palette(table: Path, jaw: str) -> dict[int, int]:
    rows = [
        row
        for row in read_table(table, required=["jaw", "fdi", "red", "green", "blue"])
        if row.text("jaw").lower() == jaw
    ]
    teeth = {
        sum((row.integer(name) or 0) << shift for name, shift in _CHANNELS): row.integer("fdi") or 0 for row in rows
    }
    return teeth | {0xFFFFFF: GINGIVA}
