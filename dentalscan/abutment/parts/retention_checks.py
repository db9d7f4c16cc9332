"""Whether a stock part suits a cemented or a screw-retained crown at a site. Each check gives its reason."""

from collections.abc import Callable

from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.demands import SLACK, Check, Demands, Verdict
from dentalscan.abutment.parts.rules import Retention
from dentalscan.abutment.parts.screw_access import ScrewAccess
from dentalscan.abutment.words import bearing_name
from dentalscan.teeth.numbers import is_anterior

_UPRIGHT_ALLOWANCE = 20.0  # degrees
_POST_ABOVE_MUCOSA = 1.5  # mm


def check_retention(part: Part, demands: Demands, retention: Retention) -> tuple[Check, ...]:
    """The verdicts that depend on how the crown is held."""
    return tuple(Check(name, *check(part, demands, retention)) for name, check in _CHECKS.items())


def access_verdict(access: ScrewAccess, tooth: int) -> Verdict:
    """Whether a screw-retained crown can have its hole there."""
    surface = "edge" if access == "incisal" else "surface"
    reason = f"the screw would leave through the crown's {access} {surface}"
    if access in ("labial", "proximal"):
        return "fail", reason
    is_sound = access == "occlusal" or (is_anterior(tooth) and access != "incisal")
    return "pass" if is_sound else "warn", reason


def _retention(part: Part, _demands: Demands, retention: Retention) -> Verdict:
    if part.retention in ("both", retention):
        return "pass", f"it takes a {retention}-retained crown"
    return "fail", f"it takes only a {part.retention}-retained crown"


def _margin(part: Part, demands: Demands, bearing: int) -> tuple[float, str]:
    """The margin's depth under the mucosa at one bearing, and a clause that says so."""
    rim = demands.measurements.rim
    assert rim is not None
    depth, side = float(rim.heights[bearing]) - part.transgingival, bearing_name(bearing, demands.tooth)
    verb = "lies" if rim.seen[bearing] else "was not scanned, but should lie about"
    return depth, f"the {side} margin {verb} {abs(depth):.1f} mm {'under' if depth >= 0 else 'above'} the mucosa"


def _shallowest_margin(part: Part, demands: Demands, _retention: Retention) -> Verdict:
    rules, rim = demands.rules, demands.measurements.rim
    assert rim is not None
    bearing = int((rim.heights - rim.uncertainty).argmin())
    depth, reason = _margin(part, demands, bearing)
    if rim.uncertainty[bearing] - depth > max(rules.margin_exposed_most - demands.rim_error, 0) + SLACK:
        return "fail", f"{reason}, and may show by {rules.margin_exposed_most:g} mm at most"
    if depth < -SLACK:
        return "warn", reason
    if depth > rules.margin_depth_warn + SLACK:
        return "warn", f"{reason}, and no part of it is less than {rules.margin_depth_warn:g} mm deep"
    return "pass", reason


def _deepest_margin(part: Part, demands: Demands, retention: Retention) -> Verdict:
    rules, rim = demands.rules, demands.measurements.rim
    assert rim is not None
    bearing = int((rim.heights + rim.uncertainty).argmax())
    depth, reason = _margin(part, demands, bearing)
    deepest = depth + rim.uncertainty[bearing] + demands.rim_error
    if retention == "screw":
        if deepest > rules.margin_depth_most_screw + SLACK:
            return "fail", f"{reason}, and must stay clear of {rules.margin_depth_most_screw:g} mm"
        return "pass", reason
    if deepest > rules.margin_depth_most_cement + SLACK:
        return "fail", f"{reason}, where cement cannot be cleared"
    if depth > rules.margin_depth_warn + SLACK:
        return "warn", f"{reason}, so remove the excess cement there with care"
    return "pass", reason


def _post(part: Part, demands: Demands, retention: Retention) -> Verdict:
    least = demands.rules.post_least
    if part.height < least:
        reason = f"the post is {part.height:g} mm, shorter than the {least:g} mm that holds a single crown"
        return "fail" if retention == "cement" else "warn", reason
    if (proud := part.transgingival + part.height - (demands.measurements.highest_tissue or 0)) < _POST_ABOVE_MUCOSA:
        return "warn", f"the post ends only {max(proud, 0):.1f} mm above the mucosa"
    return "pass", f"the post is {part.height:g} mm, and a crown needs {least:g} mm"


def _screw_access(_part: Part, demands: Demands, retention: Retention) -> Verdict:
    if retention == "cement":
        return "pass", "a cemented crown covers the screw"
    return access_verdict(demands.screw_access, demands.tooth)


def _angulation(part: Part, demands: Demands, retention: Retention) -> Verdict:
    rules, angle = demands.rules, demands.remaining_angle(part)
    reason = f"the post is {angle:.0f}° from the crown's axis"
    if part.angle and angle > demands.tilt:
        return "fail", f"{reason}, further than a straight one"
    # A front tooth's implant is set more upright than its crown so that the screw is reached from behind.
    is_meant = retention == "screw" and is_anterior(demands.tooth) and demands.screw_access in ("palatal", "lingual")
    allowed = _UPRIGHT_ALLOWANCE if is_meant else 0
    if angle > rules.angulation_most + allowed:
        return "fail", f"{reason}, more than {rules.angulation_most + allowed:g}°"
    if angle > rules.angulation_warn + allowed:
        return "warn", f"{reason}, more than {rules.angulation_warn + allowed:g}°"
    if part.angle:
        return "warn", f"{reason} at best; the implant's index limits how an angled part can be turned"
    return "pass", reason


_CHECKS: dict[str, Callable[[Part, Demands, Retention], Verdict]] = {
    "retention": _retention,
    "margin depth": _shallowest_margin,
    "deepest margin": _deepest_margin,
    "post height": _post,
    "screw access": _screw_access,
    "angulation": _angulation,
}
