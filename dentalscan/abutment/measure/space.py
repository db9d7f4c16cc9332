"""The antagonist above an implant."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.measure.sections import BEARINGS, crossings, cut_fan, on_bearings
from dentalscan.mesh.arrays import max_by
from dentalscan.mesh.mesh import Mesh

FOOTPRINT = 2.0  # mm around the axis over which the restorative space is the least
_RADII = np.append(1e-3, np.arange(1, 61) / 10)  # mm
_HEIGHTS = (-5.0, 25.0)  # mm above the frame, outside which a surface opposes nothing
_LEAST_COVER = 0.5  # of the footprint that the antagonist must span for its height to be the space


@dataclass(frozen=True, eq=False)
class Overhead:
    """(N, 3) local `points` of the antagonist's underside, and the share of the footprint that they `cover`."""

    points: np.ndarray
    cover: float

    @property
    def lowest_seen(self) -> np.ndarray | None:
        """The lowest point within the footprint. The space is no larger, but may be smaller."""
        inside = self.points[np.hypot(self.points[:, 0], self.points[:, 1]) <= FOOTPRINT + 1e-9]
        return inside[inside[:, 2].argmin()] if len(inside) else None

    @property
    def lowest(self) -> np.ndarray | None:
        """The same, if enough of the footprint is spanned for it to be the space."""
        return self.lowest_seen if self.cover >= _LEAST_COVER else None


def overhead(antagonist: Mesh | None, frame: Frame) -> Overhead:
    """The antagonist as it is seen from below, along a frame's axis."""
    if antagonist is None:
        return Overhead(np.zeros((0, 3)), 0.0)
    fan = cut_fan(frame.local_mesh(antagonist), _RADII[-1])
    segment, index, z = crossings(fan.segments, _RADII)
    near = (z > _HEIGHTS[0]) & (z < _HEIGHTS[1])
    cells = (fan.bearings[segment] * len(_RADII) + index)[near]
    heights = -max_by(cells, -z[near], BEARINGS * len(_RADII)).reshape(BEARINGS, -1)
    bearings, index = np.nonzero(np.isfinite(heights))
    cover = np.average(np.isfinite(heights).mean(0), weights=_RADII * (_RADII <= FOOTPRINT))
    return Overhead(on_bearings(bearings, _RADII[index], heights[bearings, index]), float(cover))
