"""The clinical limits by which parts are chosen. A clinic changes any of them in a TOML file."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike

FORMAT = 1
RETENTIONS = ("cement", "screw")
UNKNOWN_MATERIAL = "unknown"
_CROWN_THICKNESS = {
    UNKNOWN_MATERIAL: 2.0,
    "zirconia": 1.5,
    "lithium-disilicate": 2.0,
    "metal-ceramic": 2.0,
    "metal": 1.0,
}


@dataclass(frozen=True)
class Rules:
    """Millimetres and degrees. docs/abutment.md says what each rule does."""

    margin_depth: float = 0.75
    margin_depth_warn: float = 1.5
    margin_depth_most_cement: float = 2.0
    margin_depth_most_screw: float = 3.0
    margin_exposed_most: float = 0.5
    post_least: float = 4.0
    space_least_cement: float = 7.0
    space_least_screw: float = 5.0
    neighbour_clearance: float = 1.0
    neighbour_clearance_least: float = 0.3
    implant_to_tooth: float = 1.5
    emergence_allowance: float = 0.5
    shoulder_share_of_gap: float = 0.6
    emergence_angle_warn: float = 30.0
    angulation_warn: float = 15.0
    angulation_most: float = 25.0
    inclination_upper_anterior: float = 20.0
    inclination_lower_anterior: float = 10.0
    crown_thickness: Mapping[str, float] = field(default_factory=_CROWN_THICKNESS.copy)

    def material(self, name: str | None) -> str:
        """The key of `crown_thickness` that a typed name means."""
        key = _material_key(name or UNKNOWN_MATERIAL)
        if key not in self.crown_thickness:
            raise DentalScanError(f"the crown material {name!r} is not one of {', '.join(self.crown_thickness)}")
        return key


def load_rules(path: PathLike | None = None) -> Rules:
    """The default rules, with those that a TOML file names replaced."""
    if path is None:
        return Rules()
    try:
        changes = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DentalScanError(f"{path}: cannot be read ({error.strerror})") from error
    except ValueError as error:
        raise DentalScanError(f"{path}: is not a UTF-8 TOML file of rules ({error})") from None
    if changes.pop("format", FORMAT) != FORMAT:
        raise DentalScanError(f"{path}: is in a newer format; update DentalScan to read it")
    if unknown := sorted(set(changes) - {rule.name for rule in fields(Rules)}):
        raise DentalScanError(f"{path}: there is no rule named {unknown[0]!r}")
    materials = changes.pop("crown_thickness", {})
    if not isinstance(materials, dict):
        raise DentalScanError(f"{path}: crown_thickness must be a table of materials and millimetres")
    numbers: dict[str, Any] = {name: _number(path, name, value) for name, value in changes.items()}
    thickness = {_material_key(name): _number(path, name, value) for name, value in materials.items()}
    return replace(Rules(), **numbers, crown_thickness=_CROWN_THICKNESS | thickness)


def _material_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def _number(path: PathLike, name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise DentalScanError(f"{path}: {name} is {value!r}; it must be a number, zero or more")
    return float(value)
