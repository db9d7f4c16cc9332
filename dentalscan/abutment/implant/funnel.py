"""Open funnels in the mucosa. One gives its implant's centre and axis, and a least depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.connection import find_connection
from dentalscan.abutment.implant.fitting import Residuals, annealing, robust_fit
from dentalscan.abutment.implant.outline import LEAST_SAMPLES, Polar
from dentalscan.abutment.measure.profiles import mucosa_profiles
from dentalscan.abutment.measure.rim import Rim, trace_rim
from dentalscan.abutment.measure.sections import AZIMUTHS
from dentalscan.abutment.pose import MOST_TILT, ImplantPose
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.patch import SEARCH_REACH, Patch
from dentalscan.abutment.site.surfaces import Samples, highest

# All lengths are in millimetres.
_CELL, _CELLS = 0.4, 50  # of the height map
_LOOKS = np.rint(np.arange(2, 12)[:, None, None] * [[np.cos(a), np.sin(a)] for a in np.arange(12) * np.pi / 6]).astype(
    int
)  # cells out to the widest funnel's lip, in twelve directions
_LEAST_DEPTH, _LEAST_AREA = 0.4, 1.5
_SEEN_SHARE = 0.5  # of a rim
_MOST_PITS = 3
_SCALES = annealing(0.5, 0.15, 5)
_UNDER_LIP, _OVER_FLOOR = 0.3, 0.3  # The wall between these is fitted.
_LEVEL = 0.85  # The wall's normals have less than this along the axis.
_STIFFNESS = 1.0  # damping: a wall too short to show a tilt leaves the axis upright


@dataclass(frozen=True, eq=False)
class Funnel:
    """A `frame` on the funnel's axis, at the deepest point seen, and the `rim` in that frame.

    If the implant's connection shows, `platform` is its pose, and the frame lies on it.
    """

    frame: Frame
    rim: Rim
    platform: ImplantPose | None


def find_funnels(patch: Patch, bodies: Sequence[Hardware] = ()) -> list[Funnel]:
    """The funnels near a place, deepest first. Known `bodies` are left out of the mucosa."""
    return [funnel for pit in _pits(patch, bodies) if (funnel := _fit_funnel(patch, pit, bodies))]


def _pits(patch: Patch, bodies: Sequence[Hardware]) -> list[Frame]:
    """Upright frames in the hollows of the mucosa that are walled on all sides but one."""
    points = patch.samples.points[~patch.on_teeth[patch.samples.faces]]
    for body in bodies:
        points = points[~body.covers(points, _CELL)]
    points = patch.place.local(points)
    cells = np.clip(points[:, :2] / _CELL + _CELLS / 2, 0, _CELLS - 1).astype(int)
    top = highest(cells @ [_CELLS, 1], points[:, 2], _CELLS**2).reshape(_CELLS, _CELLS)
    # A floor that the scanner did not reach is as low as the lowest surface round it.
    floor = np.where(np.isnan(top), ndimage.minimum_filter(np.nan_to_num(top, nan=np.inf), 9), top)
    pad = int(np.abs(_LOOKS).max())
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(np.nan_to_num(top, nan=-99), pad, constant_values=-99), top.shape
    )
    walls = windows[pad + _LOOKS[..., 0], pad + _LOOKS[..., 1]].max(axis=0)
    depth = np.maximum(np.sort(walls, axis=0)[1] - floor, 0)
    pits, count = ndimage.label(depth > _LEAST_DEPTH)
    found = []
    for pit in (pits == number for number in range(1, count + 1)):
        centre = (np.average(np.argwhere(pit), axis=0, weights=depth[pit]) + 0.5 - _CELLS / 2) * _CELL
        if pit.sum() * _CELL**2 >= _LEAST_AREA and np.abs(centre).max() < SEARCH_REACH:
            origin = patch.place.to_scan(np.append(centre, np.mean(floor[pit] + depth[pit] / 2)))
            found.append((depth[pit].sum(), Frame(origin, patch.place.axes)))
    return [frame for _, frame in sorted(found, key=lambda pit: -pit[0])[:_MOST_PITS]]


def _fit_funnel(patch: Patch, pit: Frame, bodies: Sequence[Hardware]) -> Funnel | None:
    def lip(frame: Frame) -> Rim | None:
        rim = trace_rim(mucosa_profiles(patch, frame, None, bodies))
        return rim if rim and rim.kind == "lip" and rim.seen.mean() >= _SEEN_SHARE else None

    if (rim := lip(pit)) is None:
        return None
    inside = _inside(patch.samples, pit, rim)
    if len(inside) < LEAST_SAMPLES:
        return None
    fitted = _wall_axis(inside, pit)
    frame = fitted if fitted and degrees_between(fitted.up, pit.up) < MOST_TILT else pit
    if platform := find_connection(inside, frame):
        frame = patch.place.moved(platform.platform, platform.axis)
    else:
        frame = frame.raised(np.percentile(frame.local(inside.points)[:, 2], 1))
        frame = patch.place.moved(frame.origin, frame.up)
    return Funnel(frame, rim, platform) if (rim := lip(frame)) else None


def _inside(samples: Samples, frame: Frame, rim: Rim) -> Samples:
    """The samples on a funnel's floor and wall, also where the wall runs under the lip."""
    r, azimuth, z = frame.cylindrical(samples.points)
    radius, height = (np.interp(azimuth, AZIMUTHS, values, period=2 * np.pi) for values in (rim.radii, rim.heights))
    near = (z < height - _UNDER_LIP) & (r < radius + _UNDER_LIP)
    # A cast's underside lies below a break in the heights.
    heights = np.sort(z[near])
    breaks = heights[1:][np.diff(heights) > 1]
    return samples[near & (z >= breaks.max(initial=-np.inf))]


def _wall_axis(inside: Samples, start: Frame) -> Frame | None:
    """The line through the centres of the wall's sections, each of which may be oval and of any size."""

    def residuals(frame: Frame, scale: float) -> Residuals | None:
        polar = Polar.of(inside, frame)
        wall = (np.abs(polar.upward) < _LEVEL) & (polar.z > polar.z.min() + _OVER_FLOOR)
        if wall.sum() < LEAST_SAMPLES:
            return None
        z, double = polar.z[wall, None], 2 * polar.azimuth[wall, None]
        knots = np.arange(z.min(), z.max() + 0.5, 0.5)
        size = np.maximum(1 - np.abs(z - knots) / 0.5, 0)
        oval = np.hstack([np.cos(double), np.sin(double)])
        flare = np.clip(-polar.upward[wall] / polar.radial[wall], -1, 2).mean()
        normals = polar.normals(wall, np.ones(len(z)), np.full(len(z), -flare))
        found = Residuals.to_planes(polar.r[wall], polar.points[wall], normals)
        return found.without(np.hstack([size, oval, oval * z]), scale)

    return robust_fit(start, residuals, _SCALES, _STIFFNESS)
