"""A study from its inputs to its summary."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from dentalscan.errors import DentalScanError, DiskFull
from dentalscan.files.ledger import HIDDEN, Entry, Ledger
from dentalscan.files.paths import PathLike, real_path, system_path
from dentalscan.files.placing import FinishedFiles, move_into_place, withdraw
from dentalscan.files.publishing import Destination
from dentalscan.study.assignment import Answer, Assignment
from dentalscan.study.cases import StudyCase, find_cases, is_single_scan
from dentalscan.study.dispatch import dispatch
from dentalscan.study.job import Job
from dentalscan.study.naming import Names
from dentalscan.study.outcome import Outcome, Study
from dentalscan.study.resuming import Keys, corrected_files

StudyProgress = Callable[[int, int, Outcome | None], None]


def run_study(
    job: Job,
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    workers: int | None = None,
    cluster: Any = None,
    progress: StudyProgress | None = None,
) -> Study:
    """Run a job on many scans. A bad case fails alone, and finished ones are kept.

    Args:
        inputs: Scans, folders of scans and CSV lists.
        workers: The number of processes, by default one a core. With 1, the work stays in this process.
        cluster: A Dask scheduler's address, cluster or client.
        progress: Called in the caller's thread with the number of cases finished, the number in all, and the latest
            outcome, which is None at the start.

    Example::

        study = run_study(SegmentationJob(), "scans", "results")
    """
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if not paths:
        raise DentalScanError("no scan, folder or list was given")
    if workers is not None and workers < 1:
        raise DentalScanError(f"there must be at least one worker, not {workers}")
    for path in job.files().values():
        if not os.path.isfile(path):
            raise DentalScanError(f"{path}: no such file")
    ledger = Ledger(out)
    try:
        with ledger.workplace() as workplace, ExitStack() as stack:
            if not is_single_scan(paths):  # Two studies of one kind would replace each other's summary.
                stack.enter_context(ledger.locked(f"{job.OVERVIEW_PREFIX}study", patience_seconds=0))
            run = _Run(find_cases(job, paths, Path(out)), paths, ledger.refresh(), workplace, progress)
            stack.callback(run.release)
            with closing(dispatch(run.assignments(), job.device, workers, cluster)) as answers:
                for assignment, answer in answers:
                    run.accept(assignment.index, answer)
            return run.conclude(job)
    except DiskFull:
        raise DiskFull.at(out) from None


class _Run:
    """The bookkeeping of one call. Only this, in the calling process, changes what the user sees in the folder."""

    def __init__(
        self, cases: list[StudyCase], named: list[Path], ledger: Ledger, workplace: Path, progress: StudyProgress | None
    ) -> None:
        self.cases, self.ledger, self.workplace = cases, ledger, workplace
        self.progress = progress or (lambda done, total, outcome: None)
        self.has_overview = not is_single_scan(named)
        others = {*named, *(path for case in cases for path in case.job.files().values())}
        self.inputs = {str(path) for path in (*map(real_path, others), *(case.source for case in cases))}
        self.names = Names(cases, ledger)
        self.entries: dict[int, Entry] = {}
        self.keys: dict[int, str | None] = {}
        self.outcomes: dict[int, Outcome] = {}
        self.unused: dict[str, Entry] = {}

    def assignments(self) -> Iterator[Assignment]:
        """The cases that need work, each looked at only when it is asked for. The others are settled on the way."""
        self.progress(0, len(self.cases), None)
        keys = Keys()
        for index, case in enumerate(self.cases):
            entry = self.entries[index] = self.names.entry(index)
            self.unused |= {} if entry.written else {entry.id: entry}
            if case.problem:
                self._fail(index, case.problem)
                continue
            self.keys[index] = keys.of(case)
            if not self._keep(index):
                job = case.job.with_absolute_paths()
                yield Assignment(
                    index, job, case.scan.absolute(), Destination.of(entry, self.workplace), self._thumbnail(index)
                )

    def accept(self, index: int, answer: Answer) -> None:
        """Put a finished case's files in place, or record why there are none."""
        entry, kind = self.entries[index], self.cases[index].job.variant
        try:
            if isinstance(answer, DentalScanError):
                raise answer
            answer.notes |= {"key": self.keys[index], "thumbnail": self._thumbnail(index)}
            result, warnings = move_into_place(self.ledger, entry, kind, answer, self.inputs)
        except DiskFull:
            raise
        except DentalScanError as error:
            self._fail(index, ". ".join([str(error), *self._withdraw(index)]))
        else:
            self.unused.pop(entry.id, None)
            self._succeed(index, "done", result, warnings)
        finally:
            if isinstance(answer, FinishedFiles):
                shutil.rmtree(system_path(answer.folder), ignore_errors=True)

    def conclude(self, job: Job) -> Study:
        """Write the summary, the contact sheet and, if the job has one, the table of teeth."""
        outcomes = tuple(self.outcomes[index] for index in range(len(self.cases)))
        if not self.has_overview:
            return Study(outcomes)
        from dentalscan.study.overview import without_folders, write_contact_sheet, write_summary, write_teeth

        shared, sources = [], []
        for case, outcome in zip(self.cases, outcomes, strict=True):
            paths = [
                case.scan,
                case.listed_in or case.scan,
                *case.job.file_options().values(),
                *case.job.files().values(),
            ]
            shared.append(without_folders(outcome, paths, self.ledger.out))
            sources.append([outcome.name, case.scan.name, self.ledger.way_to(case.source)])
        (summary,) = self._overview(job, "summary", ".csv", lambda path: write_summary(path, shared), sources=sources)
        pages = self._overview(job, "contact-sheet", ".png", lambda path: write_contact_sheet(path, shared))
        if not any(outcome.teeth for outcome in outcomes):
            return Study(outcomes, summary, pages)
        (teeth,) = self._overview(job, "teeth", ".csv", lambda path: write_teeth(path, shared))
        return Study(outcomes, summary, pages, teeth)

    def release(self) -> None:
        """Give back the names under which nothing was written."""
        for entry in self.unused.values():
            self.ledger.release(entry)

    def _keep(self, index: int) -> bool:
        """Settle a case whose result is there already, made from the same inputs."""
        stored = self.entries[index].results.get(self.cases[index].job.variant, {})
        if self.keys[index] is None or stored.get("key") != self.keys[index]:
            return False
        corrected = corrected_files(self.ledger, stored)
        if corrected is None or (self.has_overview and not stored["thumbnail"] and not corrected):
            return False
        notes = [f"{name} was corrected after this result was made, and is left as it is." for name in corrected[:1]]
        self._succeed(index, "kept", stored, notes)
        return True

    def _withdraw(self, index: int) -> list[str]:
        """A result of other inputs must not pass for that of a run that failed. A scan that is only absent, as on a
        drive that is not plugged in, says nothing against its result."""
        entry, kind = self.entries[index], self.cases[index].job.variant
        if self.keys[index] and kind in entry.results and entry.results[kind].get("key") != self.keys[index]:
            with suppress(DentalScanError):
                return withdraw(self.ledger, entry, kind, self.inputs)
        return []

    def _overview(
        self, job: Job, stem: str, suffix: str, write: Callable[[Path], None], **notes: Any
    ) -> tuple[Path, ...]:
        entry = self.names.overview(job.OVERVIEW_PREFIX + stem, suffix, self.inputs)
        self.unused[entry.id] = entry
        write(self.workplace / stem / f"{entry.stem}{suffix}")
        result, _ = move_into_place(
            self.ledger, entry, "", FinishedFiles(self.workplace / stem, notes=notes), self.inputs
        )
        return tuple(self.ledger.out / name for name in sorted(result["files"], key=len))

    def _thumbnail(self, index: int) -> str | None:
        name = f"{HIDDEN}/pictures/{self.entries[index].id}-{self.cases[index].job.variant}.jpg"
        return name if self.has_overview else None

    def _succeed(
        self, index: int, status: Literal["done", "kept"], result: dict[str, Any], notes: Sequence[str] = ()
    ) -> None:
        out, scan, stem = self.ledger.out, self.cases[index].scan, self.entries[index].stem
        files = tuple(out / name for name in result["files"] if name != result["thumbnail"])
        warnings, thumbnail = (*result["warnings"], *notes), result["thumbnail"] and out / result["thumbnail"]
        outcome = Outcome(stem, scan, status, result["headline"], files, result["summary"], warnings, thumbnail)
        self._record(index, replace(outcome, teeth=tuple(result.get("teeth", ()))))

    def _fail(self, index: int, problem: str) -> None:
        scan = self.cases[index].scan
        message = " ".join(problem.replace(str(scan.absolute()), str(scan)).splitlines())
        if not message.startswith(str(scan)):
            message = f"{scan}: {message}"
        self._record(index, Outcome(self.entries[index].stem, scan, "failed", message))

    def _record(self, index: int, outcome: Outcome) -> None:
        self.outcomes[index] = outcome
        self.progress(len(self.outcomes), len(self.cases), outcome)
