"""From the files, folders and lists that a user names to the cases of a study."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dentalscan.errors import DentalScanError
from dentalscan.mesh.reading import SUFFIXES
from dentalscan.study.job import Job
from dentalscan.study.ledger import Ledger
from dentalscan.tables import read_table

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_SHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_SCAN_ALIASES = dict.fromkeys(["scans", "scan file", "scan path", "file", "file name", "path", "mesh"], "scan")


@dataclass(frozen=True)
class Case:
    """A scan and what to do with it, or the `problem` that rules it out."""

    scan: Path
    job: Job
    problem: str | None = None


def find_cases(job: Job, inputs: Sequence[Path], out: Path) -> list[Case]:
    """The cases in the order given. One that is named twice with the same options counts once."""
    cases: dict[tuple[str, str, str | None], Case] = {}
    for path in inputs:
        for case in _cases_in(job, path, out):
            cases.setdefault((os.path.realpath(case.scan), repr(case.job), case.problem), case)
    return list(cases.values())


def is_single_scan(inputs: Sequence[Path]) -> bool:
    """Whether the user named one scan, and not a study that may happen to hold one."""
    return len(inputs) == 1 and not os.path.isdir(inputs[0]) and inputs[0].suffix.lower() not in LIST_SUFFIXES


def _cases_in(job: Job, path: Path, out: Path) -> list[Case]:
    if os.path.isdir(path):
        nothing = f"{path}: holds no STL, PLY, OBJ, VTK or VTP file; export scans from the scanner as STL or PLY"
        return list(_walk(job, path, out)) or [Case(path, job, nothing)]
    if path.suffix.lower() in _SHEET_SUFFIXES:
        return [Case(path, job, f'{path}: is a spreadsheet; save it as "CSV UTF-8"')]
    if path.suffix.lower() not in LIST_SUFFIXES:
        return [Case(path, job)]
    try:
        return list(_listed(job, path)) or [Case(path, job, f"{path}: lists no scans")]
    except DentalScanError as error:
        return [Case(path, job, str(error))]


def _listed(job: Job, path: Path) -> Iterator[Case]:
    for row in read_table(path, ["scan"], list(job.READERS), _SCAN_ALIASES | dict(job.ALIASES)):
        scan = path
        try:
            scan = row.path("scan")
            yield Case(scan, job.for_row(row))
        except DentalScanError as error:
            yield Case(scan, job, str(error))


def _walk(job: Job, top: Path, out: Path) -> Iterator[Case]:
    """Scans at any depth, without hidden files and without results, unless theirs is the folder that was named."""
    results = Ledger(out).written()
    visited = {os.path.realpath(top)}
    errors: list[OSError] = []
    for folder, subfolders, names in os.walk(top, onerror=errors.append, followlinks=True):
        if Path(folder) != top:
            results |= Ledger(Path(folder)).written()
        unseen = []
        for name in sorted(subfolders):
            real = os.path.realpath(Path(folder, name))
            if not name.startswith((".", "__MACOSX")) and real not in visited:
                visited.add(real)
                unseen.append(name)
        subfolders[:] = unseen
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and os.path.realpath(path) not in results:
                yield Case(path, job)
    for error in errors:
        yield Case(Path(error.filename), job, f"{error.filename}: cannot be read ({error.strerror})")
