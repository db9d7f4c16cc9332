"""The post of a custom abutment: a chamfer, tapered walls and a top, cut back from the crown.

It is built in a frame about the insertion axis. Each wall runs in a half-plane of that axis and never moves away from
it as it rises, so the post has no undercut.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter

from dentalscan.abutment.measure.sections import AZIMUTHS, BEARINGS
from dentalscan.abutment.restoration.custom.settings import CHAMFER_RANGE, TAPER_RANGE, CustomSettings
from dentalscan.abutment.rings import ring_normals, signed_distances
from dentalscan.mesh.arrays import max_by

# All lengths are in millimetres.
CHAMFER_RINGS, WALL_RINGS = 4, 12
LEAST_COVER = 0.5  # of crown beside the post
_TALLEST = 7.5
_SHORTEST_WALL = 0.6  # where the top slopes down to a high margin
_EDGE = 0.3  # the radius of the top's edge
_EDGE_ANGLES = np.radians([30, 60, 90])
_LEVEL = 0.25  # between the heights that are tried, and at which the crown is read
_FRONT_SLOPE = 0.55  # of a front tooth's top, which rises towards the lip
_FULL_COVER_FROM = 2.0  # above the margin: below, the crown thins to the chamfer's width


@dataclass(frozen=True, eq=False)
class PostPlan:
    """The (BEARINGS, 3) `margin` and the crown's (R, B, 3) rings in the post's frame, whose +y is buccal.

    The post is nowhere narrower than the radius `least`. The crown needs `thickness` above it.
    """

    margin: np.ndarray
    crown: np.ndarray
    least: float
    thickness: float
    is_front: bool
    settings: CustomSettings

    @property
    def slope(self) -> float:
        """How the top rises towards the lip."""
        return _FRONT_SLOPE if self.is_front else 0.0

    def covered(self, top: np.ndarray) -> np.ndarray:
        """(..., N, 3) points that must lie LEAST_COVER inside the crown for it to be thick enough over a top's points.

        An incisal edge is thinner than any post, so a front tooth is held to that only over the top's highest point.
        """
        if self.is_front:
            top = np.take_along_axis(top, top[..., 2:].argmax(axis=-2, keepdims=True), axis=-2) * [0, 0.5, 1]
        return top + np.array([0, 0, self.thickness - LEAST_COVER])


def room_in_crown(plan: PostPlan) -> float:
    """The greatest height of the top's middle above the margin's mean at which the crown covers it."""
    level, disc = plan.margin[:, 2].mean(), plan.margin[:: BEARINGS // 8, :2]
    disc = np.vstack([[0, 0], plan.least * disc / np.linalg.norm(disc, axis=1, keepdims=True)])
    heights = np.arange(_TALLEST, 0, -_LEVEL)
    tops = np.column_stack([disc, level + plan.slope * disc[:, 1]]) + heights[:, None, None] * [0, 0, 1]
    points = np.concatenate([tops[:, :1], plan.covered(tops)], axis=1)
    depths = -signed_distances(plan.crown, ring_normals(plan.crown), points.reshape(-1, 3))[0].reshape(len(heights), -1)
    return float(heights[(depths > LEAST_COVER).all(1)].max(initial=0))


def post_rings(plan: PostPlan, height: float) -> np.ndarray:
    """(R, BEARINGS, 3) rings from just inside the margin to the edge of a top whose middle is `height` above it."""
    settings, radii, foot = plan.settings, np.hypot(*plan.margin[:, :2].T), plan.margin[:, 2]
    directions = plan.margin[:, :2] / radii[:, None]
    chamfer = np.clip(radii - plan.least, CHAMFER_RANGE[0] / 2, settings.chamfer)
    angles = np.linspace(0, np.pi / 2, CHAMFER_RINGS + 1)[1:, None]
    r, z = radii - chamfer * np.sin(angles * 0.95) / np.sin(0.475 * np.pi), foot + 1.2 * chamfer * (1 - np.cos(angles))

    top = foot.mean() + height + plan.slope * plan.least * directions[:, 1]
    # Over a high papilla the top rises in a ramp, and not in a fin.
    ramp = np.maximum(np.cos(AZIMUTHS[:, None] - AZIMUTHS), 0) ** 2
    top += (ramp * np.maximum(z[-1] + _SHORTEST_WALL - top, 0)).max(1)
    levels = z[-1] + np.linspace(0, 1, WALL_RINGS + 1)[1:, None] * (top - _EDGE - z[-1])
    rise = levels - z[-1]
    cover = np.interp(levels - foot, [0, _FULL_COVER_FROM], [0, np.clip(plan.thickness / 2, LEAST_COVER, 0.8)])
    walls = np.minimum(
        r[-1] - rise * np.tan(np.radians(settings.taper)), _inside_crown(plan.crown, directions, levels) - cover
    )
    walls = gaussian_filter(minimum_filter(walls, (1, 5), mode="wrap"), (1, 2), mode=("nearest", "wrap"))
    narrowest = plan.least + (levels[-1] - levels) * np.tan(np.radians(TAPER_RANGE[0]))
    walls = np.minimum.accumulate(np.minimum(np.maximum(walls, narrowest), r[-1]), axis=0)

    edge = np.clip(walls[-1] - plan.least, _EDGE / 6, _EDGE)
    r = np.vstack([r, walls, walls[-1] - edge * (1 - np.cos(_EDGE_ANGLES))[:, None]])
    z = np.vstack([z, levels, levels[-1] + _EDGE * np.sin(_EDGE_ANGLES)[:, None]])
    return np.concatenate([r[..., None] * directions, z[..., None]], axis=-1)


def _inside_crown(crown: np.ndarray, directions: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """How far the crown's side is from the axis in (BEARINGS, 2) directions at (R, BEARINGS) heights."""
    points, normals = crown.reshape(-1, 3), ring_normals(crown).reshape(-1, 3)
    r = np.hypot(points[:, 0], points[:, 1])
    points, r = (each[np.einsum("ni,ni->n", points[:, :2], normals[:, :2]) > 0.4 * r] for each in (points, r))

    def bearing(xy: np.ndarray) -> np.ndarray:
        return np.rint(np.arctan2(xy[:, 1], xy[:, 0]) / (2 * np.pi) * BEARINGS).astype(int) % BEARINGS

    count = int(np.ptp(levels) / _LEVEL) + 3
    rows = [np.clip((z - levels.min()) / _LEVEL + 1.5, 0, count - 1).astype(int) for z in (points[:, 2], levels)]
    inside = (rows[0] > 0) & (rows[0] < count - 1)
    grid = -max_by((rows[0] * BEARINGS + bearing(points))[inside], -r[inside], count * BEARINGS).reshape(count, -1)
    return minimum_filter(np.nan_to_num(grid, nan=np.inf), 3, mode=("nearest", "wrap"))[rows[1], bearing(directions)]
