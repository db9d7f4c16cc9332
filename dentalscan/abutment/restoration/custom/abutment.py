"""A custom abutment, designed backwards from its crown."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dentalscan.abutment.frame import IDENTITY, Frame, degrees_between
from dentalscan.abutment.measure.sections import BEARINGS, on_bearings
from dentalscan.abutment.parts.demands import Check, Demands
from dentalscan.abutment.parts.retention_checks import access_verdict
from dentalscan.abutment.parts.rules import Retention
from dentalscan.abutment.restoration.crown.contacts import OCCLUSAL
from dentalscan.abutment.restoration.crown.crown import Crown
from dentalscan.abutment.restoration.custom import checks
from dentalscan.abutment.restoration.custom.emergence import (
    Base,
    drawn_margin,
    emergence_rings,
    margin_heights,
    margin_radii,
)
from dentalscan.abutment.restoration.custom.post import (
    CHAMFER_RINGS,
    LEAST_COVER,
    WALL_RINGS,
    PostPlan,
    post_rings,
    room_in_crown,
)
from dentalscan.abutment.restoration.custom.seating import covering, joined_to, taller
from dentalscan.abutment.restoration.custom.settings import DEPTHS, CustomSettings
from dentalscan.abutment.restoration.custom.solids import bored
from dentalscan.abutment.rings import closed_mesh, ring_normals, signed_distances
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.teeth.numbers import is_anterior

_STRAIGHT_WITHIN = 12.0  # degrees from the crown's axis, within which the post stays on the implant's
_NARROWEST_ANGLED = 1.35  # mm: the radius of an angled post, which the channel leaves through its side
_BELOW_INTERFACE = 15.0  # mm to which the body is carried down, for the interface to cut
_MOST_RAISED = {True: 2.5, False: 1.0}  # mm, by whether an antagonist is there to stop the crown
_MOST_RAISED_EDGE = 0.3  # mm: an incisal edge must stay in line with its neighbours
_SPARE = 0.02  # mm


@dataclass(frozen=True, eq=False)
class CustomAbutment:
    """An abutment's `emergence` and `post` rings in the implant's `frame`, and the `crown` that was fitted to it.

    It is sound if none of its `checks` fails. `void` is the interface in that frame, or None if it has no connection.
    `parameters` has its sizes in millimetres and degrees, as docs/restoration.md lists them.
    """

    frame: Frame
    base: Base
    void: Mesh | None
    emergence: np.ndarray
    post: np.ndarray
    insertion_axis: np.ndarray
    crown: Crown
    parameters: dict[str, float | None]
    checks: tuple[Check, ...]

    @property
    def failures(self) -> tuple[Check, ...]:
        """The limits that it does not meet."""
        return tuple(check for check in self.checks if check.status == "fail")

    @property
    def margin(self) -> np.ndarray:
        """(BEARINGS, 3) points in the scan's coordinates."""
        return self.frame.to_scan(self.emergence[-1])

    @cached_property
    def mesh(self) -> Mesh:
        """The one closed solid, in the scan's coordinates."""
        return self.solid(self.post)

    def solid(self, upper: np.ndarray) -> Mesh:
        """The emergence profile under some `upper` rings, with the screw channel and the interface cut out."""
        below = [self.emergence[:1] - [0, 0, _BELOW_INTERFACE]] if self.void else []
        body = closed_mesh(np.concatenate([*below, self.emergence, upper]))
        has_channel = self.base.interface and self.base.interface.channel
        return bored(body, None if has_channel else self.base.channel, self.void).transformed(self.frame.matrix)


def design_custom(
    demands: Demands, crown: Crown, retention: Retention, base: Base, void: Mesh | None, settings: CustomSettings
) -> CustomAbutment:
    """The first sound abutment among a few post angles and the deepest margin, or the one that fails least."""
    tried = []
    axes = list(_insertion_axes(demands))
    is_free = settings.margin is None and not settings.depths
    for axis, deepest in [*((axis, False) for axis in axes), *([(axes[0], True)] if is_free else [])]:
        tried.append(_with_axis(demands, crown, retention, base, void, settings, axis, deepest))
        if not tried[-1].failures:
            break
    return min(tried, key=lambda abutment: len(abutment.failures))


def _insertion_axes(demands: Demands) -> Iterator[np.ndarray]:
    """Unit axes in the implant's frame, from its own to the crown's or as near to that as the rules allow."""
    most = min(demands.tilt, demands.rules.angulation_most)
    angles = (
        [0, most] if demands.tilt < _STRAIGHT_WITHIN else [min(most, demands.tilt - _STRAIGHT_WITHIN / 2), 0, most / 2]
    )
    for angle in np.radians(list(dict.fromkeys(angles))):
        yield np.sin(angle) * unit(demands.crown_axis * [1, 1, 0]) + [0, 0, np.cos(angle)]


