"""The mucosa as it is seen from above along each bearing, going outwards from an axis."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.measure.sections import BEARINGS, Fan, crossings, cut_fan, on_bearings
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.patch import Patch
from dentalscan.mesh.arrays import max_by

RADIAL_STEP = 0.02  # mm
RADII = np.arange(0.3, 6.5, RADIAL_STEP)

_BLEND = 0.1  # mm over which a body's wall blends into the mucosa
_NOISE_REACH = 2.5  # times the body's residual, which widens that blend
_LABEL_DOUBT = 2.0  # mm above the mucosa up to which a surface that is numbered as a tooth may be mucosa too
_BESIDE_BODY = 0.5  # mm outside a body, within which an underside may show
_UNDER_BODY = 2.5  # mm below the mucosa there, beyond which a surface is that underside
_STEP_HEIGHT = 0.6  # mm between neighbouring radii that needs a wall to be believed
_WALL_WITHIN = 1.0  # mm, since a wall may be undercut
_CLIFF_STEPS = 5  # radial steps within which the side of an unknown body falls
_CLIFF_DROP = 0.5  # mm by which it falls
_CLIFF_REACH = 4.5  # mm from the axis, within which it stands
_CLIFF_SHARE = 0.75  # of the bearings


@dataclass(frozen=True, eq=False)
class Profiles:
    """(BEARINGS, R) `heights` at RADII, NaN where nothing was seen, and which of them are `on_teeth`.

    `wall` is the (BEARINGS,) radius of the body that stands on the axis, where each profile starts, or None.
    """

    heights: np.ndarray
    on_teeth: np.ndarray
    wall: np.ndarray | None


def mucosa_profiles(patch: Patch, frame: Frame, hardware: Hardware | None, others: Sequence[Hardware] = ()) -> Profiles:
    """The top layer of mucosa about a frame's axis, without the `hardware` on it or the `others` beside it."""
    fan = cut_fan(frame.local_mesh(patch.mesh), RADII[-1])
    segment, index, z = crossings(fan.segments, RADII)
    bearing, on_tooth = fan.bearings[segment], patch.on_teeth[fan.faces[segment]]
    free = np.ones(len(z), bool)
    for body in filter(None, (hardware, *others)):
        free &= ~body.covers(
            frame.to_scan(on_bearings(bearing, RADII[index], z)), _BLEND + _NOISE_REACH * body.residual
        )

    cells = bearing * len(RADII) + index

    def top(chosen: np.ndarray, sign: int = 1) -> np.ndarray:
        return sign * max_by(cells[chosen], sign * z[chosen], BEARINGS * len(RADII)).reshape(BEARINGS, -1)

    # Mucosa under a crown's bulge has two layers above it. What has one is an underside, such as a cast's base.
    mucosa = top(free & ~on_tooth)
    layers = np.bincount(cells[free & (z > mucosa.ravel()[cells] + 1e-6)], minlength=mucosa.size)
    mucosa[layers.reshape(mucosa.shape) % 2 == 1] = np.nan
    # A tooth's label may run down a funnel's wall, so its lowest layer carries the profile a little further.
    tooth = top(free & on_tooth, -1)
    on_teeth = np.isnan(mucosa) & (tooth < np.fmax.accumulate(mucosa, axis=1) + _LABEL_DOUBT)
    heights = _without_undersides(np.where(on_teeth, tooth, mucosa), fan)
    if hardware:
        # Under a body that narrows, the ridge's own underside may show.
        beside = hardware.diameter / 2 + _BESIDE_BODY > RADII
        heights[beside & (heights < np.fmax.reduce(heights[:, beside], axis=1)[:, None] - _UNDER_BODY)] = np.nan
        return Profiles(heights, on_teeth, _wall_radii(heights, frame, hardware))
    feet = _cliff_feet(heights)
    if (feet > 0).mean() < _CLIFF_SHARE:
        return Profiles(heights, on_teeth, None)
    wall = RADII[np.where(feet > 0, feet, int(np.median(feet[feet > 0])))] - _CLIFF_STEPS * RADIAL_STEP
    return Profiles(np.where(wall[:, None] + 1.5 * _BLEND < RADII, heights, np.nan), on_teeth, wall)


def _wall_radii(heights: np.ndarray, frame: Frame, hardware: Hardware) -> np.ndarray:
    """The radius of a known body's wall, at the height of the first mucosa on each bearing."""
    bearings, first = np.arange(BEARINGS), np.isfinite(heights).argmax(1)
    points = frame.to_scan(on_bearings(bearings, RADII[first], np.nan_to_num(heights[bearings, first])))
    return np.maximum(RADII[first] - hardware.clearance(points), RADII[0])


def _cliff_feet(heights: np.ndarray) -> np.ndarray:
    """The index just beyond each bearing's first sheer drop, which is the side of an unknown body. Zero if none."""
    drops = (heights[:, :-_CLIFF_STEPS] - heights[:, _CLIFF_STEPS:] > _CLIFF_DROP) & (
        RADII[_CLIFF_STEPS:] < _CLIFF_REACH
    )
    past = (np.cumsum(drops, axis=1) > 0) & ~drops
    return np.where(past.any(1), past.argmax(1) + _CLIFF_STEPS - 1, 0)


def _without_undersides(heights: np.ndarray, fan: Fan) -> np.ndarray:
    """Drop what shows through a hole in the scan: a stretch that lies below a step with no wall in it."""
    heights = heights.copy()
    for bearing in np.flatnonzero((np.abs(np.diff(heights)) > _STEP_HEIGHT).any(1)):
        row = heights[bearing]
        steps = np.flatnonzero(np.abs(np.diff(row)) > _STEP_HEIGHT)
        middles = (row[steps] + row[steps + 1])[:, None] / 2
        (r0, z0), (r1, z1) = fan.segments[fan.bearings == bearing].transpose(1, 2, 0)
        walled = ((z0 > middles) != (z1 > middles)) & (np.abs((r0 + r1) / 2 - RADII[steps, None]) < _WALL_WITHIN)
        steps = steps[~walled.any(1)]
        rises = row[steps + 1] > row[steps]
        sunken = np.append(False, ~rises) | np.append(rises, False)
        row[sunken[np.searchsorted(steps, np.arange(len(row)))]] = np.nan
    return heights
