"""What an output folder remembers in `.dentalscan`: whose each name is, and what was written under it."""

import json
import os
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import explaining, write_text
from dentalscan.files.digests import text_digest
from dentalscan.files.identity import folded, patient_key
from dentalscan.files.locking import Locked, holding
from dentalscan.files.paths import PathLike, system_path

FORMAT = 2
HIDDEN = ".dentalscan"
SET_ASIDE = "replaced"
_PATIENCE_SECONDS = 30.0


@dataclass
class Entry:
    """A stem and the scan that it belongs to.

    Attributes:
        asked: The stem that was wanted, which was another scan's if it differs from `stem`.
        source: The way from the output folder to the scan, which holds when both are moved together.
        location: A digest of the scan's absolute path, which holds when the output folder is moved alone.
        occurrence: 1 for the second listing of a scan with other options, and so on.
        patient: Equal for one patient's scans. See `patient_key`.
        case: The name in exports, which only one patient's scans share.
        written: For each file, the digests that it had when written: the latest and the one before.
        corrected: The digest of each file that holds a person's corrections.
        results: For each kind of result, its `files` with their digests and whatever its maker noted.
    """

    stem: str
    asked: str
    source: str = ""
    location: str = ""
    occurrence: int = 0
    surface: str | None = None
    patient: str | None = None
    case: str = ""
    written: dict[str, list[str]] = field(default_factory=dict)
    corrected: dict[str, str] = field(default_factory=dict)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def id(self) -> str:
        """The name of the entry's own file."""
        return text_digest(folded(self.stem))