def _with_axis(
    demands: Demands,
    crown: Crown,
    retention: Retention,
    base: Base,
    void: Mesh | None,
    settings: CustomSettings,
    axis: np.ndarray,
    deepest: bool,
) -> CustomAbutment:
    frame, rules, is_straight = demands.measurements.frame, demands.rules, axis[2] > 1 - 1e-9
    proposed = frame.local(crown.rings)

    def planned(deeper: float) -> tuple[np.ndarray, Frame, PostPlan]:
        if settings.margin is None:
            heights = margin_heights(demands, settings, base, deeper)
            radii = margin_radii(demands, settings, base, heights, proposed[0], axis[:2] / axis[2])
        else:
            radii, heights = drawn_margin(frame.local(np.asarray(settings.margin, float)), base)
        margin = on_bearings(np.arange(BEARINGS), radii, heights)
        about = IDENTITY.moved(np.array([0, 0, heights.mean()]), axis)
        hollow = float(base.hollow(heights.min() + LEAST_COVER))
        least = hollow + rules.wall_least + _SPARE if is_straight else _NARROWEST_ANGLED
        joined = about.local(joined_to(proposed, margin))
        return (
            margin,
            about,
            PostPlan(about.local(margin), joined, least, demands.crown_thickness, is_anterior(demands.tooth), settings),
        )

    margin, about, plan = planned(0)
    room = room_in_crown(plan)
    if deepest or (room < rules.post_least and settings.margin is None and not settings.depths):
        # A technician gains the post's height under the mucosa first, as far as the retention allows.
        spare = max(rules.deepest_margin(retention) - 2 * demands.rim_error - max(DEPTHS.values()), 0)
        margin, about, plan = planned(spare if deepest else min(rules.post_least - room, spare))
        room = room_in_crown(plan)
    seat = base.interface.top + rules.wall_least - margin[:, 2].mean() if base.interface else 0
    height = max(room, rules.post_least, seat)
    raised = min(height - room, _MOST_RAISED_EDGE if plan.is_front else _MOST_RAISED[OCCLUSAL in crown.surfaces])
    opposing = about.local(frame.local(crown.surfaces.get(OCCLUSAL, np.zeros((0, 3)))[::2]))
    plan = replace(plan, crown=taller(plan.crown, raised, opposing))
    post = post_rings(plan, height)

    walls = post[CHAMFER_RINGS + WALL_RINGS // 3 :, ::2]
    covered = np.vstack([walls.reshape(-1, 3), plan.covered(np.vstack([post[-1, ::2], post[-1].mean(0)]))])
    bulge = float(signed_distances(plan.crown, ring_normals(plan.crown), covered)[0].max() + LEAST_COVER)
    joined = replace(crown, rings=frame.to_scan(about.to_scan(plan.crown)))
    fitted, lacking = covering(joined, frame.to_scan(about.to_scan(covered)))

    post = about.to_scan(post)
    emergence = emergence_rings(
        base, np.hypot(*margin[:, :2].T), margin[:, 2], settings.profile, rules.wall_least + _SPARE
    )
    # An angled post opens the channel through its side, so its wall is held to the limit below that opening.
    walled = post[: CHAMFER_RINGS + WALL_RINGS] if is_straight else post[:CHAMFER_RINGS]
    wall = checks.thinnest_wall(np.concatenate([emergence, walled]), base)
    angle, pressure = float(checks.emergence_angles(margin, base).max()), checks.pressure_on(emergence, base, demands)
    verdicts = {
        "margin depth": checks.margin_depth(margin, demands, retention),
        "emergence angle": checks.emergence_angle(angle, demands),
        "mucosal pressure": checks.mucosal_pressure(pressure, demands),
        "wall thickness": checks.wall_thickness(wall, demands),
        "crown thickness": checks.crown_cover(lacking, bulge, raised, height, demands),
        "neighbour clearance": checks.clearance(np.concatenate([emergence, post]), demands),
    }
    if retention == "screw":
        verdicts["screw access"] = access_verdict(demands.screw_access, demands.tooth)
    if fitted.problem:
        verdicts["crown shape"] = "fail", fitted.problem
    parameters = {
        "platform_diameter": 2 * base.radius,
        "cuff_lowest": float(margin[:, 2].min()),
        "cuff_highest": float(margin[:, 2].max()),
        "mesiodistal_width": float(np.ptp(margin[:, 0])),
        "buccolingual_width": float(np.ptp(margin[:, 1])),
        "emergence_angle": angle,
        "mucosal_pressure": pressure,
        "chamfer": float((np.hypot(*plan.margin[:, :2].T) - about.cylindrical(post[CHAMFER_RINGS - 1])[0]).min()),
        "taper": settings.taper,
        "post_height": float(height),
        "post_angle": degrees_between(axis, IDENTITY.up),
        "channel_diameter": 2 * base.channel,
        "wall_thickness": wall,
    }
    made = tuple(Check(name, *verdict) for name, verdict in verdicts.items())
    return CustomAbutment(frame, base, void, emergence, post, axis @ frame.axes, fitted, parameters, made)
