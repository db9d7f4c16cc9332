"""Where the implant is."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.values import Source
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit

Method = Literal["scan body", "healing abutment", "emergence profile", "entered"]

MOST_TILT = 60.0  # degrees from the occlusal direction
_MOST_ACROSS = 8.0  # mm buccal or lingual of the crown's centre
_MOST_DEPTH = 20.0  # mm below the crown's centre


@dataclass(frozen=True, eq=False)
class ImplantPose:
    """The platform's centre and the unit axis towards the crown, in the scan's coordinates.

    `residual` is the root mean square distance in millimetres of the scan from the shape that was fitted to it.
    `basis` says in words what the position rests on. A `probed` one has the funnel's axis and a clinician's depth.
    `mark` is the unit direction of the library's +x, if the implant's rotation is known.
    """

    platform: np.ndarray
    axis: np.ndarray
    method: Method
    residual: float | None = None
    basis: str = "a platform and an axis"
    probed: bool = False
    mark: np.ndarray | None = None

    @property
    def source(self) -> Source:
        """Whether the position was measured or entered."""
        return "entered" if self.method == "entered" else "measured"


def entered_pose(platform: ArrayLike, axis: ArrayLike) -> ImplantPose:
    """The pose that a user gives.

    Args:
        platform: The platform's centre, in the scan's coordinates and in millimetres.
        axis: The direction towards the crown, of any length.

    Example::

        pose = entered_pose((23.6, 10.0, -9.1), (0, 0, 1))
    """
    point, direction = _three_numbers("platform", platform), _three_numbers("axis", axis)
    if np.linalg.norm(direction) < 1e-6:
        raise DentalScanError("the axis has no length; it is the direction from the platform towards the crown")
    return ImplantPose(point, unit(direction), "entered")


def check_in_gap(pose: ImplantPose, site: Site) -> None:
    """Refuse a pose that no implant at this site could have."""
    if not is_in_gap(pose, site):
        along, across, up = site.local(pose.platform)
        turned = replace(pose, platform=pose.platform * [-1, -1, 1], axis=pose.axis * [-1, -1, 1])
        hint = ""
        if is_in_gap(turned, site):
            hint = "; it would fit with x and y negated, so check whether it is in RAS or LPS"
        raise DentalScanError(
            f"the platform is outside the gap at {site.tooth}: it is {_offset(along, 'mesial', 'distal')}, "
            f"{_offset(across, 'buccal', 'lingual')} and {_offset(up, 'occlusal', 'apical')} of the crown's place{hint}"
        )
    if (tilt := degrees_between(pose.axis, site.axes[2])) > MOST_TILT:
        raise DentalScanError(
            f"the axis is {tilt:.0f} degrees from the occlusal direction; it must point from the platform to the crown"
        )


def check_is_direction(platform: ArrayLike, axis: ArrayLike, site: Site) -> None:
    """Refuse an axis that reads as well as a second point above the platform, which would give another pose."""
    direction = np.asarray(axis, float)
    as_point = direction - np.asarray(platform, float)
    plausible = 2 < np.linalg.norm(as_point) < 20 and degrees_between(as_point, site.axes[2]) < 35
    if plausible and np.linalg.norm(direction) > 2 and degrees_between(as_point, direction) > 1:
        meant = ",".join(f"{component:.4f}" for component in unit(as_point))
        raise DentalScanError(
            f"the axis looks like a point above the platform; give a direction of length one, which would be {meant}"
        )


def is_in_gap(pose: ImplantPose, site: Site) -> bool:
    """Whether the platform lies where an implant at this site could."""
    along, across, up = site.local(pose.platform)
    # A tilted implant's platform may lie under a neighbour's contour, as long as its axis emerges in the gap.
    upright = degrees_between(pose.axis, site.axes[2]) < MOST_TILT
    lean = pose.axis @ site.axes[0] * min(-up, 4) if upright else 0
    between = any(site.span[0] <= position <= site.span[1] for position in (along, along + lean))
    return bool(between and abs(across) <= _MOST_ACROSS and -_MOST_DEPTH <= up <= 2)


def _offset(distance: float, positive: str, negative: str) -> str:
    return f"{abs(distance):.1f} mm {positive if distance > 0 else negative}"


def _three_numbers(name: str, value: ArrayLike) -> np.ndarray:
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError):
        numbers = np.zeros(0)
    if numbers.shape != (3,) or not (np.abs(numbers) < 1e9).all():
        raise DentalScanError(f"the {name} must be three finite numbers X,Y,Z")
    return numbers
