"""What is asked of a stock part at a measured site. Each check gives its reason."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.measure.measurement import Measurements
from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.parts.shapes import post_frame, post_radius
from dentalscan.abutment.site.bite import FOOTPRINT

Status = Literal["pass", "warn", "fail", "not checked"]
_Verdict = tuple[Status, str]
_SLACK = 0.005  # mm: a part that meets a limit exactly passes


@dataclass(frozen=True)
class Check:
    """One rule's verdict on one part."""

    name: str
    status: Status
    reason: str


@dataclass(frozen=True, eq=False)
class Demands:
    """A measured site and its prescription. `crown_axis` is in the implant's coordinates."""

    measurements: Measurements
    rules: Rules
    retention: str
    crown_thickness: float
    crown_axis: np.ndarray

    def remaining_angle(self, part: Part) -> float:
        """Degrees between the part's post and the crown's axis."""
        return degrees_between(post_frame(part, self.crown_axis).up, self.crown_axis)


def check_part(part: Part, demands: Demands) -> tuple[Check, ...]:
    """Every rule's verdict."""
    return tuple(Check(name, *check(part, demands)) for name, check in _CHECKS.items())


def _retention(part: Part, demands: Demands) -> _Verdict:
    if part.retention in ("both", demands.retention):
        return "pass", f"takes a {demands.retention}-retained crown"
    return "fail", f"takes only a {part.retention}-retained crown"


def _margin(part: Part, demands: Demands) -> _Verdict:
    rules, tissue = demands.rules, demands.measurements.tissue_height
    if tissue is None:
        return "not checked", "the gum's rim was not seen"
    depth = tissue - part.transgingival
    if depth < -_SLACK:
        reason = f"the shoulder stands {-depth:.1f} mm above the lowest gum"
        return "fail" if -depth > rules.margin_exposed_most else "warn", reason
    most = rules.margin_depth_most_cement if demands.retention == "cement" else rules.margin_depth_most_screw
    reason = f"the shoulder is {abs(depth):.1f} mm below the lowest gum"
    if depth > most + _SLACK:
        return "fail", f"{reason}, more than {most:g} mm"
    if depth > rules.margin_depth_warn + _SLACK:
        return "warn", f"{reason}, more than {rules.margin_depth_warn:g} mm"
    if None in demands.measurements.tissue_heights.values():
        return "warn", f"{reason} that was seen, but one side was not"
    return "pass", reason


def _deepest_margin(part: Part, demands: Demands) -> _Verdict:
    heights = {side: height for side, height in demands.measurements.tissue_heights.items() if height is not None}
    if not heights:
        return "not checked", "the gum's rim was not seen"
    side = max(heights, key=heights.__getitem__)
    depth = heights[side] - part.transgingival
    reason = f"the shoulder is {abs(depth):.1f} mm {'below' if depth >= 0 else 'above'} the {side} gum, the highest"
    if demands.retention == "cement" and depth > demands.rules.margin_depth_most_cement + _SLACK:
        return "warn", f"{reason}; cement cannot be cleared, so consider screw retention or a custom part"
    if demands.retention == "cement" and depth > demands.rules.margin_depth_warn + _SLACK:
        return "warn", f"{reason}; cement is hard to clear"
    return "pass", reason


def _post(part: Part, demands: Demands) -> _Verdict:
    least = demands.rules.post_least
    if part.height < least:
        reason = f"the post is {part.height:g} mm, shorter than the {least:g} mm that holds a single crown"
        return "fail" if demands.retention == "cement" else "warn", reason
    return "pass", f"the post is {part.height:g} mm, at least {least:g} mm"


