"""The one way in which results reach a user's folder, from the command, a study, Python or Slicer.

Example::

    def write(destination: Destination) -> None:
        write_json(destination.folder / f"{destination.stem}.json", record)

    paths = publish("out", "lower", mesh.identity, "record", write)
"""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path

from dentalscan.errors import DentalScanError, DiskFull
from dentalscan.files.identity import Identity, split_name
from dentalscan.files.ledger import Entry, Ledger, original_of
from dentalscan.files.naming import Namer, usual_stems
from dentalscan.files.paths import PathLike
from dentalscan.files.placing import FinishedFiles, move_into_place


@dataclass(frozen=True)
class Destination:
    """A hidden `folder` to write into, and the names that the scan has in the user's folder."""

    folder: Path
    stem: str
    case: str
    asked: str

    @classmethod
    def of(cls, entry: Entry, folder: Path) -> "Destination":
        """The destination in `folder` for an entry's files."""
        return cls(folder, entry.stem, entry.case, entry.asked)

    def export_name(self, jaw: str) -> tuple[str, str]:
        """The case's name and its time point, if any. A scan that is not the jaw its name says gets a name apart."""
        parts = split_name(self.asked)
        if parts.jaw in (None, jaw):
            return self.case, parts.time
        return f"{self.case}-{str(parts.jaw)[0]}", parts.time


_gathering: ContextVar[tuple[Destination, FinishedFiles] | None] = ContextVar("gathering", default=None)


def publish(
    folder: PathLike,
    stem: str,
    identity: Identity,
    kind: str,
    write: Callable[[Destination], object],
    corrected: bool = False,
) -> list[Path]:
    """Have `write` make a scan's files, move them into `folder`, and return their paths in sorted order.

    They take the place of the same scan's earlier result of this `kind`. If `stem` is another scan's there, or another
    program's, they get another. `corrected` says that they hold a person's work, which is then never simply replaced.
    """
    if (gathering := _gathering.get()) and gathering[0].folder == Path(folder):
        hidden, made = gathering
        before = set(hidden.folder.rglob("*"))
        write(hidden)
        made.surface, made.corrected = identity.surface, made.corrected or corrected
        return sorted(path for path in set(hidden.folder.rglob("*")) - before if path.is_file())

    if Path(stem).name != stem or not stem:
        raise DentalScanError(f"{stem!r} is not a name for files; give the folder apart from it")
    ledger = Ledger(folder)
    try:
        with ledger.workplace() as workplace:
            entry = _entry(ledger, stem, identity)
            try:
                write(Destination.of(entry, workplace))
                result, warnings = move_into_place(
                    ledger, entry, kind, FinishedFiles(workplace, identity.surface, corrected)
                )
            finally:
                ledger.release(entry)
    except DiskFull:
        raise DiskFull.at(folder) from None
    for warning in warnings:
        logging.getLogger("dentalscan").warning("%s: %s", folder, warning)
    return sorted(Path(folder, name) for name in result["files"])


@contextmanager
def gathering(hidden: Destination) -> Iterator[FinishedFiles]:
    """Let all that is published into a destination meanwhile gather there, to be moved by the caller as one result."""
    made = FinishedFiles(hidden.folder)
    token = _gathering.set((hidden, made))
    try:
        yield made
    finally:
        _gathering.reset(token)


def _entry(ledger: Ledger, stem: str, identity: Identity) -> Entry:
    """The entry that this scan has under this stem, or a new one."""
    namer = Namer(ledger)
    source = identity.source and Path(os.path.realpath(identity.source))
    original = source and original_of(source)
    with ledger.locked():
        entries = [entry for entry in ledger.refresh().entries() if stem in (entry.asked, entry.stem)]
        own = [entry for path in {source, original} if path for entry in namer.entries_of(path, stem)]
        for entry in entries:
            if entry.surface == identity.surface and (entry in own or not (source and entry.location)):
                break
            if entry.surface is None and entry in own:
                break
        else:
            entry = namer.claim(stem, replace(identity, source=original), usual_stems(stem, original), len(own))
        if not entry.case:
            namer.name_case(entry, original)
            ledger.save(entry)
    return entry
