"""Names for a scan's files, such that no two scans share one and nobody else's file is in the way."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from dentalscan.files.identity import Identity, case_name, folded, patient_key, split_name
from dentalscan.files.ledger import Entry, Ledger, original_of

_LONGEST_BYTES = 200  # File names stop at 255, and exports add to the stem.
_RESULT = re.compile(r"(.+)(?:\.(?:vtp|json|html|png|csv)|-teeth)")
_TEETH = re.compile(r"(?:-[1-4][1-8])+$")


class Namer:
    """Finds and claims entries in one folder. A claim is on disk at once, so another run cannot take the same name."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._on_disk: set[str] | None = None

    def entries_of(self, source: Path, asked: str) -> list[Entry]:
        """Those of the scan at a real path, also if the output folder has moved, alone or along with the scan."""
        found = self.ledger.having("location", Identity(source=source).location)
        way = self.ledger.way_to(source)
        found = found or [entry for entry in self.ledger.having("source", way) if entry.source == way]
        return [entry for entry in found if asked in (entry.asked, entry.stem)]

    def claim(self, asked: str, identity: Identity, stems: Iterable[str], occurrence: int = 0) -> Entry:
        """A new entry under the first free one of `stems`, or else a numbered one. The ledger must be locked."""
        stems = [_shortened(stem) for stem in stems]
        numbered = (f"{stems[0] if stems else _shortened(asked)}_{number}" for number in count(2))
        stem = next(stem for stem in chain(stems, numbered) if self._is_free(stem))
        entry = Entry(stem, asked, occurrence=occurrence, surface=identity.surface)
        if source := identity.source:
            entry.source, entry.location = self.ledger.way_to(source), identity.location
        # A path that has held another scan before, as a scanner's export folder does, does not say whose this one is.
        if not (source and identity.surface and self.entries_of(source, asked)):
            original = source and original_of(source)
            entry.patient = patient_key(original.stem if original and original != source else asked, original)
        return entry

    def name_case(self, entry: Entry, source: Path | None, is_contested: bool = False) -> None:
        """Give an entry its name in exports: that of the same patient's other jaw, or one that nobody has.

        A contested name is one that another patient of the same study would get too, so neither gets it.
        """
        is_numbered = re.fullmatch(rf"{re.escape(entry.asked)}_\d+", entry.stem)
        own = case_name(entry.asked if is_numbered else entry.stem)
        names = [own or "case"]
        if source and (folder := _telling_folder(source)) and folder not in own:
            with_folder = _shortened(case_name(f"{folder}-{own}_upper"))
            names = [with_folder] if is_contested else [*names, with_folder]
        relatives = self.ledger.having("patient", entry.patient) if entry.patient else []
        shared = list(dict.fromkeys(other.case for other in relatives if other.case and self._fits(entry, other.case)))
        if len(shared) > 1:
            shared = [name for name in shared if name in names]
        candidates = chain(names, (f"{names[0]}-{number}" for number in count(2)))
        family = [entry, *relatives]
        entry.case = shared[0] if shared else next(name for name in candidates if self._is_free_case(name, family))

    def _fits(self, entry: Entry, case: str) -> bool:
        """Whether a case still lacks the entry's jaw at its time point."""
        roles = [_role(other) for other in self.ledger.having("case", case)]
        return _role(entry)[0] is not None and _role(entry) not in roles

    def _is_free(self, stem: str) -> bool:
        if self._on_disk is None:
            self._on_disk = set(_stems_in(self.ledger.out))
        return folded(stem) not in self._on_disk and not self.ledger.is_taken(stem)

    def _is_free_case(self, case: str, family: list[Entry]) -> bool:
        """Exports that the folder does not remember count too, unless they are the same patient's."""
        if self.ledger.having("case", case):
            return False
        time = _role(family[0])[1]
        folder = f"{case}-{time}" if time else case
        names = [f"vtk/{case}_{jaw}{time}.vtk" for jaw in ("Upper", "Lower")]
        names += [f"teeth3ds/{jaw}/{folder}/{folder}_{jaw}.obj" for jaw in ("upper", "lower")]
        others = [name for name in names if not any(name in entry.written for entry in family)]
        return not any(os.path.lexists(self.ledger.out / name) for name in others)


def usual_stems(asked: str, source: Path | None) -> list[str]:
    """The stem that was asked for, then the same behind the name of the scan's folder."""
    return [asked, f"{source.parent.name}_{asked}"] if source and source.parent.name else [asked]


def _role(entry: Entry) -> tuple[str | None, str]:
    parts = split_name(entry.asked)
    return parts.jaw, parts.time


def _telling_folder(source: Path) -> str:
    """The nearest folder whose name says more than the jaw."""
    return next(filter(None, (case_name(folder) for folder in reversed(source.parts[1:-1]))), "")


def _stems_in(folder: Path) -> Iterator[str]:
    """The stems under which a folder holds something that looks like a result, whoever wrote it."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if match := _RESULT.fullmatch(folded(name)):
                yield from (match[1], _TEETH.sub("", match[1]))


def _shortened(stem: str) -> str:
    return stem.encode(errors="replace")[-_LONGEST_BYTES:].decode(errors="ignore").lstrip(".") or "scan"
