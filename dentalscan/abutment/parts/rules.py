"""The clinical limits by which parts are chosen. A clinic changes any of them in a TOML file."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.teeth.numbers import jaw_of, tooth_type

FORMAT = 1
Retention = Literal["cement", "screw"]
UNKNOWN_MATERIAL = "unknown"
_CROWN_THICKNESS = {
    UNKNOWN_MATERIAL: 2.0,
    "zirconia": 1.5,
    "lithium-disilicate": 2.0,
    "metal-ceramic": 2.0,
    "metal": 1.0,
}


_THICKNESSES = (0.3, 5.0)  # mm
_SHARE_OF_INCLINATION = {1: 1.0, 2: 1.0, 3: 0.5}  # by a tooth's place from the midline


def _rule(default: float | None, least: float, most: float) -> Any:
    """A rule, with the range outside which a value is in another unit or has lost its decimal mark."""
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class Rules:
    """Millimetres and degrees. docs/abutment.md says what each rule does."""

    margin_depth: float = _rule(0.75, 0, 4)
    margin_depth_warn: float = _rule(1.5, 0, 8)
    margin_depth_most_cement: float = _rule(2.0, 0, 6)
    margin_depth_most_screw: float = _rule(3.0, 0, 10)
    margin_exposed_most: float = _rule(0.5, 0, 4)
    post_least: float = _rule(4.0, 0, 10)
    space_least_cement: float = _rule(7.0, 0, 15)
    space_least_screw: float = _rule(5.0, 0, 15)
    neighbour_clearance: float = _rule(1.0, 0, 4)
    neighbour_clearance_least: float = _rule(0.3, 0, 3)
    implant_to_tooth: float = _rule(1.5, 0, 5)
    implant_to_implant: float = _rule(3.0, 0, 8)
    divergence_warn: float = _rule(20.0, 0, 90)
    emergence_allowance: float = _rule(0.5, 0, 3)
    shoulder_share_of_gap: float = _rule(0.6, 0.2, 1)
    emergence_angle_warn: float = _rule(30.0, 0, 90)
    emergence_angle_most: float = _rule(50.0, 0, 90)
    mucosa_pressure_most: float = _rule(1.0, 0, 3)
    wall_least: float = _rule(0.4, 0.2, 2)
    screw_channel: float = _rule(2.3, 1.5, 3.5)
    angulation_warn: float = _rule(15.0, 0, 60)
    angulation_most: float = _rule(25.0, 0, 60)
    inclination_upper_anterior: float | None = _rule(None, 0, 45)
    inclination_lower_anterior: float | None = _rule(None, 0, 45)
    crown_thickness: Mapping[str, float] = field(default_factory=_CROWN_THICKNESS.copy)

    def __post_init__(self) -> None:
        ranges = {rule.name: rule.metadata["range"] for rule in fields(self) if rule.metadata}
        for name, limits in ranges.items():
            if getattr(self, name) is not None or not name.startswith("inclination"):
                _check_number(name, getattr(self, name), limits)
        for material, thickness in self.crown_thickness.items():
            if (name := material.replace("-", "_")) in (*ranges, "format"):
                raise DentalScanError(f"{name} is a rule, not a crown material; move it above [crown_thickness]")
            _check_number(f"the thickness of {material}", thickness, _THICKNESSES)
        if self.margin_depth > max(self.margin_depth_most_cement, self.margin_depth_most_screw):
            raise DentalScanError(
                f"margin_depth is {self.margin_depth:g}, which margin_depth_most_cement and _screw both forbid"
            )

    def deepest_margin(self, retention: Retention) -> float:
        """The millimetres under the mucosa that no part of a margin may pass."""
        return self.margin_depth_most_cement if retention == "cement" else self.margin_depth_most_screw

    def inclination(self, tooth: int) -> float | None:
        """The degrees by which a front tooth leans towards the lip, if a clinic has set that."""
        incisor = self.inclination_upper_anterior if jaw_of(tooth) == "upper" else self.inclination_lower_anterior
        share = _SHARE_OF_INCLINATION.get(tooth_type(tooth))
        return None if incisor is None or share is None else incisor * share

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
    thickness = {_material_key(name): value for name, value in materials.items()}
    try:
        return Rules(**changes, crown_thickness=_CROWN_THICKNESS | thickness)
    except DentalScanError as error:
        raise DentalScanError(f"{path}: {error}") from None


def parse_retention(text: str) -> Retention:
    """A crown's retention, also from words such as Cemented or screw-retained."""
    match = re.fullmatch(r"(cement|screw)(ed|able)?([\s-]*(retained|only))?", text.strip().lower())
    if not match:
        raise DentalScanError(f"retention is {text!r}; use cement or screw")
    return "cement" if match[1] == "cement" else "screw"


def _material_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def _check_number(name: str, value: object, limits: tuple[float, float]) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not limits[0] <= value <= limits[1]:
        raise DentalScanError(f"{name} is {value!r}; it must be a number from {limits[0]:g} to {limits[1]:g}")
