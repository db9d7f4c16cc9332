"""Moving finished files into an output folder, so that nothing that cannot be made again is lost.

A file is only ever replaced under its own stem. It is set aside first if someone changed it, if it holds corrections
that its successor lacks, or if it came from another scan than the one that now has that path.
"""

import os
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import explaining
from dentalscan.files.digests import file_digest
from dentalscan.files.ledger import HIDDEN, SET_ASIDE, Entry, Ledger
from dentalscan.files.paths import system_path

_RECORDS = (".vtp", ".json")


@dataclass
class FinishedFiles:
    """A hidden `folder` of finished files, the digest of the `surface` that they are about, whether they hold a
    person's corrections, and what their maker wants remembered."""

    folder: Path
    surface: str | None = None
    corrected: bool = False
    notes: dict[str, Any] = field(default_factory=dict)


def move_into_place(
    ledger: Ledger, claim: Entry, kind: str, made: FinishedFiles, inputs: Collection[str] = ()
) -> tuple[dict[str, Any], list[str]]:
    """Put a result in the place of the earlier one of its `kind`. Returns its record, and warnings for the user.

    `inputs` are real paths that must stay as they are.
    """
    paths = sorted(path for path in made.folder.rglob("*") if system_path(path).is_file())
    files = {path.relative_to(made.folder).as_posix(): str(file_digest(path)) for path in paths}
    with ledger.locked():
        entry = _as_stored(ledger, claim)
        present = {name: file_digest(ledger.out / name) for name in files}
        changing = [name for name in files if present[name] != files[name]]
        _check_free(ledger, entry, changing, inputs)
        leftover: list[str] = []
        if entry.surface and made.surface and entry.surface != made.surface:
            earlier = [name for name in entry.written if str(ledger.out / name) not in inputs]
            warnings = set_aside(ledger, earlier, "The scan at this path has changed, so the earlier one's results are")
            entry.results, entry.written, entry.corrected = {}, {}, {}
            changing = list(files)
        else:
            outdated, leftover = _sort_earlier(entry, kind, files, changing)
            outdated = [name for name in outdated if str(ledger.out / name) not in inputs]
            warnings = _clear(ledger, entry, {name: present[name] for name in changing}, outdated, made.corrected)
            if made.corrected:  # The results of other kinds learn which of their files a person has replaced.
                for other in entry.results.values():
                    other["superseded"] = other.get("superseded", {}) | files | dict.fromkeys(outdated)

        # The entry goes first: should the run stop among the moves, the next one knows the files for its own.
        for name in files:
            entry.written[name] = list(dict.fromkeys([files[name], *entry.written.get(name, [])]))[:2]
        entry.corrected |= files if made.corrected else {}
        entry.surface = made.surface or entry.surface
        entry.results[kind] = made.notes | {"files": files, "leftover": leftover}
        ledger.save(entry)
        for name in changing:
            _move(made.folder / name, ledger.out / name)
    return entry.results[kind], warnings


def withdraw(ledger: Ledger, claim: Entry, kind: str, inputs: Collection[str]) -> list[str]:
    """Set aside a result that is out of date and has no successor. Files that a person corrected stay."""
    with ledger.locked():
        entry = _as_stored(ledger, claim)
        files = entry.results.pop(kind, {}).get("files", {})
        names = [name for name in files if file_digest(ledger.out / name) == files[name] != entry.corrected.get(name)]
        names = [name for name in names if str(ledger.out / name) not in inputs]
        warnings = set_aside(ledger, names, "Its earlier result is out of date, and is")
        ledger.save(entry)
    return warnings


def set_aside(ledger: Ledger, names: Iterable[str], reason: str) -> list[str]:
    """Move files to `replaced/<date>`. Returns a sentence that starts with `reason`, if there were any."""
    names = [name for name in names if not name.startswith(HIDDEN) and system_path(ledger.out / name).is_file()]
    folder = f"{SET_ASIDE}/{time.strftime('%Y-%m-%d-%H%M%S')}"
    while any(os.path.lexists(system_path(ledger.out / folder / name)) for name in names):
        folder += "-again"
    for name in names:
        _move(ledger.out / name, ledger.out / folder / name)
    if not names:
        return []
    return [f"{reason} kept as {folder}/{names[0]}" if len(names) == 1 else f"{reason} kept in {folder}"]


def _as_stored(ledger: Ledger, claim: Entry) -> Entry:
    """The entry with what other runs have added to it, and with the scan's path as it is now."""
    entry = ledger.read(claim.id) or claim
    if (entry.asked, entry.occurrence) != (claim.asked, claim.occurrence) or (
        entry.location != claim.location and entry.source != claim.source
    ):
        raise DentalScanError(f"another run has taken the name {claim.stem} in {ledger.out}; run this one again")
    entry.source, entry.location = claim.source, claim.location
    return entry


def _check_free(ledger: Ledger, entry: Entry, names: Iterable[str], inputs: Collection[str]) -> None:
    for name in names:
        if os.path.realpath(ledger.out / name) in inputs:
            what = "an input"
        elif os.path.lexists(system_path(ledger.out / name)) and name not in entry.written:
            what = "which is not this scan's"
        else:
            continue
        raise DentalScanError(f"its result would overwrite {ledger.out / name}, {what}; use another output folder")


def _sort_earlier(entry: Entry, kind: str, files: Collection[str], changing: list[str]) -> tuple[list[str], list[str]]:
    """Earlier files that the new result lacks: those that are out of date, and those that still hold.

    An export that is made anew is replaced whole, lest one tooth lie there under two numbers. The earlier result's
    other files hold if the records that both results have came out the same.
    """
    renewed = tuple({name.split("/")[0] + "/" for name in files if not name.startswith(HIDDEN)})
    outdated = [name for name in entry.written if name.startswith(renewed) and name not in files]
    earlier = entry.results.pop(kind, {})
    settled = {*files, *outdated, *(name for other in entry.results.values() for name in other["files"])}
    lacking = [name for name in (*earlier.get("files", ()), *earlier.get("leftover", ())) if name not in settled]
    records = [name for name in files if "/" not in name and name.endswith(_RECORDS) and name in entry.written]
    if records and set(records).isdisjoint(changing):
        return outdated, lacking
    return outdated + lacking, []


def _clear(
    ledger: Ledger, entry: Entry, replaced: Mapping[str, str | None], outdated: list[str], by_corrections: bool
) -> list[str]:
    """Make way for a result, given the digests of the files that it replaces. An edited file that is only out of date
    is in nobody's way, and stays."""
    edited = [name for name, digest in replaced.items() if digest not in (None, *entry.written.get(name, ()))]
    removed = {name: file_digest(ledger.out / name) for name in outdated}
    removed = {name: digest for name, digest in removed.items() if digest in entry.written.get(name, ())}
    warnings = set_aside(ledger, edited, "What was changed after it was written is")
    if not by_corrections:
        going = {**replaced, **removed}
        corrected = [name for name, digest in going.items() if digest and entry.corrected.get(name) == digest]
        warnings += set_aside(ledger, corrected, "The earlier result held corrections, and is")
    for name in removed:
        with suppress(OSError):
            system_path(ledger.out / name).unlink(missing_ok=True)
            del entry.written[name]  # The name is free for another scan now.
    return warnings


def _move(source: Path, target: Path) -> None:
    with explaining(target, "; is it open elsewhere?"):
        system_path(target.parent).mkdir(parents=True, exist_ok=True)
        system_path(source).replace(system_path(target))
