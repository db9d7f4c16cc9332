"""Whether a stock part has room at a site, however its crown is held. Each check gives its reason."""

from collections.abc import Callable

import numpy as np

from dentalscan.abutment.measure.space import FOOTPRINT
from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.demands import SLACK, Check, Demands, Verdict
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.parts.shapes import about_post, distance_to_part, part_rings, post_radius
from dentalscan.abutment.words import bearing_name

_CROWN_WALL = 0.5  # mm of crown between the side of a post and the antagonist
_WHOLE_COVER = 0.95
_WIDTH_ERROR = 0.1  # mm


def check_fit(part: Part, demands: Demands) -> tuple[Check, ...]:
    """The verdicts that do not depend on the retention."""
    checks = _CHECKS | ({"implant clearance": _implant_clearance} if demands.measurements.other_implants else {})
    return tuple(Check(name, *check(part, demands)) for name, check in checks.items())


def _occlusal_clearance(part: Part, demands: Demands) -> Verdict:
    above = demands.measurements.above
    r, z = about_post(part, demands.crown_axis, above.points)
    over = z[r <= max(float(post_radius(part, part.height)), FOOTPRINT) + 1e-9]
    room = over.min(initial=np.inf) - part.height
    if room < 0:
        return "fail", f"the post reaches {-room:.1f} mm into the antagonist"
    reason = f"{room:.1f} mm is left above the post, and the crown needs {demands.crown_thickness:g} mm"
    if room < demands.crown_thickness - SLACK:
        return "fail", reason
    beside = distance_to_part(part, demands.crown_axis, above.points[z < part.height + _CROWN_WALL])
    if beside < _CROWN_WALL:
        return (
            "fail",
            f"the antagonist is {beside:.1f} mm from the side of the abutment, which leaves no room for a crown",
        )
    if not len(over):
        return "not checked", "there is no antagonist above the post"
    if above.cover < _WHOLE_COVER:
        return "warn", f"{reason}, but the antagonist's scan spans only part of the post"
    return "pass", reason


def _neighbour_clearance(part: Part, demands: Demands) -> Verdict:
    if not len(demands.teeth):
        return "not checked", "no tooth stands beside the site"
    if (gap := demands.measurements.mesiodistal_gap) is not None and part.diameter >= gap:
        return "fail", f"the shoulder cannot pass between the neighbours, which are {gap:.1f} mm apart"
    room = distance_to_part(part, demands.crown_axis, demands.teeth)
    return by_clearance(room, f"the nearest tooth or its root is about {room:.1f} mm away", demands.rules)


def _implant_clearance(part: Part, demands: Demands) -> Verdict:
    points = part_rings(part, demands.crown_axis).reshape(-1, 3)
    others = demands.measurements.other_implants
    room, tooth = min((other.room(points), other.tooth) for other in others)
    if room <= 0:
        return "fail", f"it would meet a like abutment on the implant at {tooth}"
    return by_clearance(room, f"a like abutment on the implant at {tooth} would be {room:.1f} mm away", demands.rules)


def by_clearance(room: float, reason: str, rules: Rules) -> Verdict:
    """The verdict on some millimetres of room beside an abutment."""
    if room < rules.neighbour_clearance_least:
        return "fail", f"{reason}, less than {rules.neighbour_clearance_least:g} mm"
    if room < rules.neighbour_clearance:
        return "warn", f"{reason}, less than {rules.neighbour_clearance:g} mm"
    return "pass", reason


def _emergence_width(part: Part, demands: Demands) -> Verdict:
    width = demands.measurements.emergence_width
    if width is None:
        return "not checked", "the scan shows no opening in the mucosa"
    if width < (part.platform_diameter or 0):
        return "warn", (
            f"the opening in the mucosa has shrunk to {width:.1f} mm, less than the platform, so any abutment will "
            "stretch it; shape it first with a healing abutment of this diameter"
        )
    if part.diameter > width + _WIDTH_ERROR:
        return (
            "warn",
            f"the shoulder is {part.diameter - width:.1f} mm wider than the opening, and will press the mucosa",
        )
    return "pass", f"the shoulder fits the {width:.1f} mm opening in the mucosa"


def _ridge_cover(part: Part, demands: Demands) -> Verdict:
    # A margin that is exposed at the rim itself is another check's matter.
    height = min(part.transgingival, demands.measurements.tissue_height or 0) - _WIDTH_ERROR
    reaches = demands.measurements.ridge_reaches(height)
    reach, bearing = reaches.min(), int(reaches.argmin())
    if (proud := part.diameter / 2 - reach) > _WIDTH_ERROR:
        return (
            "warn",
            f"the shoulder stands {proud:.1f} mm out of the ridge's {bearing_name(bearing, demands.tooth)} slope",
        )
    return "pass", "the shoulder lies within the ridge"


def _emergence_angle(part: Part, demands: Demands) -> Verdict:
    if part.platform_diameter is None:
        return "not checked", "the catalogue gives no platform diameter"
    angle = np.degrees(np.arctan2(max(part.diameter - part.platform_diameter, 0) / 2, part.transgingival))
    if angle > demands.rules.emergence_angle_warn:
        return "warn", f"the cuff flares at {angle:.0f}°, more than {demands.rules.emergence_angle_warn:g}°"
    return "pass", f"the cuff flares at {angle:.0f}°"


_CHECKS: dict[str, Callable[[Part, Demands], Verdict]] = {
    "occlusal clearance": _occlusal_clearance,
    "neighbour clearance": _neighbour_clearance,
    "emergence width": _emergence_width,
    "ridge cover": _ridge_cover,
    "emergence angle": _emergence_angle,
}
