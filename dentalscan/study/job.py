"""What a study does to each scan."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.files.tables import Row, parse_point
from dentalscan.mesh.units import MILLIMETRES
from dentalscan.teeth.notation import parse_tooth
from dentalscan.teeth.numbers import JAWS, Jaw

if TYPE_CHECKING:
    from PIL.Image import Image

Point = tuple[float, float, float]
Reader = Callable[[Row, str], Any]


@dataclass(frozen=True)
class CaseResult:
    """A case's row of the summary, a line that says what was found, a way to draw it at a given size, and its rows
    in the table of teeth."""

    summary: dict[str, Any]
    headline: str
    warnings: tuple[str, ...]
    draw: Callable[[int], "Image"]
    teeth: Sequence[dict[str, Any]] = ()


def parse_pin(text: str) -> tuple[int, Point]:
    """A tooth's FDI number and a point on it, from "36:X,Y,Z"."""
    match = re.fullmatch(r"\s*([\w.]+)\s*[:=@](.+)", text)
    if not match:
        raise DentalScanError(f"{text!r} is not a tooth and a point, such as 36:21.5,-8,3")
    return parse_tooth(match[1]), parse_point(match[2])


def parsed_by(parse: Callable[[str], Any]) -> Reader:
    """A reader of a column of a case list, whose errors name the line."""

    def read(row: Row, column: str) -> Any:
        try:
            return parse(row.text(column))
        except DentalScanError as error:
            raise row.error(f"{column}: {error}") from None

    return read


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """Options that are the same for every case, unless a case list's column of the same name says otherwise."""

    jaw: Jaw | None = None
    units: str | None = None
    pin: tuple[int, Point] | None = None
    weights: PathLike | None = None
    device: str = "auto"

    # How each column of a case list is read, and other names for them.
    READERS: ClassVar[Mapping[str, Reader]] = {
        "jaw": lambda row, column: row.choice(column, JAWS),
        "units": lambda row, column: row.choice(column, MILLIMETRES),
        "pin": parsed_by(parse_pin),
    }
    ALIASES: ClassVar[Mapping[str, str]] = {"arch": "jaw", "unit": "units"}
    FILE_OPTIONS: ClassVar[tuple[str, ...]] = ("weights",)
    # How the names of the summary and the contact sheet start.
    OVERVIEW_PREFIX: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for name, allowed in (("jaw", JAWS), ("units", MILLIMETRES)):
            if getattr(self, name) not in (None, *allowed):
                raise DentalScanError(f"{name} must be one of {', '.join(allowed)}, not {getattr(self, name)!r}")

    @abstractmethod
    def run(self, scan: Path, folder: Path, stem: str) -> CaseResult:
        """Write one case's files into an empty folder."""

    @property
    def variant(self) -> str:
        """What tells apart the results that one scan can have side by side under one stem."""
        return type(self).__name__

    def for_row(self, row: Row) -> Self:
        """This job, with the options that a row of a case list fills in."""
        return replace(self, **{name: read(row, name) for name, read in self.READERS.items() if row.text(name)})

    def file_options(self) -> dict[str, Path]:
        """The options that name files, as they were given."""
        return {name: Path(path) for name in self.FILE_OPTIONS if (path := getattr(self, name)) is not None}

    def files(self) -> dict[str, Path]:
        """The absolute path of every file that the job reads, besides the scan."""
        return {name: path.absolute() for name, path in self.file_options().items()}

    def with_absolute_paths(self) -> Self:
        """This job, fit to run in another working folder."""
        absolute: dict[str, Any] = {name: path.absolute() for name, path in self.file_options().items()}
        return replace(self, **absolute)

    def options(self) -> dict[str, Any]:
        """Every option by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
