"""A stem for each case's files, such that no two scans share one and nobody else's file is in the way."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

from dentalscan.study.cases import Case
from dentalscan.study.ledger import Entry, Ledger, folded

_LONGEST = 200  # Bytes. File names stop at 255, and exports add to the stem.


def name_cases(cases: Sequence[Case], ledger: Ledger) -> list[Entry]:
    """Each case's entry. A scan keeps the stem that it had in earlier runs, also if it moved along with them."""
    known = _known(ledger)
    sources = [os.path.realpath(case.scan) for case in cases]
    namesakes: dict[str, dict[str, Path]] = defaultdict(dict)
    for case, source in zip(cases, sources, strict=True):
        namesakes[folded(case.scan.stem)][source] = case.scan
    seen: Counter[tuple[str, str]] = Counter()
    entries = []
    for case, source in zip(cases, sources, strict=True):
        identity = source, seen[source, case.job.variant]
        seen[source, case.job.variant] += 1
        if identity not in known:
            others = [path for other, path in namesakes[folded(case.scan.stem)].items() if other != source]
            known[identity] = _claim(ledger, _stems(case.scan, others, identity[1]), case.job.main_files, *identity)
        entries.append(known[identity])
    return entries


def name_overview(stem: str, suffix: str, ledger: Ledger, inputs: Collection[str]) -> Entry:
    """The entry of a file that belongs to the whole study. It gets a number if its name is an input or is taken."""
    source = f"<{stem}>"
    earlier = sorted((entry for entry in ledger.entries() if entry.source == source), key=lambda entry: entry.stem)
    usable = (entry for entry in earlier if str(ledger.out / f"{entry.stem}{suffix}") not in inputs)
    return next(usable, None) or _claim(ledger, chain([stem], _numbered(stem)), lambda name: [name + suffix], source, 0)


def _known(ledger: Ledger) -> dict[tuple[str, int], Entry]:
    entries = list(ledger.entries())
    known = {(entry.source, entry.occurrence): entry for entry in entries}
    for entry in entries:
        moved = os.path.realpath(ledger.out / entry.source_from_out)
        if entry.source_from_out and not os.path.exists(entry.source) and os.path.isfile(moved):
            known.setdefault((moved, entry.occurrence), entry)
    return known


def _claim(
    ledger: Ledger, stems: Iterable[str], files: Callable[[str], list[str]], source: str, occurrence: int
) -> Entry:
    same_drive = os.path.isabs(source) and Path(source).drive == ledger.out.drive
    from_out = os.path.relpath(source, ledger.out) if same_drive else ""
    candidates = (Entry(stem, source, from_out, occurrence) for stem in stems)
    return next(
        entry
        for entry in candidates
        if not any(os.path.lexists(ledger.out / name) for name in files(entry.stem)) and ledger.claim(entry)
    )


def _stems(scan: Path, namesakes: list[Path], occurrence: int) -> Iterator[str]:
    """The scan's own stem, or what tells it from its namesakes: the folders above it, or else its extension."""
    path = Path(os.path.abspath(scan))
    others = [Path(os.path.abspath(other)) for other in namesakes]
    folders = path.parts[1:-1]
    elsewhere = [other.parts[1:-1] for other in others if other.parent != path.parent]
    unique = (n for n in range(1, len(folders)) if all(other[-n:] != folders[-n:] for other in elsewhere))
    depth = next(unique, len(folders)) if elsewhere else 0
    extension = [path.suffix[1:].lower()] * (len(elsewhere) < len(others))
    stem = _shortened("_".join([*folders[len(folders) - depth :], path.stem, *extension]))
    if not occurrence:
        yield stem
        if not others and folders:
            yield _shortened(f"{folders[-1]}_{stem}")
    yield from _numbered(stem)


def _numbered(stem: str) -> Iterator[str]:
    return (f"{stem}_{number}" for number in count(2))


def _shortened(stem: str) -> str:
    return stem.encode(errors="replace")[-_LONGEST:].decode(errors="ignore").lstrip(".") or "scan"
