"""A first surface for one kind of crown, from the pooled points of many."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dentalscan.abutment.measure.sections import AZIMUTHS, BEARINGS, DIRECTIONS
from dentalscan.abutment.restoration.crown.model import RINGS
from dentalscan.abutment.rings import smoothed
from dentalscan.mesh.arrays import unit

_ANGLES = np.radians(np.arange(2, 140, 4))  # from the summit, along a meridian
_BELOW_GUM = 0.5  # mm by which the neck lies below most gum lines
_NECK_WIDTH = 0.76  # of the crown's mesiodistal width
_NECK_RISE = {True: 2.0, False: 0.9}  # mm at the contacts, by whether it is a front tooth
_LEAST_SEEN = 0.3  # of the usual number of points in a direction


def first_template(crowns: Sequence[np.ndarray], buccal: np.ndarray, is_front: bool) -> np.ndarray:
    """(RINGS, BEARINGS, 3) rings through the middle of aligned crowns' (N, 3) points, down to an assumed neck.

    Scans do not show a tooth below its contacts, so the neck is carried round there at a usual width and height.
    """
    axes = np.stack([np.cross(buccal, [0, 0, 1]), buccal, [0, 0, 1]])
    points = np.concatenate(crowns) @ axes.T
    x, y, z = points.T
    half_width, middle = np.ptp(np.percentile(x, [1, 99])) / 2, np.abs(x) < 1
    ends = []
    for side in (y > 0.5, y < -0.5):
        lowest = middle & side & (z < np.percentile(z[middle & side], 6))
        ends.append(np.median(points[lowest], axis=0) - [0, 0, _BELOW_GUM])
    foot, half_depth = np.mean(ends, axis=0) * [0, 1, 1], np.subtract(*ends) * [0, 1, 1] / 2
    summit = np.median(points[z > np.percentile(z, 97)], axis=0) * [0, 1, 1] if is_front else np.array([0, 0, z.max()])
    neck = foot + np.outer(DIRECTIONS[:, 1], 0.95 * half_depth)
    neck += np.column_stack(
        [_NECK_WIDTH * half_width * DIRECTIONS[:, 0], 0 * AZIMUTHS, _NECK_RISE[is_front] * DIRECTIONS[:, 0] ** 2]
    )

    up = unit(summit - foot)
    frame, centre = np.stack([[1, 0, 0], np.cross(up, [1, 0, 0]), up]), foot + 0.35 * (summit - foot)
    local, neck = (points - centre) @ frame.T, (neck - centre) @ frame.T
    azimuths = np.arctan2(local[:, 1], local[:, 0])
    bearing = np.rint(azimuths / (2 * np.pi) * BEARINGS).astype(int) % BEARINGS
    neck_azimuths = np.arctan2(neck[:, 1], neck[:, 0])
    meridians = []
    for index, azimuth in enumerate(AZIMUTHS):
        end = [np.interp(azimuth, neck_azimuths, v, period=2 * np.pi) for v in (np.hypot(*neck[:, :2].T), neck[:, 2])]
        near = local[np.abs((bearing - index + BEARINGS // 2) % BEARINGS - BEARINGS // 2) <= 1]
        r, height = _meridian(np.hypot(near[:, 0], near[:, 1]), near[:, 2], *end)
        meridians.append(np.column_stack([np.outer(r, DIRECTIONS[index]), height]))
    rings = np.stack(meridians, axis=1)
    return np.concatenate([rings[:1], smoothed(rings, 0.8)[1:]]) @ frame @ axes + centre @ axes


def _meridian(r: np.ndarray, z: np.ndarray, neck_r: float, neck_z: float) -> np.ndarray:
    """(2, RINGS) radii and heights at even steps from the neck to the summit."""
    angles, distances, last = np.arctan2(r, z), np.hypot(r, z), np.arctan2(neck_r, neck_z)
    within = np.abs(angles - _ANGLES[:, None]) < _ANGLES[1] - _ANGLES[0]
    density = within.sum(1) / np.sin(_ANGLES)
    known = np.flatnonzero((density > _LEAST_SEEN * np.median(density[density > 0])) & (last - 0.3 > _ANGLES))
    reach = np.append([np.median(distances[within[row]]) for row in known], np.hypot(neck_r, neck_z))
    at = np.append(_ANGLES[known], last)
    curve = np.stack([np.append(0, reach * np.sin(at)), np.append(reach[0], reach * np.cos(at))])
    length = np.append(0, np.cumsum(np.hypot(*np.diff(curve))))
    steps = length[-1] * (1 - np.arange(RINGS) / (RINGS - 0.5))
    return gaussian_filter1d([np.interp(steps, length, values) for values in curve], 0.6, mode="nearest")
