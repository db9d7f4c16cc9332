"""Whole stock parts, ordered by how well they suit a site."""

from collections.abc import Sequence
from dataclasses import dataclass

from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.demands import Check, Demands
from dentalscan.abutment.parts.fit_checks import check_fit
from dentalscan.abutment.parts.retention_checks import access_verdict, check_retention
from dentalscan.abutment.parts.rules import Retention

Sizes = tuple[float | None, float | None, float | None]

_WEIGHTS = (2.0, 0.8, 0.3)  # the cost of a mm off the transgingival height, the diameter and the post height
_WARNING = 0.3  # the cost of a warning
_DEGREE = 0.06  # the cost of a degree between the post and the crown's axis
_SMALLER_IS_SAFER = 0.05  # mm, which decides a target halfway between two sizes


@dataclass(frozen=True)
class RankedPart:
    """A part and every rule's verdict on it."""

    part: Part
    checks: tuple[Check, ...]

    def with_status(self, status: str) -> tuple[Check, ...]:
        """The checks that ended in "pass", "warn", "fail" or "not checked"."""
        return tuple(check for check in self.checks if check.status == status)


@dataclass(frozen=True)
class Ranking:
    """For one retention, the `parts` that fail no check and those `rejected`, each with the best first."""

    parts: tuple[RankedPart, ...] = ()
    rejected: tuple[RankedPart, ...] = ()


def rank_parts(stock: Sequence[Part], demands: Demands, targets: Sizes) -> dict[Retention, Ranking]:
    """Rank all the parts for both retentions, by their distance from the target sizes and by their warnings."""
    fits = {part: check_fit(part, demands) for part in stock}

    def order(ranked: RankedPart) -> tuple[int, float, str]:
        part = ranked.part
        cost = _distance(part, targets) + _DEGREE * demands.remaining_angle(part)
        return len(ranked.with_status("fail")), round(cost + _WARNING * len(ranked.with_status("warn")), 6), repr(part)

    def ranking(retention: Retention) -> Ranking:
        checked = (RankedPart(part, check_retention(part, demands, retention) + fit) for part, fit in fits.items())
        ranked = sorted(checked, key=order)
        fitting = sum(not each.with_status("fail") for each in ranked)
        return Ranking(tuple(ranked[:fitting]), tuple(ranked[fitting:]))

    return {"screw": ranking("screw"), "cement": ranking("cement")}


def safer_retention(rankings: dict[Retention, Ranking], demands: Demands) -> Retention:
    """A screw leaves no cement under the mucosa, so it comes first unless its hole is badly placed or no part fits."""
    status = access_verdict(demands.screw_access, demands.tooth)[0]
    preferred: tuple[Retention, Retention] = ("screw", "cement") if status == "pass" else ("cement", "screw")
    return next((retention for retention in preferred if rankings[retention].parts), preferred[0])


def nearest_part(parts: Sequence[Part], sizes: Sizes) -> Part:
    """The one part that is nearest all three sizes together, straight if the series has straight parts."""
    return min(parts, key=lambda part: (part.angle > 0, _distance(part, sizes, (1, 1, 1)), repr(part)))


def _distance(part: Part, targets: Sizes, weights: tuple[float, ...] = _WEIGHTS) -> float:
    sizes = zip((part.transgingival, part.diameter, part.height), targets, weights, strict=True)
    return sum(weight * abs(size - target + _SMALLER_IS_SAFER) for size, target, weight in sizes if target is not None)
