"""The mucosal rim: the closed curve along which the mucosa turns away from an implant.

Each bearing's profile is scored for being that corner, and dynamic programming finds the best closed path round the
axis. A body's wall is continued below the mucosa, so that the line of contact is a corner like a funnel's lip.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.ndimage import median_filter

from dentalscan.abutment.measure.profiles import RADII, Profiles
from dentalscan.abutment.measure.sections import AZIMUTHS, BEARINGS, on_bearings

CLOSED_RADIUS = 2.0  # mm from the axis at which mucosa without an opening is measured
ABOVE_PLATFORM = 0.3  # mm: a lower corner is the edge of the implant's connection
RimKind = Literal["lip", "contact", "closed"]

_STEP = 0.05  # mm along a profile
_LENGTH = 14.0  # mm of each profile that is searched
_ARMS = (8, 16)  # steps over which the slopes before and after a corner are taken
_RADIUS_RANGE = (0.8, 5.2)  # mm
_WALL_SLOPES = np.radians([12, 40])  # from what is no wall to what certainly is
_MOST_TURN = np.radians(100)  # a sharper corner scores no more
_RIDGE_SLOPE = 1.0  # Mucosa beyond the rim rises no faster than this; more is the funnel's wall going on.
# Scores and costs are in radians of turn.
_WALL_ABOVE_COST = 1.0  # for each mm of wall that goes on above a corner
_RADIUS_COST = 0.08  # for each mm of radius, so that the innermost of two like corners wins
_TOOTH_COST = 0.15  # for lying on a tooth's label
_SMOOTHNESS = (4.0, 0.8)  # for a squared mm of radius, and of height, between one bearing and the next
_MOST_JUMP_COST = 4.0  # so that one odd profile cannot drag its neighbours along
_MOST_WALL_ABOVE = 1.2  # mm
_LEAST_TURN = np.radians(15)  # a funnel's lip is at least this sharp
_OPEN_SHARE = 0.65  # of the bearings that must have such a lip
_HOLE_WIDTH = 0.2  # mm: a narrower break is a crack
_HOLE_MARGIN = 0.4  # mm: so near a hole, the lip may be in it
_BLUNT_MARGIN = 1.2  # mm: the same for a stretch without a corner
_SPIKE_WIDTH = 7  # bearings: no mucosa has so narrow a notch or peak
_MOST_SPIKE = 0.8  # mm from the median over those bearings
_STEEPEST_RIM = 1.0  # mm of height for each mm along the rim
_STEP_IN_FLOOR = 0.3  # mm of higher mucosa outside a lip that make it a mere step in the floor
_ENCLOSED_SHARE = 0.8  # of the bearings that must have such mucosa
_MOST_SEAM = 0.65  # mm between a body and mucosa that is not joined to it
_SLOPE_RUN = 0.3  # mm of mucosa whose slope is carried on to a body's wall
_CONTACT_SLOPES = (-3.0, 1.5)  # the range of the mucosa's slope at a body's wall
_APART = 100.0  # mm between profiles that are laid along one line
_UNSEEN_SLOPE = 0.4  # mm by which a rim may stray for each mm that it runs unseen


@dataclass(frozen=True, eq=False)
class Rim:
    """(BEARINGS,) `radii` and `heights` about an axis. Where the rim was not `seen`, they are interpolated."""

    radii: np.ndarray
    heights: np.ndarray
    seen: np.ndarray
    kind: RimKind

    @property
    def points(self) -> np.ndarray:
        """(BEARINGS, 3) points in the frame's coordinates."""
        return on_bearings(np.arange(BEARINGS), self.radii, self.heights)

    @cached_property
    def uncertainty(self) -> np.ndarray:
        """(BEARINGS,) millimetres by which each height may be wrong for being unseen."""
        return _UNSEEN_SLOPE * self.radii * _bearings_apart(np.flatnonzero(self.seen)).min(axis=1)

    @property
    def width(self) -> float:
        """The mean diameter."""
        return 2 * float(self.radii.mean())

    def raised(self, height: float) -> "Rim":
        """The same curve, in a frame that lies `height` lower on the axis."""
        return Rim(self.radii, self.heights + height, self.seen, self.kind)