def _occlusal_clearance(part: Part, demands: Demands) -> _Verdict:
    measurements = demands.measurements
    r, _, z = post_frame(part, demands.crown_axis).cylindrical(measurements.above)
    over = z[r <= max(float(post_radius(part, part.height)), FOOTPRINT) + 1e-9]
    if measurements.restorative_space is None or not len(over):
        return "not checked", "there is no antagonist above the post"
    room = over.min() - part.height
    if room < 0:
        return "fail", f"the post reaches {-room:.1f} mm into the antagonist"
    reason = f"{room:.1f} mm is left above the post, and the crown needs {demands.crown_thickness:g} mm"
    if room < demands.crown_thickness - _SLACK:
        return "fail", reason
    if measurements.antagonist_cover < 0.95:
        return "warn", f"{reason}, but the antagonist spans only part of the post"
    return "pass", reason


def _neighbour_clearance(part: Part, demands: Demands) -> _Verdict:
    rules, teeth = demands.rules, demands.measurements.beside
    if not len(teeth):
        return "not checked", "no tooth stands beside the site"
    if (gap := demands.measurements.mesiodistal_gap) is not None and part.diameter >= gap:
        return "fail", f"the shoulder cannot pass between the neighbours, which are {gap:.1f} mm apart"
    r, _, z = post_frame(part, demands.crown_axis).cylindrical(teeth)
    from_post = np.hypot(np.maximum(r - post_radius(part, z), 0), z - np.clip(z, 0, part.height))
    outside_shoulder = np.maximum(np.hypot(teeth[:, 0], teeth[:, 1]) - part.diameter / 2, 0)
    room = min(from_post.min(), np.hypot(outside_shoulder, teeth[:, 2] - part.transgingival).min())
    reason = f"the nearest tooth or its root is about {room:.1f} mm away"
    if room < rules.neighbour_clearance_least:
        return "fail", f"{reason}, less than {rules.neighbour_clearance_least:g} mm"
    if room < rules.neighbour_clearance:
        return "warn", f"{reason}, less than {rules.neighbour_clearance:g} mm"
    return "pass", reason


def _emergence_width(part: Part, demands: Demands) -> _Verdict:
    width = demands.measurements.emergence_width
    if width is None:
        return "not checked", "the scan shows no opening in the gum"
    if part.diameter > width + 0.1:
        return "warn", f"the shoulder is {part.diameter - width:.1f} mm wider than the opening, and will press the gum"
    return "pass", f"the shoulder fits the gum's {width:.1f} mm opening"


def _emergence_angle(part: Part, demands: Demands) -> _Verdict:
    if part.platform_diameter is None:
        return "not checked", "the catalogue gives no platform diameter"
    angle = np.degrees(np.arctan2(max(part.diameter - part.platform_diameter, 0) / 2, part.transgingival))
    if angle > demands.rules.emergence_angle_warn:
        return "warn", f"the cuff flares at {angle:.0f}°, more than {demands.rules.emergence_angle_warn:g}°"
    return "pass", f"the cuff flares at {angle:.0f}°"


def _angulation(part: Part, demands: Demands) -> _Verdict:
    rules, angle = demands.rules, demands.remaining_angle(part)
    reason = f"the post is {angle:.0f}° from the crown's axis"
    if part.angle and angle > degrees_between(np.array([0, 0, 1.0]), demands.crown_axis):
        return "fail", f"{reason}, further than a straight one"
    if angle > rules.angulation_most:
        return "fail", f"{reason}, more than {rules.angulation_most:g}°"
    if angle > rules.angulation_warn:
        return "warn", f"{reason}, more than {rules.angulation_warn:g}°"
    if part.angle:
        return "warn", f"{reason} at best; the implant's index limits how an angled part can be turned"
    return "pass", reason


_CHECKS: dict[str, Callable[[Part, Demands], _Verdict]] = {
    "retention": _retention,
    "margin depth": _margin,
    "deepest margin": _deepest_margin,
    "post height": _post,
    "occlusal clearance": _occlusal_clearance,
    "neighbour clearance": _neighbour_clearance,
    "emergence width": _emergence_width,
    "emergence angle": _emergence_angle,
    "angulation": _angulation,
}
