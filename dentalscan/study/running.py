"""A study from its inputs to its summary."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from dentalscan import __version__
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.resources import RESOURCES
from dentalscan.study.cases import Case, find_cases, is_single_scan
from dentalscan.study.cluster import run_on_cluster
from dentalscan.study.job import Job
from dentalscan.study.ledger import HIDDEN, Ledger, digest
from dentalscan.study.naming import name_cases, name_overview
from dentalscan.study.outcome import Outcome, Study
from dentalscan.study.processes import Answers, run_here, run_in_processes, usual_workers
from dentalscan.study.task import Answer, Task

Progress = Callable[[int, int, Outcome | None], None]


def run_study(
    job: Job,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    workers: int | None = None,
    cluster: Any = None,
    progress: Progress | None = None,
) -> Study:
    """Run `job` on scans, folders of scans and CSV lists. A bad case fails alone, and finished ones are kept.

    `workers` is the number of processes, by default one a core; with 1, the work stays in this process.
    `cluster` is a Dask scheduler's address, cluster or client. `progress` gets the number of cases finished, the number
    in all and the latest outcome, which is None at the start. It is called in the caller's thread.
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if not paths:
        raise DentalScanError("no scan, folder or list was given")
    if workers is not None and workers < 1:
        raise DentalScanError(f"there must be at least one worker, not {workers}")
    for path in job.files().values():
        if not path.is_file():
            raise DentalScanError(f"{path}: no such file")
    run = _Run(find_cases(job, paths, Path(out)), paths, Ledger(Path(out)), progress)
    try:
        pending = run.keep_what_is_current()
        with closing(_answers([run.task(index) for index in pending], job.device, workers, cluster)) as answers:
            for position, answer in answers:
                run.accept(pending[position], answer)
        return run.conclude(job)
    finally:
        for entry in run.claimed:
            run.ledger.release(entry)


def _answers(tasks: Sequence[Task], device: str, workers: int | None, cluster: Any) -> Answers:
    if cluster is not None and tasks:
        return run_on_cluster(tasks, cluster)
    if workers == 1 or len(tasks) <= 1:
        return run_here(tasks)
    return run_in_processes(tasks, min(workers or usual_workers(device), len(tasks)))


class _Run:
    """The bookkeeping of one call. Only this, in the calling process, changes what the user sees in the folder."""

    def __init__(self, cases: list[Case], named: list[Path], ledger: Ledger, progress: Progress | None) -> None:
        self.cases, self.ledger, self.progress = cases, ledger, progress
        self.has_overview = not is_single_scan(named)
        used = [path for case in cases for path in (case.scan, *case.job.files().values())]
        self.protected = {os.path.realpath(path): "an input" for path in (*named, *used)}
        self.claimed = name_cases(cases, ledger)
        self.outcomes: dict[int, Outcome] = {}
        self.keys: dict[int, str] = {}

    def keep_what_is_current(self) -> list[int]:
        """Settle the cases that need no work, and return the others' indices."""
        if self.progress:
            self.progress(0, len(self.cases), None)
        digest_once, version = cache(digest), _version()
        for index, (case, entry) in enumerate(zip(self.cases, self.claimed, strict=True)):
            files = {name: digest_once(path) for name, path in {"scan": case.scan, **case.job.files()}.items()}
            self.keys[index] = hashlib.sha256(ascii((version, case.job.options() | files)).encode()).hexdigest()
            stored = self.ledger.current(entry, case.job.variant, self.keys[index])
            if case.problem:
                self._fail(index, case.problem)
            elif stored and (stored["thumbnail"] or not self.has_overview):
                self._succeed(index, "kept", stored)
        return [index for index in range(len(self.cases)) if index not in self.outcomes]

    def task(self, index: int) -> Task:
        """A case in a form that means the same in any working folder."""
        case, entry = self.cases[index], self.claimed[index]
        job = replace(case.job, **case.job.files())  # type: ignore[arg-type]
        return Task(job, case.scan.absolute(), entry.stem, self.ledger.workplace(entry), self._thumbnail(index))

    def accept(self, index: int, answer: Answer) -> None:
        """Put a finished case's files in place, or record why there are none."""
        case, entry = self.cases[index], self.claimed[index]
        if answer.folder is None or answer.report is None:
            return self._fail(index, answer.problem)
        result = answer.report | {"key": self.keys[index], "thumbnail": self._thumbnail(index)}
        result["main"] = case.job.main_files(entry.stem)[0]
        try:
            notes = self.ledger.publish(entry, case.job.variant, answer.folder, result, self.protected)
        except DentalScanError as error:
            return self._fail(index, str(error))
        return self._succeed(index, "done", result, notes)

    def conclude(self, job: Job) -> Study:
        """Write the summary and the contact sheet."""
        outcomes = tuple(self.outcomes[index] for index in range(len(self.cases)))
        if not self.has_overview:
            return Study(outcomes)
        from dentalscan.study.overview import write_contact_sheet, write_summary

        (summary,) = self._overview(job, "summary", ".csv", lambda path: write_summary(path, outcomes))
        pages = self._overview(job, "contact-sheet", ".png", lambda path: write_contact_sheet(path, outcomes))
        return Study(outcomes, summary, pages)

    def _overview(self, job: Job, stem: str, suffix: str, write: Callable[[Path], None]) -> tuple[Path, ...]:
        entry = name_overview(job.OVERVIEW_PREFIX + stem, suffix, self.ledger, self.protected)
        self.claimed.append(entry)
        folder, result = Path(f"{self.ledger.workplace(entry)}{os.getpid()}"), dict[str, Any](main=None)
        write(folder / f"{entry.stem}{suffix}")
        self.ledger.publish(entry, "", folder, result, self.protected)
        return tuple(self.ledger.out / name for name in sorted(result["files"], key=len))

    def _thumbnail(self, index: int) -> str | None:
        name = f"{HIDDEN}/pictures/{self.claimed[index].id}-{self.cases[index].job.variant}.jpg"
        return name if self.has_overview else None

    def _succeed(
        self, index: int, status: Literal["done", "kept"], result: dict[str, Any], notes: Sequence[str] = ()
    ) -> None:
        out, scan, stem = self.ledger.out, self.cases[index].scan, self.claimed[index].stem
        files = tuple(out / name for name in result["files"] if name != result["thumbnail"])
        self.protected |= dict.fromkeys(map(str, files), "the result of another case")
        warnings, thumbnail = (*result["warnings"], *notes), result["thumbnail"] and out / result["thumbnail"]
        self._record(
            index, Outcome(stem, scan, status, result["headline"], files, result["summary"], warnings, thumbnail)
        )

    def _fail(self, index: int, problem: str) -> None:
        scan = self.cases[index].scan
        message = " ".join(problem.replace(str(scan.absolute()), str(scan)).splitlines())
        if not message.startswith(str(scan)):
            message = f"{scan}: {message}"
        self._record(index, Outcome(self.claimed[index].stem, scan, "failed", message))

    def _record(self, index: int, outcome: Outcome) -> None:
        self.outcomes[index] = outcome
        if self.progress:
            self.progress(len(self.outcomes), len(self.cases), outcome)


def _version() -> list[Any]:
    """What changes when DentalScan, its weights or its catalogues are replaced."""
    shipped = sorted(path for path in RESOURCES.rglob("*") if path.suffix in (".safetensors", ".csv", ".toml"))
    return [__version__, *(digest(path) for path in shipped)]
