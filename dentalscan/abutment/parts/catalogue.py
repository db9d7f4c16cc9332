"""Stock abutments, one CSV row for each part that exists."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache

from dentalscan.abutment.parts.rules import parse_retention
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.files.tables import Row, read_table
from dentalscan.resources import RESOURCES

SHIPPED_CATALOGUE = RESOURCES / "catalogues" / "abutments.csv"
FORMAT = 1

_REQUIRED = ("system", "series", "transgingival", "diameter", "height")
_OPTIONAL = ("name", "angle", "platform_diameter", "retention", "order_code", "source", "verified", "format")
ALIASES = {"cuff": "transgingival", "cuff height": "transgingival", "G/H": "transgingival", "GH": "transgingival"}
ALIASES |= {"post": "height", "post height": "height", "part": "name", "code": "order_code"}
ALIASES |= {"gingival height": "transgingival", "angulation": "angle", "retention type": "retention"}
ALIASES |= dict.fromkeys(["platform size", "platform Ø"], "platform_diameter")
# Leaving out one of these columns changes the advice, so a header that may mean one is never passed over.
_TELLTALES = {"angle": r"angl|angul|tilt|inclin|degree|°", "retention": r"reten|retain|cement|screw(?!.*code)"}
_TELLTALES |= {"platform_diameter": r"platform.*(diam|width)"}
TEMPLATE = "system,series,name,transgingival,diameter,height,angle,platform_diameter,retention"
_MOST_SWITCH = 1.0  # mm by which a shoulder may be narrower than its platform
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

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if (size := getattr(self, name)) is not None and not low <= size <= high:
                unit = "degrees" if name == "angle" else "mm"
                raise DentalScanError(f"{name} is {size:g}; it must be from {low} to {high} {unit}")
        if self.platform_diameter and self.diameter < self.platform_diameter - _MOST_SWITCH:
            raise DentalScanError(
                f"diameter is {self.diameter:g} on a platform_diameter of {self.platform_diameter:g}; "
                "no shoulder is so much narrower than its platform"
            )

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
            if not all(wanted):
                raise DentalScanError(f"the system and the series go together; {self.name} has {known}")
            raise DentalScanError(
                f"{self.name} has no parts for {' '.join(wanted)}; it has {known}. Leave the system out to measure "
                f"only, or give your own catalogue: a CSV file with one part a row under the header {TEMPLATE}"
            )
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
    parts = tuple(dict.fromkeys(read_part(row) for row in read_table(path, _REQUIRED, _OPTIONAL, ALIASES, _TELLTALES)))
    if not parts:
        raise DentalScanError(f"{path}: lists no parts")
    return parts


def read_part(row: Row) -> Part:
    """The part in a row of a table, whose sizes must be ones that an abutment can have."""
    if (row.integer("format") or FORMAT) > FORMAT:
        raise row.error(f"the catalogue has format {row.text('format')}; update DentalScan to read it")
    sizes = {column: row.number(column) for column in _RANGES}
    name = " ".join(row.text("name").split())
    if sizes["angle"] is None and re.search(r"[1-9]\d?\s*(°|deg)|\bangled", name.lower()):
        raise row.error(f"{name} seems to be angled, but has no angle")
    system, series = standard_names(row.text("system"), row.text("series"))
    verified = bool(row.flag("verified"))
    try:
        return Part(
            system,
            series,
            **{column: size for column, size in sizes.items() if size is not None},
            name=name,
            retention=_retention(row.text("retention")),
            order_code=row.text("order_code"),
            source=row.text("source"),
            verified=verified,
        )
    except DentalScanError as error:
        raise row.error(str(error)) from None


def _retention(text: str) -> str:
    if text.lower() in ("", "both", "either"):
        return "both"
    kinds = {parse_retention(word) for word in re.split(r"[/,+&]|\b(?:or|and)\b", text.lower())}
    return kinds.pop() if len(kinds) == 1 else "both"
