"""A study as the terminal shows it: a line for each case, under a progress bar where someone is watching."""

import argparse
import re
import sys
import time
from typing import TYPE_CHECKING

from dentalscan.cli.hints import with_hint

if TYPE_CHECKING:
    from dentalscan.study import Outcome
    from dentalscan.study.job import Job

_BAR = 30


def run_job(job: "Job", args: argparse.Namespace) -> int:
    """Run a job on the arguments of `add_study_options`. The exit code is 1 if any case failed."""
    from dentalscan.study import run_study

    study = run_study(job, args.scans, args.out, workers=args.workers, cluster=args.cluster, progress=_Display())
    if study.summary_path:
        done, kept = (sum(outcome.status == status for outcome in study.outcomes) for status in ("done", "kept"))
        print(f"{done} done, {kept} kept from an earlier run, {len(study.failed)} failed")
        print(f"summary: {study.summary_path}\ncontact sheet: {study.contact_sheet_path}")
    return 1 if study.failed else 0


def complain(message: str) -> None:
    """One line on standard error."""
    print(_plain(f"dentalscan: {message}"), file=sys.stderr)


def _plain(text: str) -> str:
    """With the options named, and without any control characters of a file's name, which a terminal would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", with_hint(text))


class _Display:
    def __init__(self) -> None:
        self._bar = ""
        self._start = time.monotonic()
        self._computed = 0

    def __call__(self, done: int, total: int, outcome: "Outcome | None") -> None:
        if self._bar:
            print(f"\r{' ' * len(self._bar)}\r", end="", file=sys.stderr, flush=True)
        if outcome and outcome.status == "failed":
            complain(outcome.message)
        elif outcome:
            self._computed += outcome.status == "done"
            count = f"[{done}/{total}] " if total > 1 else ""
            kept = " (kept from an earlier run)" if outcome.status == "kept" else ""
            lines = [f"{count}{outcome.name}: {outcome.message}{kept}", *(f"  warning: {w}" for w in outcome.warnings)]
            lines += [f"  {path}" for path in outcome.files if total == 1]
            print("\n".join(map(_plain, lines)), flush=True)
        self._bar = self._draw(done, total) if total > 1 and done < total and sys.stderr.isatty() else ""
        print(self._bar, end="", file=sys.stderr, flush=True)

    def _draw(self, done: int, total: int) -> str:
        bar = f"[{'#' * (_BAR * done // total):-<{_BAR}}] {done}/{total}"
        if not self._computed:
            return bar
        left = round((time.monotonic() - self._start) / self._computed * (total - done))
        return f"{bar}, about {left // 60}:{left % 60:02} left"
