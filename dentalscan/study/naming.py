"""The names of a study's cases. Unlike a single call, a study sees namesakes coming and tells them all apart."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from dentalscan.files.identity import Identity, case_name, folded, patient_key
from dentalscan.files.ledger import Entry, Ledger, original_of
from dentalscan.files.naming import Namer, usual_stems
from dentalscan.study.cases import StudyCase


class Names:
    """Each case is named when its turn comes, in a time that does not depend on how many there are."""

    def __init__(self, cases: Sequence[StudyCase], ledger: Ledger) -> None:
        self._ledger, self._namer = ledger, Namer(ledger)
        self._cases = cases
        self._occurrences: list[int] = []
        seen: Counter[tuple[Path, str]] = Counter()
        self._namesakes: dict[str, dict[Path, Path]] = defaultdict(dict)
        for case in cases:
            self._occurrences.append(seen[case.source, case.job.variant])
            seen[case.source, case.job.variant] += 1
            self._namesakes[folded(case.scan.stem)][case.source] = case.scan
        self._stems_by_case: dict[str, list[str]] = defaultdict(list)
        for stem in self._namesakes:
            self._stems_by_case[folded(case_name(stem))].append(stem)
        self._endings: dict[str, Counter[tuple[str, ...]]] = {}
        self._contested: dict[str, bool] = {}

    def entry(self, index: int) -> Entry:
        """A case's entry. A scan keeps the names that it had in earlier runs."""
        case, occurrence, ledger = self._cases[index], self._occurrences[index], self._ledger
        with ledger.locked():
            entry = self._known(case, occurrence)
            if entry is None or not entry.case:
                ledger.refresh()
                entry = self._known(case, occurrence) or self._namer.claim(
                    case.scan.stem, Identity(source=case.source), self._stems(case), occurrence
                )
            entry.source, entry.location = ledger.way_to(case.source), Identity(source=case.source).location
            if not entry.case:
                is_contested = entry.stem == entry.asked and self._is_contested(entry.stem)
                self._namer.name_case(entry, original_of(case.source), is_contested)
                ledger.save(entry)
        return entry

    def overview(self, stem: str, suffix: str, inputs: Collection[str]) -> Entry:
        """The entry of a file that belongs to the whole study. It gets a number if its name is an input or is taken."""
        with self._ledger.locked():
            for entry in sorted(self._ledger.refresh().having("asked", f"<{stem}>"), key=lambda entry: entry.stem):
                if str(self._ledger.out / f"{entry.stem}{suffix}") not in inputs:
                    return entry
            entry = self._namer.claim(f"<{stem}>", Identity(), [stem])
            self._ledger.save(entry)
            return entry

    def _known(self, case: StudyCase, occurrence: int) -> Entry | None:
        entries = self._namer.entries_of(case.source, case.scan.stem)
        stored = (self._ledger.read(entry.id) for entry in entries if entry.occurrence == occurrence)
        return next(filter(None, stored), None)

    def _stems(self, case: StudyCase) -> list[str]:
        """The scan's own stem, or what tells it from its namesakes: the folders above it, or else its extension."""
        key, scan = folded(case.scan.stem), Path(os.path.abspath(case.scan))
        namesakes = self._namesakes[key]
        if len(namesakes) == 1:
            stems = usual_stems(scan.stem, scan)
            return stems[:1] if self._namer.entries_of(case.source, scan.stem) else stems
        if key not in self._endings:
            folders = [Path(os.path.abspath(path)).parts[:-1] for path in namesakes.values()]
            self._endings[key] = Counter(parts[start:] for parts in folders for start in range(len(parts) + 1))
        folders_here, endings = scan.parts[:-1], self._endings[key]
        beside = endings[folders_here]
        start = next(n for n in range(len(folders_here), -1, -1) if endings[folders_here[n:]] == beside)
        extension = [scan.suffix[1:].lower()] if beside > 1 else []
        return ["_".join([*folders_here[max(start, 1) :], scan.stem, *extension])]

    def _is_contested(self, stem: str) -> bool:
        """Whether another patient's scan in this study has the same name but for the jaw."""
        name = folded(case_name(stem))
        if name not in self._contested:
            sources = [original_of(path) for other in self._stems_by_case[name] for path in self._namesakes[other]]
            self._contested[name] = len({patient_key(path.stem, path) or path for path in sources}) > 1
        return self._contested[name]
