"""The limits of a custom abutment, held against the shape that was built. All is in the implant's frame."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.parts.demands import SLACK, Demands, Status, Verdict
from dentalscan.abutment.parts.fit_checks import by_clearance
from dentalscan.abutment.parts.rules import Retention
from dentalscan.abutment.restoration.custom.emergence import Base, healed_radii
from dentalscan.abutment.words import bearing_name

MOST_BULGE = 1.5  # mm by which a crown may be built out to cover its post
_NOTED_BULGE = 0.5  # mm
_THICKNESS_ERROR = 0.05  # mm
_FEATHER = 0.3  # mm above an interface's edge, over which the wall starts from nothing


def margin_depth(margin: np.ndarray, demands: Demands, retention: Retention) -> Verdict:
    """The margin against the whole rim."""
    rules, rim = demands.rules, demands.measurements.rim
    assert rim is not None
    depths = rim.heights - margin[:, 2]
    most = rules.deepest_margin(retention)
    shallow, deep = (bearing_name(int(bearing), demands.tooth) for bearing in (depths.argmin(), depths.argmax()))
    if depths.max() > most + SLACK:
        return "fail", f"the {deep} margin lies {depths.max():.1f} mm under the mucosa, more than {most:g} mm"
    if depths.min() < -SLACK:
        status: Status = "fail" if -depths.min() > rules.margin_exposed_most else "warn"
        return status, f"the {shallow} margin stands {-depths.min():.1f} mm above the mucosa"
    return "pass", f"the margin lies {depths.min():.1f} to {depths.max():.1f} mm under the mucosa"


def emergence_angles(margin: np.ndarray, base: Base) -> np.ndarray:
    """(BEARINGS,) degrees between the axis and the line from the base's edge to the margin."""
    return np.degrees(np.arctan2(np.hypot(*margin[:, :2].T) - base.radius, margin[:, 2] - base.height))


def emergence_angle(angle: float, demands: Demands) -> Verdict:
    """The steepest flare."""
    rules, reason = demands.rules, f"the profile flares at up to {angle:.0f}°"
    if angle > rules.emergence_angle_most:
        return "fail", f"{reason}, more than {rules.emergence_angle_most:g}°"
    if angle > rules.emergence_angle_warn + 0.5:
        return "warn", f"{reason}, more than {rules.emergence_angle_warn:g}°"
    return "pass", reason


def pressure_on(emergence: np.ndarray, base: Base, demands: Demands) -> float | None:
    """How far the profile pushes the mucosa beyond the opening from the base to the healed wall. None if closed."""
    healed = healed_radii(demands, base, emergence[-1, :, 2])
    if not np.isfinite(healed).all():
        return None
    opening = base.radius + np.linspace(0, 1, len(emergence))[:, None] * (healed - base.radius)
    return max(float((np.hypot(emergence[..., 0], emergence[..., 1]) - opening).max()), 0.0)


def mucosal_pressure(pressure: float | None, demands: Demands) -> Verdict:
    """The mucosa's displacement."""
    if pressure is None:
        return "not checked", "the scan shows no opening in the mucosa"
    most, reason = demands.rules.mucosa_pressure_most, f"the profile presses the mucosa out by up to {pressure:.1f} mm"
    return ("fail", f"{reason}, more than {most:g} mm") if pressure > most + _THICKNESS_ERROR else ("pass", reason)


def thinnest_wall(rings: np.ndarray, base: Base) -> float:
    """The least thickness between some rings and the channel or interface."""
    points = rings.reshape(-1, 3)
    points = points[points[:, 2] > base.height + _FEATHER] if base.interface else points
    return float((np.hypot(points[:, 0], points[:, 1]) - base.hollow(points[:, 2])).min())


def wall_thickness(wall: float, demands: Demands) -> Verdict:
    """The wall round the screw channel."""
    least, reason = demands.rules.wall_least, f"the wall round the screw channel is at least {max(wall, 0):.2f} mm"
    return ("pass", reason) if wall >= least - SLACK else ("fail", f"{reason}, and must be {least:g} mm")


def clearance(rings: np.ndarray, demands: Demands) -> Verdict:
    """The distance to the neighbours, and to a like abutment on each other implant."""
    points = rings.reshape(-1, 3)
    rooms = {f"the implant at {other.tooth}": other.room(points) for other in demands.measurements.other_implants}
    if len(demands.teeth):
        rooms["the nearest tooth or its root"] = cKDTree(points, balanced_tree=False).query(demands.teeth)[0].min()
    if not rooms:
        return "not checked", "no tooth stands beside the site"
    name = min(rooms, key=rooms.__getitem__)
    return by_clearance(
        rooms[name] + _THICKNESS_ERROR, f"{name} is about {max(rooms[name], 0):.1f} mm away", demands.rules
    )


def crown_cover(lacking: float, bulge: float, raised: float, height: float, demands: Demands) -> Verdict:
    """Whether the crown covers the post, which it still is `lacking` after it was `raised` and built out."""
    post = f"a post of {height:.1f} mm"
    if lacking > _THICKNESS_ERROR:
        return "fail", (
            f"over {post}, the antagonist or a neighbour leaves the crown {lacking:.1f} mm short of its thickness "
            f"of {demands.crown_thickness:g} mm"
        )
    if bulge > _NOTED_BULGE:
        return (
            "fail" if bulge > MOST_BULGE else "warn",
            f"the crown must be built out by {bulge:.1f} mm to cover {post}",
        )
    if raised > _NOTED_BULGE:
        return "warn", f"the crown was made {raised:.1f} mm taller than its neighbours suggest, to cover {post}"
    return "pass", f"the crown is {demands.crown_thickness:g} mm thick over {post}"
