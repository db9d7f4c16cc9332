"""A segmentation in the forms that other programs take. All keep the scan's coordinates."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_text
from dentalscan.files.paths import PathLike, system_path
from dentalscan.mesh.writing import write_mesh
from dentalscan.segmentation.notation import to_universal
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.storage import connected, point_labels
from dentalscan.segmentation.teeth import ARCH, GINGIVA, Jaw

_JAW_WORDS: dict[Jaw, str] = {
    "upper": r"upper(?:[ _-]?jaw(?:[ _-]?scan)?)?|maxilla(?:ry)?|(?<![^\W_])(?:u|mx)(?![^\W_])",
    "lower": r"lower(?:[ _-]?jaw(?:[ _-]?scan)?)?|mandib(?:le|ule|ular)|(?<![^\W_])(?:l|md)(?![^\W_])",
}


def write_teeth(segmentation: Segmentation, folder: Path, stem: str) -> list[Path]:
    """`<stem>-teeth/<stem>-<FDI number>.stl` for each tooth, and `<stem>-gingiva.stl`: open surfaces, as scanned.

    An earlier export's file for a number that the scan no longer has is removed, lest one tooth lie there under two.
    """
    paths = []
    for number in (GINGIVA, *ARCH["upper"], *ARCH["lower"]):
        path = folder / f"{stem}-teeth" / f"{stem}-{'gingiva' if number == GINGIVA else number}.stl"
        if (own := segmentation.labels == number).any():
            write_mesh(path, segmentation.mesh.submesh(own))
            paths.append(path)
        elif system_path(path).is_file():
            system_path(path).unlink()
    return paths


def write_teeth3ds(segmentation: Segmentation, folder: Path, stem: str) -> list[Path]:
    """`teeth3ds/<jaw>/<case>/<case>_<jaw>.obj` and the `.json` of labels for each vertex, as Training reads them."""
    mesh, jaw = connected(segmentation).mesh, segmentation.jaw
    case = case_name(stem, jaw)
    labels = point_labels(mesh, segmentation.labels)
    instances = np.searchsorted(np.union1d(labels, [GINGIVA]), labels)
    obj, record = (folder / "teeth3ds" / jaw / case / f"{case}_{jaw}{suffix}" for suffix in (".obj", ".json"))
    write_mesh(obj, mesh)
    values = {"id_patient": case, "jaw": jaw, "labels": labels.tolist(), "instances": instances.tolist()}
    write_text(record, json.dumps(values))
    return [obj, record]


def write_universal_vtk(segmentation: Segmentation, folder: Path, stem: str) -> list[Path]:
    """`vtk/<case>_Upper.vtk` or `_Lower.vtk`, with the point arrays that ALI_IOS, ASO, AREG and FlexReg look for."""
    mesh = connected(segmentation).mesh
    ids = to_universal(point_labels(mesh, segmentation.labels))
    path = folder / "vtk" / f"{case_name(stem, segmentation.jaw)}_{segmentation.jaw.capitalize()}.vtk"
    write_mesh(path, mesh, {"PredictedID": ids, "Universal_ID": ids})
    return [path]


EXPORTS: dict[str, Callable[[Segmentation, Path, str], list[Path]]] = {
    "stl": write_teeth,
    "teeth3ds": write_teeth3ds,
    "vtk": write_universal_vtk,
}


def export(segmentation: Segmentation, folder: PathLike, stem: str, kinds: Iterable[str]) -> list[Path]:
    """Write each of `kinds`, which are keys of `EXPORTS`, and return the files."""
    return [path for kind in check_kinds(kinds) for path in EXPORTS[kind](segmentation, Path(folder), stem)]


def check_kinds(kinds: Iterable[str]) -> tuple[str, ...]:
    """The exports asked for, each once and in a fixed order."""
    asked = {kind.lower() for kind in ([kinds] if isinstance(kinds, str) else kinds)}
    if unknown := sorted(asked - EXPORTS.keys()):
        raise DentalScanError(f"{unknown[0]!r} is not an export: use {', '.join(EXPORTS)}")
    return tuple(kind for kind in EXPORTS if kind in asked)


def case_name(stem: str, jaw: Jaw) -> str:
    """A name that a patient's two jaws share, and in which no other program can find a jaw.

    Those programs look for "upper" anywhere in a name, and for fragments as short as "_U", "L_" and "Md".
    """
    case = re.sub(_JAW_WORDS[jaw], "", stem, flags=re.IGNORECASE)
    case = re.sub(r"(?i)(upp|low)(?=er)|(maxi)(?=lla)|(mandi)(?=b)", r"\g<0>-", case)
    case = re.sub(r"[\s_-]+", "-", case).strip("-.") or "case"
    return re.sub(r"M(?=[dx])|[UL]$", lambda letter: letter[0].lower(), case)
