"""What the clinician asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dentalscan.abutment.parts.catalogue import Catalogue, Part, load_catalogue, standard_names
from dentalscan.abutment.parts.rules import Retention, Rules, load_rules, parse_retention
from dentalscan.abutment.restoration.custom.interface import Interface
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.teeth.numbers import is_primary, jaw_of, successor


@dataclass(frozen=True)
class Prescription:
    """The implants' `teeth`, or none to have them found, and what is to go on them.

    `stock` holds the parts of the `system` and `series`, and is empty without them. With no `retention`, the safer one
    is chosen for each implant. A custom abutment is built on the `interface`, and has no connection without one.
    """

    teeth: tuple[int, ...] = ()
    system: str | None = None
    series: str | None = None
    stock: tuple[Part, ...] = ()
    retention: Retention | None = None
    crown_material: str = "unknown"
    rules: Rules = field(default_factory=Rules)
    interface: Interface | None = None

    @property
    def crown_thickness(self) -> float:
        """The millimetres of crown that must fit above the post."""
        return self.rules.crown_thickness[self.crown_material]

    @property
    def platform_diameter(self) -> float | None:
        """The widest platform that the series' parts are made for, if the catalogue says."""
        return max((part.platform_diameter for part in self.stock if part.platform_diameter), default=None)


def prescribe(
    teeth: Sequence[int] = (),
    system: str | None = None,
    series: str | None = None,
    retention: str | None = None,
    crown_material: str | None = None,
    catalogue: PathLike | Catalogue | None = None,
    rules: PathLike | Rules | None = None,
) -> Prescription:
    """Check a prescription as it was typed, and read its catalogue and rules."""
    if len({jaw_of(tooth) for tooth in teeth}) > 1:
        raise DentalScanError("the teeth are in both jaws; design each jaw from its own scan")
    for tooth in filter(is_primary, teeth):
        raise DentalScanError(f"{tooth} is a primary tooth; name the site by its successor, {successor(tooth)}")
    if len(set(teeth)) < len(teeth):
        raise DentalScanError(f"tooth {max(teeth, key=teeth.count)} is named twice")
    catalogue = catalogue if isinstance(catalogue, Catalogue) else load_catalogue(catalogue)
    rules = rules if isinstance(rules, Rules) else load_rules(rules)
    stock: tuple[Part, ...] = ()
    if system or series:
        system, series = standard_names(system or "", series or "")
        stock = catalogue.select(system, series)
    material, kind = rules.material(crown_material), parse_retention(retention) if retention else None
    return Prescription(tuple(map(int, teeth)), system or None, series or None, stock, kind, material, rules)
