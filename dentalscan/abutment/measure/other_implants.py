"""Another implant in the same jaw, and how the two stand to each other."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.pose import ImplantPose
from dentalscan.mesh.arrays import unit


@dataclass(frozen=True, eq=False)
class OtherImplant:
    """An implant's `tooth`, its `pose` if that is known, and in any case a `point` on its unit `axis`."""

    tooth: int
    pose: ImplantPose | None
    point: np.ndarray
    axis: np.ndarray

    @classmethod
    def at(cls, tooth: int, pose: ImplantPose) -> "OtherImplant":
        """An implant whose pose is known."""
        return cls(tooth, pose, pose.platform, pose.axis)


@dataclass(frozen=True, eq=False)
class Spacing:
    """From one implant to the one at `tooth`: the `distance` between the platforms' centres, if both are known, and
    the `divergence` of the axes in degrees.

    The plane through `middle` with the unit `normal` runs halfway between the axes, and the normal points to this
    implant. Both are in its frame. Parts that each keep to their own side cannot meet.
    """

    tooth: int
    distance: float | None
    divergence: float
    middle: np.ndarray
    normal: np.ndarray

    def room(self, points: np.ndarray) -> float:
        """The distance from (N, 3) points of a part to a like part on the other implant."""
        return 2 * float(((points - self.middle) @ self.normal).min())


def spacing_to(other: OtherImplant, frame: Frame, has_platform: bool) -> Spacing:
    """The spacing from the implant of a frame, whose origin is the platform if it `has_platform`."""
    point, axis, up = frame.local(other.point), frame.axes @ other.axis, np.array([0, 0, 1.0])
    between = unit(axis + up)
    # The two axes are compared at one level, halfway between their points.
    level = point @ between / 2
    own, theirs = up * level / between[2], point - axis * level / between[2]
    distance = float(np.linalg.norm(point)) if has_platform and other.pose else None
    return Spacing(other.tooth, distance, degrees_between(up, axis), (own + theirs) / 2, unit(own - theirs))
