"""Stock abutments, one CSV row for each part that exists."""

import unicodedata
from dataclasses import dataclass
from functools import cache

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.resources import RESOURCES
from dentalscan.tables import Row, read_table

SHIPPED_CATALOGUE = RESOURCES / "catalogues" / "abutments.csv"
FORMAT = 1

_REQUIRED = ("system", "series", "transgingival", "diameter", "height")
_OPTIONAL = ("name", "angle", "platform_diameter", "retention", "order_code", "source", "verified", "format")
ALIASES = {"cuff": "transgingival", "cuff height": "transgingival", "G/H": "transgingival", "GH": "transgingival"}
ALIASES |= {"post": "height", "post height": "height", "part": "name", "code": "order_code"}
ALIASES |= dict.fromkeys(["angulation", "angle (°)", "angle (deg)", "angle (degrees)", "angle deg"], "angle")
# A size outside these is in another unit or has lost its decimal mark.
_RANGES = {
    "transgingival": (0, 10),
    "diameter": (2, 10),
    "height": (1, 15),
    "angle": (0, 45),
    "platform_diameter": (2, 8),
}
_SERIES_NAMES = {"OSSTEM": {"MINI": "M", "REGULAR": "R"}, "GENERIC": {"NARROW": "N", "REGULAR": "R", "WIDE": "W"}}


@dataclass(frozen=True)
class Part:
    """A stock abutment, in millimetres and degrees.

    `transgingival` runs from the platform to the shoulder, `diameter` is the shoulder's, and `height` runs from the
    shoulder to the top. `retention` is "cement", "screw" or "both".
    """

    system: str
    series: str
    transgingival: float
    diameter: float
    height: float
    name: str = ""
    angle: float = 0.0
    platform_diameter: float | None = None
    retention: str = "both"
    order_code: str = ""
    source: str = ""
    verified: bool = False

    @property
    def label(self) -> str:
        """The part as a list shows it."""
        words = [self.system, self.series, self.name, f"{self.angle:g}°" if self.angle else "", self.order_code]
        return f"{' '.join(filter(None, words))}: {self.sizes}"

    @property
    def sizes(self) -> str:
        """The three sizes, and whether they are unverified."""
        sizes = f"G/H {self.transgingival:g}, Ø {self.diameter:g}, post {self.height:g} mm"
        return sizes if self.verified else f"{sizes} (unverified)"


@dataclass(frozen=True)
class Catalogue:
    """Parts of any number of systems. A series is one connection: its parts fit the same implants."""

    parts: tuple[Part, ...]
    name: str = "the catalogue"

    @property
    def series(self) -> dict[str, tuple[str, ...]]:
        """Each system's series, in the catalogue's order."""
        found: dict[str, tuple[str, ...]] = {}
        for system, series in dict.fromkeys((part.system, part.series) for part in self.parts):
            found[system] = (*found.get(system, ()), series)
        return found

    def select(self, system: str, series: str) -> tuple[Part, ...]:
        """The parts of one connection."""
        wanted = standard_names(system, series)
        parts = tuple(part for part in self.parts if standard_names(part.system, part.series) == wanted)
        if not parts:
            known = "; ".join(f"{name} {', '.join(all_series)}" for name, all_series in self.series.items())
            raise DentalScanError(f"{self.name} has no parts for {' '.join(wanted)}; it has {known}")
        return parts


def standard_names(system: str, series: str) -> tuple[str, str]:
    """A system and series in capitals, with a series such as Osstem's "Regular" as its letter."""
    system, series = (
        " ".join(unicodedata.normalize("NFKC", name).upper().split()).rstrip(".") for name in (system, series)
    )
    return system, _SERIES_NAMES.get(system, {}).get(series, series)


def load_catalogue(path: PathLike | None = None) -> Catalogue:
    """A clinic's own CSV, or the shipped parts."""
    return _shipped() if path is None else Catalogue(_read_parts(path), str(path))


@cache
def _shipped() -> Catalogue:
    return Catalogue(_read_parts(SHIPPED_CATALOGUE), "the shipped catalogue")


def _read_parts(path: PathLike) -> tuple[Part, ...]:
    parts = tuple(dict.fromkeys(read_part(row) for row in read_table(path, _REQUIRED, _OPTIONAL, ALIASES)))
    if not parts:
        raise DentalScanError(f"{path}: lists no parts")
    return parts


def read_part(row: Row) -> Part:
    """The part in a row of a table, whose sizes must be ones that an abutment can have."""
    if (row.integer("format") or FORMAT) > FORMAT:
        raise row.error(f"the catalogue has format {row.text('format')}; update DentalScan to read it")
    sizes = {column: row.number(column) for column in _RANGES}
    for column, (low, high) in _RANGES.items():
        if sizes[column] is not None and not low <= sizes[column] <= high:
            unit = "degrees" if column == "angle" else "mm"
            raise row.error(f"{column} is {row.text(column)}; it must be from {low} to {high} {unit}")
    return Part(
        *standard_names(row.text("system"), row.text("series")),
        **{column: size for column, size in sizes.items() if size is not None},
        name=" ".join(row.text("name").split()),
        retention=row.choice("retention", ("cement", "screw", "both")) or "both",
        order_code=row.text("order_code"),
        source=row.text("source"),
        verified=bool(row.flag("verified")),
    )
