"""What a site asks of a stock part, and the form of each answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.measure.measurement import Measurements
from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.parts.screw_access import ScrewAccess

Status = Literal["pass", "warn", "fail", "not checked"]
Verdict = tuple[Status, str]
SLACK = 0.005  # mm: a part that meets a limit exactly passes

_NEAREST_TEETH = 2000  # points


@dataclass(frozen=True)
class Check:
    """One rule's verdict on one part."""

    name: str
    status: Status
    reason: str


@dataclass(frozen=True, eq=False)
class Demands:
    """A measured site whose implant's position is known. `crown_axis` is in the implant's coordinates.

    A margin must keep inside its limits by `rim_error`, since the rim's height is known no better.
    """

    tooth: int
    measurements: Measurements
    rules: Rules
    crown_thickness: float
    crown_axis: np.ndarray
    screw_access: ScrewAccess
    rim_error: float

    @cached_property
    def teeth(self) -> np.ndarray:
        """The (N, 3) points of the neighbours that a part can come nearest."""
        points = self.measurements.beside[self.measurements.beside[:, 2] > -2]
        return points[np.argsort(np.hypot(points[:, 0], points[:, 1]))[:_NEAREST_TEETH]]

    @cached_property
    def tilt(self) -> float:
        """Degrees between the implant's axis and the crown's."""
        return degrees_between(np.array([0, 0, 1]), self.crown_axis)

    def remaining_angle(self, part: Part) -> float:
        """Degrees between the crown's axis and the part's post, which is turned towards it."""
        return abs(self.tilt - part.angle)