def trace_rim(profiles: Profiles, above: float = -np.inf) -> Rim | None:
    """The rim, or None if none of it was seen. No funnel's lip is looked for below the height `above`."""
    usable = np.flatnonzero(np.isfinite(profiles.heights).sum(1) >= _ARMS[0])
    if not len(usable):
        return None
    # A bearing without mucosa borrows the nearest profile, so that it leaves the curve where it is.
    nearest = _bearings_apart(usable).argmin(1)
    radii, heights, clear, on_teeth = _resampled(profiles, usable)[:, nearest]
    clear[usable[nearest] != np.arange(BEARINGS)] = 0
    turns = _turns(radii, heights)
    # The wall goes on above a point if later mucosa stands over the cone that rises from it.
    real = (on_teeth < 0.5) & (clear > 0)
    rise = np.where(real, heights - _RIDGE_SLOPE * radii, -np.inf)
    wall_above = np.maximum.accumulate(rise[:, ::-1], axis=1)[:, ::-1] - (heights - _RIDGE_SLOPE * radii)
    scores = turns - _WALL_ABOVE_COST * np.clip(wall_above, 0, _MOST_WALL_ABOVE)
    scores -= _RADIUS_COST * radii + _TOOTH_COST * on_teeth
    outside = (radii < _RADIUS_RANGE[0]) | (radii > _RADIUS_RANGE[1])
    scores[outside] -= np.pi
    scores[:, : _ARMS[-1]] = -np.inf

    def traced(lowest: np.ndarray | float) -> tuple[Rim | None, bool]:
        """The best curve above some heights, and whether it is a lip."""
        is_low = heights <= np.reshape(lowest, (-1, 1))
        path = np.arange(BEARINGS), _best_closed_path(scores - np.pi * (is_low & is_open), radii, heights)
        # Where the curve has no corner to hold it, it may only be passing a hole or a tooth.
        is_corner, on_mucosa = (turns[path] > _LEAST_TURN) & ~is_low[path], on_teeth[path] < 0.5
        seen = np.where(is_corner, clear[path] > _HOLE_MARGIN, (clear[path] > _BLUNT_MARGIN) & on_mucosa)
        for values in (radii[path], heights[path]):
            seen &= np.abs(values - median_filter(values, _SPIKE_WIDTH, mode="wrap")) < _MOST_SPIKE
        if is_open:
            seen &= ~_climbs_a_wall(radii[path], heights[path], seen)
        lips = (is_corner & seen & on_mucosa & ~outside[path]).sum()
        is_lip = lips >= _OPEN_SHARE * max(seen.sum(), _OPEN_SHARE * BEARINGS)
        return _bridged(radii[path], heights[path], seen, "lip" if is_open else "contact"), bool(is_lip)

    is_open = profiles.wall is None
    rim, is_lip = traced(above)
    if not is_open:
        return rim
    if rim and is_lip:
        # A lip with higher mucosa all round it may be a step in the floor, such as the edge of a screw's socket.
        crests = np.where(real & ~outside, heights, -np.inf).max(axis=1)
        if (crests > rim.heights + _STEP_IN_FLOOR).mean() >= _ENCLOSED_SHARE:
            outer, is_lip = traced(rim.heights + _STEP_IN_FLOOR)
            return outer if is_lip else rim
        return rim
    column = np.searchsorted(RADII, CLOSED_RADIUS - 1e-9)
    ring = profiles.heights[:, column]
    return _bridged(np.full(BEARINGS, CLOSED_RADIUS), ring, np.isfinite(ring) & ~profiles.on_teeth[:, column], "closed")


