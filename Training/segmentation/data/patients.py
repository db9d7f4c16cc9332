"""Whose each scan is, and splits that keep every patient on one side."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dentalscan.errors import DentalScanError
from dentalscan.files.identity import split_name


def patients_of(paths: Sequence[Path]) -> dict[Path, str]:
    """Each scan's file name without the jaw: `007_U.ply` and `007_L.ply` are both patient `007`.

    Where that leaves nothing, or a name that other folders have too, as with `p1/lower.vtp`, the folders count.
    """
    stems = Counter(path.stem for path in paths)
    shared = {"", *(split_name(stem).rest for stem, count in stems.items() if count > 1)}
    patients = {}
    for path in paths:
        name = split_name(path.stem).rest
        folders = [split_name(folder).rest for folder in path.parent.parts] if name in shared else []
        patients[path] = "/".join(filter(None, [*folders, name]))
    return patients


def split_by_patient(paths: Sequence[Path], share: float = 0.1) -> tuple[list[Path], list[Path]]:
    """Training and validation scans, with each patient on one side. A lone patient is for training."""
    patient = patients_of(paths)
    order = _shuffled(patient)
    held_out = set(order[: min(max(1, round(share * len(order))), len(order) - 1)] if share else [])
    return [p for p in paths if patient[p] not in held_out], [p for p in paths if patient[p] in held_out]


def folds_by_patient(paths: Sequence[Path], count: int) -> list[list[Path]]:
    """`count` groups of scans, each with a like share of the patients."""
    patient = patients_of(paths)
    order = _shuffled(patient)
    if not 2 <= count <= len(order):
        raise DentalScanError(f"cross-validation needs from 2 folds to as many as there are patients ({len(order)})")
    fold = {name: rank % count for rank, name in enumerate(order)}
    return [[path for path in paths if fold[patient[path]] == index] for index in range(count)]


def listed_in(paths: Sequence[Path], lists: Sequence[Path]) -> list[Path]:
    """The scans whose stems are in text files of one stem a line, as Teeth3DS's split lists are. Each must be there."""
    names: set[str] = set()
    for file in lists:
        try:
            names |= {line.strip() for line in file.read_text("utf-8-sig").splitlines()} - {""}
        except (OSError, UnicodeError) as error:
            raise DentalScanError(f"{file}: cannot be read as a list of scans ({error})") from error
    if not names:
        raise DentalScanError(f"{lists[0]}: lists no scans")
    if absent := sorted(names - {path.stem for path in paths}):
        raise DentalScanError(
            f"{len(absent)} of the {len(names)} listed scans are not in the data, such as {absent[0]}"
        )
    return [path for path in paths if path.stem in names]


def _shuffled(patients: dict[Path, str]) -> list[str]:
    return sorted(set(patients.values()), key=lambda name: (zlib.crc32(name.encode()), name))
