"""CSV files as spreadsheets save them: catalogues, case lists, training lists and summaries."""

import csv
import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_text
from dentalscan.files.paths import PathLike, system_path

MAX_BYTES = 20_000_000
_SEPARATORS = "\t,;|"  # The tab is first so that a table of one column keeps the commas in its cells.
_HEADER_WITHIN_LINES = 200
_MISSPELT_FROM = 0.85  # The likeness, from 0 to 1, at which an unknown header is taken for a slip of the pen.
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?"
_UNIT = "(?:mm|°|deg|degrees)"
_FLAGS = dict.fromkeys(["yes", "y", "true", "1", "x"], True) | dict.fromkeys(["no", "n", "false", "0"], False)
_END = "\uffff"  # Put on a last line of its own, it lands inside a cell only if a quote was left open.


@dataclass(frozen=True)
class Row:
    """The cells of the columns that were asked for. An empty cell gives None, or an error if it is `required`."""

    file: Path
    line: int
    cells: Mapping[str, str]
    required: Sequence[str] = ()

    def error(self, cause: str) -> DentalScanError:
        """An error that names the file and the line."""
        return DentalScanError(f"{self.file}, line {self.line}: {cause}")

    def text(self, column: str) -> str:
        """The cell without the space around it, or "" if it is empty."""
        value = self.cells.get(column, "")
        if not value and column in self.required:
            raise self.error(f"{column} is empty")
        return value

    def number(self, column: str) -> float | None:
        """A float. Nothing here is counted in thousands, so a comma is a decimal mark. "mm" may follow."""
        if not (value := self.text(column)):
            return None
        match = re.fullmatch(rf"({_NUMBER})\s*(?:mm|°)?", _plain_minus(value).lower())
        if not match:
            raise self.error(f"{column} is {value!r}, which is not a number")
        return float(match[1].replace(",", "."))

    def integer(self, column: str) -> int | None:
        """An int, also where a spreadsheet wrote it as 36.0."""
        value = self.number(column)
        if value is not None and not value.is_integer():
            raise self.error(f"{column} is {self.text(column)!r}, which is not a whole number")
        return None if value is None else int(value)

    def point(self, column: str) -> tuple[float, float, float] | None:
        """Three floats, as `parse_point` reads them."""
        try:
            return parse_point(value) if (value := self.text(column)) else None
        except DentalScanError as error:
            raise self.error(f"{column}: {error}") from None

    def choice(self, column: str, options: Iterable[str]) -> str | None:
        """One of `options`, written in any letter case."""
        known = {_key(option): option for option in options}
        if (value := self.text(column)) and _key(value) not in known:
            raise self.error(f"{column} is {value!r}; use one of {', '.join(known.values())}")
        return known[_key(value)] if value else None

    def flag(self, column: str) -> bool | None:
        """True or False, from yes, no, true, false, 1, 0 and the like."""
        return _FLAGS.get(self.choice(column, _FLAGS) or "")

    def path(self, column: str) -> Any:
        """A Path, taken from the table's own folder unless it is absolute. Either kind of slash will do."""
        value = self.text(column).strip('"')  # Windows copies a path with quotes around it.
        return self.file.parent / os.path.expanduser(value.replace("\\", "/")) if value else None


def parse_point(text: str) -> tuple[float, float, float]:
    """Three numbers. Commas are decimal marks where semicolons or spaces already separate the three."""
    inner = _plain_minus(text).lower().strip("()[] ")
    for separator in (r"\s*;\s*", r"\s*,\s*", r",?\s+"):
        parts = re.split(separator, inner)
        if len(parts) == 3 and all(re.fullmatch(_NUMBER, part) for part in parts):
            x, y, z = (float(part.replace(",", ".")) for part in parts)
            return x, y, z
    raise DentalScanError(f"{text!r} is not three numbers X,Y,Z")


def read_table(
    path: PathLike,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    telltales: Mapping[str, str] | None = None,
) -> list[Row]:
    """The rows under the first line that names all the `required` columns. `aliases` maps other names to columns.

    The separator, the columns' order and letter case, titles above the header, empty rows and further columns
    make no difference. `telltales` has a pattern for each column that must not be lost: if the column is absent, an
    unknown header that matches is refused.
    """
    names = {_key(name): name for name in (*required, *optional)}
    names |= {_key(alias): name for alias, name in (aliases or {}).items()}
    try:
        (line, header), *body = _records(_read_lines(path), names, required)
    except csv.Error:
        raise DentalScanError(f"{path}: has a cell too long to read; look for an unclosed quotation mark") from None
    if not header:
        raise DentalScanError(f"{path}: has no header row")
    exact = {_key(cell) for cell in header}  # A column under its own name wins over one under an alias.
    names = {key: name for key, name in names.items() if key == _key(name) or _key(name) not in exact}
    columns = [names.get(_key(cell)) for cell in header]
    _check_header(Row(Path(path), line, {}), header, columns, names, required, telltales or {})
    rows = []
    for line, cells in body:
        row = Row(Path(path), line, {c: cell for c, cell in zip(columns, cells, strict=False) if c}, required)
        if cells and cells[-1].endswith(_END):
            raise row.error("a quotation mark is never closed")
        if len(cells) > len(header):
            raise row.error("has more cells than the header; put quotes around a cell that holds the separator")
        if any(row.cells.values()) and cells != header:
            rows.append(row)
    return rows


