"""What a study remembers in `<out>/.dentalscan`: whose each stem is, and what was written from which input.

Results are made in a hidden folder and then moved into place. A file is only ever replaced by its own stem, and one
that was changed after it was written is set aside first.
"""

import hashlib
import json
import os
import shutil
import time
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_json
from dentalscan.files.paths import system_path

FORMAT = 1
HIDDEN = ".dentalscan"
SET_ASIDE = "replaced"


def digest(path: Path) -> str | None:
    """A file's SHA-256, or None if it is no readable file."""
    with suppress(OSError, ValueError):
        if system_path(path).is_file():
            with system_path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def folded(stem: str) -> str:
    """Equal for stems that Windows or macOS would take for one name."""
    return unicodedata.normalize("NFC", stem).casefold()


@dataclass
class Entry:
    """A stem and the scan that it belongs to. A scan listed again with other options is the next `occurrence`.

    `written` maps each file, from the output folder, to the digests it had when written: the latest and the one before.
    `results` maps a job's variant to its `key`, its `files` with their digests, and what the job reported.
    """

    stem: str
    source: str
    source_from_out: str = ""
    occurrence: int = 0
    written: dict[str, list[str]] = field(default_factory=dict)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def id(self) -> str:
        """A short name that is safe on any disk."""
        return hashlib.sha256(os.fsencode(folded(self.stem))).hexdigest()[:20]


class Ledger:
    """The memory of one output folder."""

    def __init__(self, out: Path) -> None:
        self.out = Path(os.path.realpath(out))
        self.home = self.out / HIDDEN

    def entries(self) -> Iterator[Entry]:
        """Every entry that can be read. A damaged one is passed over, so its files are left alone."""
        for path in sorted(self.home.glob("[!.]*.json")):
            try:
                record = json.loads(path.read_bytes())
                entry = Entry(**record) if record["format"] == FORMAT else None
            except (OSError, ValueError, LookupError, TypeError):
                continue
            if entry is None:
                raise DentalScanError(f"{self.out}: was written by a newer DentalScan; upgrade, or use another folder")
            yield entry

    def written(self) -> set[str]:
        """The absolute paths of the files that studies wrote or set aside here."""
        names = [name for entry in self.entries() for name in entry.written]
        aside = (self.out / SET_ASIDE).rglob("*") if names else ()
        return {str(self.out / name) for name in names} | set(map(str, aside))

    def claim(self, entry: Entry) -> bool:
        """Take a stem, unless it is taken. This is safe against another run in the same folder."""
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            with self._path(entry).open("x") as file:
                json.dump(asdict(entry), file)
        except OSError as error:
            if self._path(entry).is_file():
                return False
            raise DentalScanError(f"{self.out}: cannot be written ({error.strerror})") from error
        return True

    def release(self, entry: Entry) -> None:
        """Clear a stem's unfinished work away, and give the stem back if nothing was ever written under it."""
        for folder in self.home.glob(f"{entry.id}-*"):
            shutil.rmtree(system_path(folder), ignore_errors=True)
        if not entry.written:
            with suppress(OSError):
                self._path(entry).unlink()
                self.home.rmdir()

    def workplace(self, entry: Entry) -> Path:
        """How the names of the folders start in which a stem's results are made."""
        return self.home / f"{entry.id}-"

    def current(self, entry: Entry, variant: str, key: str) -> dict[str, Any] | None:
        """The stored result, if it was made from the same inputs and its files are as they were written."""
        result = entry.results.get(variant)
        intact = result and result["key"] == key and all(digest(self.out / n) == d for n, d in result["files"].items())
        return result if intact else None

    def publish(
        self, entry: Entry, variant: str, made: Path, result: dict[str, Any], protected: Mapping[str, str]
    ) -> list[str]:
        """Move a folder's files into place, add them to `result` and store it. Returns a note for each file set aside.

        `protected` says what each absolute path is that must stay as it is. The files of an earlier result that this
        one lacks are removed, unless its `main` file came out the same.
        """
        paths = sorted(path for path in made.rglob("*") if system_path(path).is_file())
        files = {path.relative_to(made).as_posix(): str(digest(path)) for path in paths}
        present = {name: digest(self.out / name) for name in files}
        changing = [name for name in files if present[name] != files[name]]
        for name in changing:
            target = self.out / name
            foreign = os.path.lexists(system_path(target)) and name not in entry.written
            if what := protected.get(os.path.realpath(target), "a file that is not its own" if foreign else None):
                raise DentalScanError(f"its result would overwrite {target}, {what}; use another output folder")
        edited = [name for name in changing if present[name] not in (None, *entry.written.get(name, ()))]
        notes = [self._set_aside(name) for name in edited]

        earlier = entry.results.pop(variant, {})
        in_use = {*files, *(name for other in entry.results.values() for name in other["files"])}
        leftover = [name for name in (*earlier.get("files", ()), *earlier.get("leftover", ())) if name not in in_use]
        if result["main"] in changing or result["main"] not in files:
            self._remove_unedited(entry, [name for name in leftover if str(self.out / name) not in protected])
            leftover = []

        # The entry goes first: should the run stop among the moves, the next one knows the files for its own.
        for name in changing:
            entry.written[name] = [files[name], *entry.written.get(name, [])[:1]]
        result |= {"files": files, "leftover": leftover}
        entry.results[variant] = result
        write_json(self._path(entry), asdict(entry))
        for name in changing:
            _move(made / name, self.out / name)
        return notes

    def _remove_unedited(self, entry: Entry, names: list[str]) -> None:
        for name in names:
            if digest(self.out / name) in entry.written.get(name, ()):
                with suppress(OSError):
                    system_path(self.out / name).unlink()

    def _set_aside(self, name: str) -> str:
        place = self.out / SET_ASIDE / time.strftime("%Y-%m-%d-%H%M%S") / name
        while place.exists():
            place = place.with_stem(f"{place.stem}-again")
        _move(self.out / name, place)
        return f"{name} was changed after it was written, so that version is kept as {place}"

    def _path(self, entry: Entry) -> Path:
        return self.home / f"{entry.id}.json"


def _move(source: Path, target: Path) -> None:
    try:
        system_path(target.parent).mkdir(parents=True, exist_ok=True)
        system_path(source).replace(system_path(target))
    except OSError as error:
        raise DentalScanError(f"{target}: cannot be written ({error.strerror}); is it open elsewhere?") from error