def _climbs_a_wall(radii: np.ndarray, heights: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Where a curve stands over its `seen` points more steeply than mucosa can. It has left a blunt lip for a tooth."""
    ways = np.median(radii) * _bearings_apart(np.flatnonzero(seen))
    return heights > (heights[seen] + _STEEPEST_RIM * ways).min(axis=1, initial=np.inf) + _STEP_IN_FLOOR


def _resampled(profiles: Profiles, rows: np.ndarray) -> np.ndarray:
    """(4, K, S) radii, heights, distances from a hole and being on a tooth, at even steps along K profiles.

    Each is continued at both ends, so that every real point has arms. Its first real point has the index _ARMS[-1].
    """
    row, column = np.argwhere(np.isfinite(profiles.heights[rows])).T
    r, z, on_teeth = RADII[column], profiles.heights[rows[row], column], profiles.on_teeth[rows[row], column]
    first = np.searchsorted(row, np.arange(len(rows)))
    on_wall = np.zeros(len(rows), bool)
    if profiles.wall is not None:
        on_wall = r[first] - profiles.wall[rows] < _MOST_SEAM
        contact = np.where(on_wall, np.minimum(profiles.wall[rows], r[first]), r[first])
        added = row[first], column[first] - 1, contact, _carried_to(contact, row, first, r, z), on_teeth[first]
        arrays: list[Any] = [np.insert(a, first, b) for a, b in zip((row, column, r, z, on_teeth), added, strict=True)]
        row, column, r, z, on_teeth = arrays
        first = np.searchsorted(row, np.arange(len(rows)))
    last = np.append(first[1:], len(row)) - 1

    # All the profiles lie along one line, far apart, so that one interpolation serves them all.
    steps = np.hypot(np.diff(r), np.diff(z))
    length = np.append(0, np.cumsum(np.where(np.diff(row) > 0, _APART, steps)))
    along = length[first, None] + (np.arange(round(_LENGTH / _STEP)) - _ARMS[-1]) * _STEP
    real = np.clip(along, length[first, None], length[last, None])

    def at(places: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(places, length, values) for values in (r, z)])

    arm = np.minimum(_ARMS[0] * _STEP, length[last] - length[first])
    inwards, outwards = ((at(end) - at(end - arm)) / arm for end in (length[first] + arm, length[last]))
    inwards[:, on_wall] = [[0], [1]]
    points = at(real) + np.where(along < real, inwards[..., None], outwards[..., None]) * (along - real)

    # The scan's border counts as a hole, but neither a body's wall nor a tooth does.
    holes = np.flatnonzero((np.diff(column) > 1) & (np.diff(row) == 0) & (steps > _HOLE_WIDTH))
    starts = np.sort(np.concatenate([length[holes], length[last[~on_teeth[last]]], [np.inf]]))
    ends = np.sort(np.concatenate([length[holes + 1], length[first[~on_wall]], [-np.inf]]))
    clear = np.minimum(
        starts[np.searchsorted(starts, real)] - real,
        real - ends[np.searchsorted(ends, real, "right") - 1],
    )
    in_hole = np.searchsorted(length[holes], real) > np.searchsorted(length[holes + 1], real)
    return np.stack([*points, np.where(in_hole | (along != real), 0, clear), np.interp(real, length, on_teeth)])


def _carried_to(radii: np.ndarray, row: np.ndarray, first: np.ndarray, r: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The height at a smaller radius of the line through each profile's first stretch."""
    near = np.hypot(r - r[first][row], z - z[first][row]) < _SLOPE_RUN
    row, r, z = row[near], r[near], z[near]
    mean_r, mean_z, rr, rz = (np.bincount(row, values) / np.bincount(row) for values in (r, z, r * r, r * z))
    return mean_z + (radii - mean_r) * np.clip((rz - mean_r * mean_z) / (rr - mean_r**2 + 1e-9), *_CONTACT_SLOPES)


def _turns(radii: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """How far each profile turns outwards at each step, in radians, as far as it arrives there up a wall."""
    turns = np.zeros(radii.shape)
    for arm in _ARMS:
        slopes = np.arctan2(heights[:, arm:] - heights[:, :-arm], radii[:, arm:] - radii[:, :-arm])
        arriving, leaving = slopes[:, :-arm], slopes[:, arm:]
        turns[:, arm:-arm] += np.interp(arriving, _WALL_SLOPES, [0, 1]) * (arriving - leaving)
    return turns / len(_ARMS)


def _best_closed_path(scores: np.ndarray, radii: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The (BEARINGS,) steps of the best-scoring smooth curve, by the Viterbi algorithm over pairs of steps."""
    rows = np.arange(BEARINGS)
    steps = 2 * np.arange(scores.shape[1] // 2) + scores.reshape(BEARINGS, -1, 2).argmax(2)
    scores, radii, heights = (np.take_along_axis(a, steps, 1).astype(np.float32) for a in (scores, radii, heights))
    scores = np.minimum(scores, _MOST_TURN) + 1e-3 * scores
    points = np.stack([radii, heights], axis=-1) * np.sqrt(_SMOOTHNESS, dtype=np.float32)
    before, squares = np.roll(points, 1, axis=0), (points**2).sum(2)
    costs = squares[:, :, None] + np.roll(squares, 1, axis=0)[:, None] - 2 * points @ before.transpose(0, 2, 1)
    costs = np.minimum(costs, _MOST_JUMP_COST)

    def lap(total: np.ndarray, last: int | None) -> np.ndarray:
        origins = []
        for bearing in rows:
            ways = total - costs[bearing]
            origins.append(ways.argmax(1))
            total = scores[bearing] + ways[np.arange(len(ways)), origins[-1]]
        path = [int(total.argmax()) if last is None else last]
        for origin in origins[:0:-1]:
            path.append(origin[path[-1]])
        return np.array(path[::-1])

    # An open lap settles where the curve is, and a second one starts and ends there.
    last = int(lap(np.zeros_like(scores[0]), None)[-1])
    return steps[rows, lap(np.where(np.arange(len(scores[0])) == last, 0, -np.inf).astype(np.float32), last)]


def _bearings_apart(some: np.ndarray) -> np.ndarray:
    """(BEARINGS, K) radians from every bearing to each of some."""
    return np.abs((AZIMUTHS[:, None] - AZIMUTHS[some] + np.pi) % (2 * np.pi) - np.pi)


def _bridged(radii: np.ndarray, heights: np.ndarray, seen: np.ndarray, kind: RimKind) -> Rim | None:
    if not seen.any():
        return None
    radii, heights = (np.interp(AZIMUTHS, AZIMUTHS[seen], a[seen], period=2 * np.pi) for a in (radii, heights))
    return Rim(radii, heights, seen, kind)