def write_table(path: PathLike, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write atomically, with the mark by which spreadsheets know UTF-8. Absent and None values are left empty."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)
    write_text(path, "\ufeff" + buffer.getvalue())


def as_text(value: Any) -> Any:
    """A cell that no spreadsheet takes for a formula. Numbers stay numbers, and `read_table` undoes the guard.

    What follows a semicolon, tab or line end is guarded too: some spreadsheets start a new cell there.
    """
    if value is None or isinstance(value, int | float):
        return value
    return re.sub(r"(^|[;\t\r\n])(?=[\s'\"]*[-=+@])", r"\1'", str(value))


def _unguard(cell: str) -> str:
    return re.sub(r"(^|[;\t\r\n])'(?=[\s'\"]*[-=+@])", r"\1", cell).strip()


def _plain_minus(text: str) -> str:
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")


def _key(name: str) -> str:
    """What is left of a name without letter case, spacing, punctuation and a closing unit such as "(mm)"."""
    bare = re.sub(rf"[\s_]*[(\[]{_UNIT}[)\]]\s*$|[\s_]{_UNIT}\s*$", "", name.casefold())
    return re.sub(r"[\s_.:#*\ufeff-]+", "", bare)


def _read_lines(path: PathLike) -> list[str]:
    try:
        if system_path(path).stat().st_size > MAX_BYTES:
            raise DentalScanError(f"{path}: is larger than {MAX_BYTES // 10**6} MB, the limit for a table")
        with system_path(path).open(encoding="utf-8-sig") as file:
            lines = file.readlines()
    except UnicodeDecodeError:
        raise DentalScanError(f'{path}: is not UTF-8 text; save it from the spreadsheet as "CSV UTF-8"') from None
    except OSError as error:
        raise DentalScanError(f"{path}: cannot be read ({error.strerror})") from error
    if any("\0" in line for line in lines):
        raise DentalScanError(f'{path}: is damaged or is not text; save it from the spreadsheet as "CSV UTF-8"')
    return lines


def _records(lines: list[str], names: Mapping[str, str], required: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The header and the rows under it. The header is the line that names the most columns, with any separator."""

    def columns_named(start: int, separator: str) -> tuple[bool, int]:
        _, cells = next(_split(lines[:_HEADER_WITHIN_LINES], start, separator))
        columns = {names[key] for key in map(_key, cells) if key in names}
        return columns >= set(required), len(columns)

    starts = [start for start, line in enumerate(lines[:_HEADER_WITHIN_LINES]) if line.strip()] or [0]
    return _split(lines, *max(product(starts, _SEPARATORS), key=lambda reading: columns_named(*reading)))


def _split(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and cells, from the index `start` on, without the empty cells at its end."""
    reader = csv.reader([*lines[start:], _END], delimiter=separator, skipinitialspace=True)
    line = start + 1
    for raw in reader:
        cells = [_unguard(cell) for cell in raw] if raw != [_END] else []
        while cells and not cells[-1]:
            cells.pop()
        yield line, cells
        line = start + reader.line_num + 1


def _check_header(
    place: Row,
    header: list[str],
    columns: list[str | None],
    names: Mapping[str, str],
    required: Sequence[str],
    telltales: Mapping[str, str],
) -> None:
    absent = {key: name for key, name in names.items() if name not in columns}
    for cell, column in zip(header, columns, strict=True):
        if column and columns.count(column) > 1:
            raise place.error(f"the column {column} appears twice")
        meant = [absent[key] for key in difflib.get_close_matches(_key(cell), absent, 1, _MISSPELT_FROM)]
        meant += [name for name, words in telltales.items() if name not in columns and re.search(words, cell.lower())]
        if meant and not column:
            raise place.error(f"the column {cell!r} is not known; did you mean {meant[0]}?")
    if lacking := [name for name in required if name not in columns]:
        raise place.error(f"the header has no column named {' or '.join(lacking)}")
