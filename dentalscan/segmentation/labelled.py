"""A scan that already carries labels: a result that someone corrected, an export, or another extension's output."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.io.reading import read_scan
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.storage import StoredTeeth, read_record, with_labels
from dentalscan.teeth.numbers import GINGIVA, Jaw

_ORIGIN = "The tooth numbers and borders were read from "


def read_labelled(path: PathLike, units: str | None = None) -> Segmentation | None:
    """The segmentation in a file, with a warning that says where it came from. None if the file has no labels."""
    found = read_scan_or_labelled(path, units)
    return found if isinstance(found, Segmentation) else None


def read_scan_or_labelled(path: PathLike, units: str | None = None) -> Segmentation | Mesh:
    """A file's segmentation, or its mesh if it has no labels."""
    record = _record_beside(Path(path))
    contents = read_scan(path, units)
    segmentation = with_labels(contents, Path(path), record)
    if segmentation is None:
        return contents.mesh
    state = ", as corrected there" if record and segmentation.corrected else ""
    origin = f"{_ORIGIN}{Path(path).name}{state}, and not predicted again."
    earlier = [warning for warning in segmentation.warnings if not warning.startswith(_ORIGIN)]
    return replace(segmentation, warnings=(origin, *earlier))


def check_agrees(segmentation: Segmentation, jaw: Jaw | None, pin: tuple[int, np.ndarray] | None) -> None:
    """Refuse a jaw, or a pin in millimetres, that contradicts labels which are to be used as they are."""
    advice = "correct its labels, or segment it anew without them"
    if jaw not in (None, segmentation.jaw):
        raise DentalScanError(f"it is labelled as the {segmentation.jaw} jaw, not the {jaw}; {advice}")
    if pin is not None:
        on_teeth = segmentation.labels != GINGIVA
        distances = np.linalg.norm(segmentation.mesh.centroids[on_teeth] - pin[1], axis=1)
        if (number := segmentation.labels[on_teeth][distances.argmin()]) != pin[0]:
            raise DentalScanError(f"the tooth pinned as {pin[0]} is labelled {number}; {advice}")


def _record_beside(path: Path) -> StoredTeeth | None:
    if path.suffix.lower() == ".vtp":
        with suppress(DentalScanError):  # The labels are whole without it.
            return read_record(path.with_suffix(".json"))
    return None
