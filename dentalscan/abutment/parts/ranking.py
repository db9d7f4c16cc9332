"""Whole stock parts, ordered by how well they suit a site."""

from dataclasses import dataclass

from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.checks import Check, Demands, check_part

Sizes = tuple[float | None, float | None, float | None]

# What a millimetre off each target costs (transgingival, diameter, height), and a warning, a degree,
# and a millimetre taken from the crown.
_WEIGHTS = (2.0, 0.8, 0.3)
_WARNING, _DEGREE, _OVERSHOOT = 0.3, 0.06, 3.0


@dataclass(frozen=True)
class RankedPart:
    """A part and every rule's verdict on it."""

    part: Part
    checks: tuple[Check, ...]

    def with_status(self, status: str) -> tuple[Check, ...]:
        """The checks that ended in "pass", "warn", "fail" or "not checked"."""
        return tuple(check for check in self.checks if check.status == status)


def rank_parts(parts: tuple[Part, ...], demands: Demands, targets: Sizes) -> list[RankedPart]:
    """All the parts: those that fail no check first, then the nearest to the target sizes with the fewest warnings."""

    def order(ranked: RankedPart) -> tuple[int, float]:
        cost = _distance(ranked.part, targets) + _DEGREE * demands.remaining_angle(ranked.part)
        if (space := demands.measurements.restorative_space) is not None:
            cost += _OVERSHOOT * max(
                ranked.part.transgingival + ranked.part.height + demands.crown_thickness - space, 0
            )
        return len(ranked.with_status("fail")), cost + _WARNING * len(ranked.with_status("warn"))

    return sorted((RankedPart(part, check_part(part, demands)) for part in parts), key=order)


def nearest_part(parts: tuple[Part, ...], sizes: Sizes) -> Part:
    """The one part that is nearest all three sizes together, straight if the series has straight parts."""
    return min(parts, key=lambda part: (part.angle > 0, _distance(part, sizes, (1, 1, 1))))


def _distance(part: Part, targets: Sizes, weights: tuple[float, ...] = _WEIGHTS) -> float:
    sizes = zip((part.transgingival, part.diameter, part.height), targets, weights, strict=True)
    # Halfway between two sizes, the smaller is the safer.
    return sum(weight * abs(size - target + 0.05) for size, target, weight in sizes if target is not None)
