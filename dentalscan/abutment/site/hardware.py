"""A healing abutment or a scan body that stands in the scan."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame

_ABOVE_TOP = 0.5  # mm: a scanner's guess over the screw channel may stand this high


@dataclass(frozen=True, eq=False)
class Hardware:
    """A body about an axis. The frame's origin is on its top, and `radii` is its outline at the rising `heights`.

    `residual` is the scan's root mean square distance from the fitted shape, in millimetres. `shapes_mucosa` says
    that it is a healing abutment, so that the mucosa round it has the width that an abutment must fill.
    """

    frame: Frame
    heights: np.ndarray
    radii: np.ndarray
    residual: float
    shapes_mucosa: bool = False

    @property
    def diameter(self) -> float:
        """Where it is widest."""
        return 2 * float(self.radii.max())

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """How far (N, 3) points of the scan lie outside its wall. It is infinite above the top."""
        r, _, z = self.frame.cylindrical(points)
        return np.where(z < _ABOVE_TOP, r - np.interp(z, self.heights, self.radii), np.inf)

    def covers(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Which (N, 3) points of the scan are on it, in it or under it."""
        return self.clearance(points) < margin