class Ledger:
    """The entries of one output folder. Several processes may share it, and change it only while it is `locked`."""

    def __init__(self, out: PathLike) -> None:
        self.out = Path(os.path.realpath(out))
        self.home = self.out / HIDDEN
        self._entries: dict[str, Entry | None] = {}
        self._index: dict[tuple[str, str | None], dict[str, None]] = defaultdict(dict)

    def refresh(self) -> "Ledger":
        """Read the entries that are new since the last call."""
        with suppress(OSError):
            for name in sorted({name[:-5] for name in os.listdir(self.home) if _is_entry(name)} - self._entries.keys()):
                self.read(name)
        return self

    def read(self, entry_id: str) -> Entry | None:
        """An entry as it is on disk now. A damaged one is passed over, so its files are left alone."""
        entry = None
        with suppress(OSError, json.JSONDecodeError, UnicodeError, LookupError, TypeError):
            record = json.loads(system_path(self.home / f"{entry_id}.json").read_bytes())
            if record["format"] > FORMAT:
                raise DentalScanError(f"{self.out}: was written by a newer DentalScan; upgrade, or use another folder")
            entry = Entry(**(_from_format_1(record) if record["format"] == 1 else record))
        self._remember(entry_id, entry)
        return entry

    def named(self, stem: str) -> Entry | None:
        """The entry of a stem, as it is on disk now."""
        return self.read(text_digest(folded(stem)))

    def entries(self) -> list[Entry]:
        """All that have been read."""
        return [entry for entry in self._entries.values() if entry]

    def having(self, attribute: str, value: str) -> list[Entry]:
        """The entries with this `asked`, `source`, `location`, `patient` or `case`, in any letter case."""
        found = (self._entries[entry_id] for entry_id in self._index.get((attribute, folded(value)), ()))
        return [entry for entry in found if entry and folded(getattr(entry, attribute) or "") == folded(value)]

    def is_taken(self, stem: str) -> bool:
        """Whether a stem has an entry, even a damaged one."""
        return os.path.lexists(self.home / f"{text_digest(folded(stem))}.json")

    def save(self, entry: Entry) -> None:
        """Store a new or changed entry."""
        write_text(self.home / f"{entry.id}.json", json.dumps(asdict(entry)))
        self._remember(entry.id, entry)

    def release(self, entry: Entry) -> None:
        """Give a stem back if nothing was ever written under it."""
        with suppress(OSError, DentalScanError), self.locked():
            if (stored := self.read(entry.id)) and not stored.written:
                (self.home / f"{entry.id}.json").unlink()
                self._entries[entry.id] = None

    def way_to(self, source: Path) -> str:
        """An entry's `source` for a scan's real path. Windows has no relative path to another drive."""
        if source.drive != self.out.drive:
            return source.as_posix()
        return os.path.relpath(source, self.out).replace(os.sep, "/")

    def written(self) -> set[str]:
        """The absolute paths of the files that were written or set aside here."""
        names = [name for entry in self.entries() for name in entry.written]
        aside = (self.out / SET_ASIDE).rglob("*") if os.path.isdir(self.home) else ()
        return {str(self.out / name) for name in names} | set(map(str, aside))

    @contextmanager
    def locked(self, name: str = "folder", patience_seconds: float = _PATIENCE_SECONDS) -> Iterator[None]:
        """Keep others from the lock of this name. The folder's own is only ever held for a moment."""
        with ExitStack() as stack:
            try:
                with explaining(self.out):
                    stack.enter_context(holding(self.home / f"{name}.lock", patience_seconds))
            except Locked:
                raise DentalScanError(
                    f"{self.out}: another run is writing there; wait for it to end, or use another folder"
                ) from None
            yield

    @contextmanager
    def workplace(self) -> Iterator[Path]:
        """A hidden folder in which to make results. What a run that was killed left of its own is cleared away."""
        folder = self.home / f"work-{secrets.token_hex(4)}"
        try:
            with ExitStack() as stack:
                with explaining(self.out):
                    self._enter(stack, folder.with_suffix(".lock"))
                stack.callback(shutil.rmtree, system_path(folder), ignore_errors=True)
                with self.locked():
                    self._sweep()
                yield folder
        finally:
            with suppress(OSError):
                self.home.rmdir()

    def _enter(self, stack: ExitStack, lock: Path) -> None:
        for last_try in (False, True):  # A run that ends just now removes the hidden folder, if that is empty.
            try:
                self.home.mkdir(parents=True, exist_ok=True)
                stack.enter_context(holding(lock, _PATIENCE_SECONDS))
                return
            except FileNotFoundError:
                if last_try:
                    raise

    def _sweep(self) -> None:
        for name in {Path(name).stem for name in os.listdir(self.home) if name.startswith("work-")}:
            with suppress(Locked, OSError), holding(self.home / f"{name}.lock") as is_abandoned:
                if is_abandoned:
                    shutil.rmtree(system_path(self.home / name), ignore_errors=True)

    def _remember(self, entry_id: str, entry: Entry | None) -> None:
        self._entries[entry_id] = entry
        for attribute in ("asked", "source", "location", "patient", "case"):
            if value := getattr(entry, attribute, None):
                self._index[attribute, folded(value)][entry_id] = None


def original_of(path: Path) -> Path:
    """The scan that a result was made from, as its folder remembers. Any other file is its own original."""
    for folder in path.parents[:2]:
        if os.path.isdir(folder / HIDDEN):
            ledger, name = Ledger(folder), path.relative_to(folder).as_posix()
            is_export = folder != path.parent and path.parent.name == "vtk"
            for entry in ledger.refresh().entries() if is_export else [ledger.named(path.stem)]:
                if entry and entry.source and name in entry.written:
                    return Path(os.path.normpath(folder / entry.source))
    return path


def _is_entry(name: str) -> bool:
    return name.endswith(".json") and not name.startswith(".")


def _from_format_1(record: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held the scan's absolute path, or a name in angle brackets for a file of the whole study."""
    kept = {name: record[name] for name in ("stem", "occurrence", "written", "results")}
    source = Path(record["source"])
    if record["source"].startswith("<"):
        return kept | {"asked": record["source"]}
    return kept | {
        "asked": source.stem,
        "source": record["source_from_out"].replace("\\", "/"),
        "location": text_digest(record["source"]),
        "patient": patient_key(source.stem, source),
    }
