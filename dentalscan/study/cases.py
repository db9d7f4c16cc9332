"""From the files, folders and lists that a user names to the cases of a study."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dentalscan.errors import DentalScanError
from dentalscan.files.ledger import Ledger
from dentalscan.files.paths import real_path
from dentalscan.files.tables import read_table
from dentalscan.mesh.io.reading import SUFFIXES
from dentalscan.study.job import Job

LIST_SUFFIXES = (".csv", ".tsv", ".txt")
_SHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_SCAN_ALIASES = dict.fromkeys(["scans", "scan file", "scan path", "file", "file name", "path", "mesh"], "scan")


@dataclass(frozen=True)
class StudyCase:
    """A scan and what to do with it, or the `problem` that rules it out."""

    scan: Path
    job: Job
    problem: str | None = None
    listed_in: Path | None = None

    @cached_property
    def source(self) -> Path:
        """The scan's real path."""
        return real_path(self.scan)


def find_cases(job: Job, inputs: Sequence[Path], out: Path) -> list[StudyCase]:
    """The cases in the order given. One that is named twice with the same options counts once."""
    cases: dict[tuple[Path, str, str | None], StudyCase] = {}
    for path in inputs:
        for case in _cases_in(job, path, out):
            cases.setdefault((case.source, repr(case.job), case.problem), case)
    return list(cases.values())


def is_single_scan(inputs: Sequence[Path]) -> bool:
    """Whether the user named one scan, and not a study that may happen to hold one."""
    return len(inputs) == 1 and not os.path.isdir(inputs[0]) and inputs[0].suffix.lower() not in LIST_SUFFIXES


def _cases_in(job: Job, path: Path, out: Path) -> list[StudyCase]:
    if os.path.isdir(path):
        nothing = f"{path}: holds no STL, PLY, OBJ, VTK or VTP file; export scans from the scanner as STL or PLY"
        return list(_walk(job, path, out)) or [StudyCase(path, job, nothing)]
    if path.suffix.lower() in _SHEET_SUFFIXES:
        return [StudyCase(path, job, f'{path}: is a spreadsheet; save it as "CSV UTF-8"')]
    if path.suffix.lower() not in LIST_SUFFIXES:
        return [StudyCase(path, job)]
    try:
        return list(_listed(job, path)) or [StudyCase(path, job, f"{path}: lists no scans")]
    except DentalScanError as error:
        return [StudyCase(path, job, str(error))]


def _listed(job: Job, path: Path) -> Iterator[StudyCase]:
    sources = _sources_of_summary(path)
    optional = [*job.READERS, "name"] if sources else list(job.READERS)
    for row in read_table(path, ["scan"], optional, _SCAN_ALIASES | dict(job.ALIASES)):
        scan = path
        try:
            scan = sources.get((row.text("name"), row.text("scan"))) or row.path("scan")
            yield StudyCase(scan, job.for_row(row), listed_in=path)
        except DentalScanError as error:
            yield StudyCase(scan, job, str(error), path)


def _sources_of_summary(path: Path) -> dict[tuple[str, str], Path]:
    """If a list is a study's summary, where each row's scan is. Only the hidden folder beside it knows."""
    ledger = Ledger(path.parent)
    entry = ledger.named(path.stem)
    rows = entry.results.get("", {}).get("sources", ()) if entry else ()
    return {(name, shown): Path(os.path.normpath(ledger.out / way)) for name, shown, way in rows}


def _walk(job: Job, top: Path, out: Path) -> Iterator[StudyCase]:
    """Scans at any depth, without hidden files and without results, unless theirs is the folder that was named."""
    results = Ledger(out).refresh().written()
    visited = {os.path.realpath(top)}
    errors: list[OSError] = []
    for folder, subfolders, names in os.walk(top, onerror=errors.append, followlinks=True):
        if Path(folder) != top:
            results |= Ledger(folder).refresh().written()
        unseen = []
        for name in sorted(subfolders):
            real = os.path.realpath(Path(folder, name))
            if not name.startswith((".", "__MACOSX")) and real not in visited:
                visited.add(real)
                unseen.append(name)
        subfolders[:] = unseen
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and os.path.realpath(path) not in results:
                yield StudyCase(path, job)
    for error in errors:
        yield StudyCase(Path(error.filename), job, f"{error.filename}: cannot be read ({error.strerror})")
