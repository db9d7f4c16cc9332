"""Open funnels in the mucosa. One gives its implant's centre and axis, and a least depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.connection import find_connection
from dentalscan.abutment.implant.fitting import Residuals, annealing, robust_fit
from dentalscan.abutment.implant.outline import LEAST_SAMPLES, SECTORS, Polar, fit_outline
from dentalscan.abutment.measure.profiles import RADII, mucosa_profiles
from dentalscan.abutment.measure.rim import ABOVE_PLATFORM, Rim, trace_rim
from dentalscan.abutment.measure.sections import AZIMUTHS
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.patch import SEARCH_REACH, Patch
from dentalscan.abutment.site.surfaces import Samples
from dentalscan.mesh.arrays import max_by
from dentalscan.mesh.topology import components

# All lengths are in millimetres.
_CELL = 0.4  # the side of a cell in the height map
_CELLS = 50  # along each side of the map
_LOOKS = np.rint(np.arange(2, 12)[:, None, None] * [[np.cos(a), np.sin(a)] for a in np.arange(12) * np.pi / 6]).astype(
    int
)  # cells out to the widest funnel's lip, in twelve directions
_HOLE_CELLS = 9  # across the widest hole whose floor is taken from its edge
_LEAST_DEPTH = 0.4  # a shallower hollow is the ordinary unevenness of mucosa
_LEAST_AREA = 1.5  # square millimetres of a hollow
_MOST_PITS = 3  # hollows that are tried at one place
_LEAST_WALL = 0.6  # from a funnel's floor to its rim
_MOST_OVALITY = 2.5  # the rim's largest radius over its smallest
_SOCKET = 0.8  # the radius of a cover screw's socket, outside which the floor is read
_FLOOR_PERCENTILE = 3  # of the floor's heights, so that one stray sample does not set it
_LIP = 0.3  # below the rim, which is left out of the wall
_UNDERCUT = 2.0  # the most that a wall may be hidden from above
_JOINED = 0.4  # between samples of one piece of surface
_FINEST = 0.07  # the last scale of the fit, about a scanner's noise
_SCALES = (*annealing(0.5, 0.15, 6), *[_FINEST] * 3)
_UNDER_LIP = 0.5  # The wall is fitted from this far below its rounded lip
_OVER_FLOOR = 0.3  # down to this far above its rounded floor.
_STEEP = 0.75  # the most of a wall's normal that lies along the axis
_WALL_SHARE = 0.6  # of the way round that the wall must show
_ALL_ROUND = 0.8  # of the sectors
_KNOT = 0.5  # between the heights at which the wall's size is free
_UPRIGHT = 5.0  # the weight of the occlusal direction, which a wall too short to show a tilt leaves standing


@dataclass(frozen=True, eq=False)
class Funnel:
    """A `frame` on the funnel's axis, at the level of its floor, and the `rim` in that frame.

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
    points, covered = patch.samples.points, patch.on_teeth[patch.samples.faces]
    for body in bodies:
        covered = covered | body.covers(points, _CELL)
    points = patch.place.local(points)
    cells = np.clip(points[:, :2] / _CELL + _CELLS / 2, 0, _CELLS - 1).astype(int) @ [_CELLS, 1]
    top = max_by(cells[~covered], points[~covered, 2], _CELLS**2).reshape(_CELLS, _CELLS)
    # A floor that the scanner did not reach is as low as the lowest surface round it. A tooth has no floor.
    floor = np.where(np.isnan(top), ndimage.minimum_filter(np.nan_to_num(top, nan=np.inf), _HOLE_CELLS), top)
    floor.flat[cells[covered]] = np.inf
    pad = int(np.abs(_LOOKS).max())
    padded = np.pad(np.nan_to_num(top, nan=-np.inf), pad, constant_values=-np.inf)
    walls = sliding_window_view(padded, top.shape)[pad + _LOOKS[..., 0], pad + _LOOKS[..., 1]].max(axis=0)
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
    if (rough := _traced(patch, pit, bodies)) is None:
        return None
    inside, below_lip = _inside(patch.samples, rough)
    frame = _wall_axis(inside[below_lip > _UNDER_LIP], rough.frame) or pit
    if platform := find_connection(inside, frame):
        frame = frame.moved(platform.platform, platform.axis)
    return _traced(patch, patch.place.moved(frame.origin, frame.up), bodies, platform)


def _traced(
    patch: Patch, frame: Frame, bodies: Sequence[Hardware], platform: ImplantPose | None = None
) -> Funnel | None:
    """The funnel about an axis, if a lip runs round it and is deep and round enough to have held an abutment."""
    profiles = mucosa_profiles(patch, frame, None, bodies)
    rim = trace_rim(profiles, ABOVE_PLATFORM if platform else -np.inf)
    if rim is None or rim.kind != "lip" or rim.radii.max() > _MOST_OVALITY * rim.radii.min():
        return None
    within = (min(_SOCKET, rim.radii.min() / 2) < RADII) & (rim.radii[:, None] >= RADII)
    floor = 0.0 if platform else float(np.nanpercentile(profiles.heights[within], _FLOOR_PERCENTILE))
    if np.median(rim.heights) - floor < _LEAST_WALL:
        return None
    return Funnel(frame.raised(floor), rim.raised(-floor), platform)


def _inside(samples: Samples, funnel: Funnel) -> tuple[Samples, np.ndarray]:
    """The samples on a funnel's floor and wall, also where that runs under the lip, and their depths below the rim."""
    r, azimuth, z = funnel.frame.cylindrical(samples.points)
    rim = funnel.rim
    radius, height = (np.interp(azimuth, AZIMUTHS, values, period=2 * np.pi) for values in (rim.radii, rim.heights))
    near = np.flatnonzero((z < height - _LIP) & (z > -_UNDERCUT) & (r < radius + _UNDERCUT / 2))
    # With the lip left out, the ridge's flanks are pieces of their own, and none of them runs round the axis.
    pairs = cKDTree(samples.points[near]).query_pairs(_JOINED, output_type="ndarray")
    piece = components(pairs[np.einsum("ni,ni->n", *samples.normals[near][pairs.T]) > 0], len(near))
    sectors = np.bincount(np.unique(piece * SECTORS + Polar.of(samples[near], funnel.frame).sector) // SECTORS)
    kept = near[sectors[piece] >= _ALL_ROUND * sectors.max(initial=0)]
    return samples[kept], (height - z)[kept]


def _wall_axis(wall: Samples, start: Frame) -> Frame | None:
    """The line through the centres of the wall's sections, each of which may be oval and of any size."""

    def residuals(frame: Frame, scale: float) -> Residuals | None:
        polar = Polar.of(wall, frame)
        steep = (np.abs(polar.upward) < _STEEP) & (polar.z > _OVER_FLOOR) & (np.abs(polar.radial) > 0.5)
        if steep.sum() < LEAST_SAMPLES or polar.coverage(steep) < _WALL_SHARE:
            return None
        z, double = polar.z[steep, None], 2 * polar.azimuth[steep, None]
        size = np.maximum(1 - np.abs(z - np.arange(z.min(), z.max() + _KNOT, _KNOT)) / _KNOT, 0)
        oval = np.hstack([np.cos(double), np.sin(double)])
        normals = polar.normals(steep, np.ones(len(z)), polar.upward[steep] / polar.radial[steep])
        found = Residuals.to_planes(polar.r[steep], polar.points[steep], normals)
        found = found.without(np.hstack([size, oval, oval * z]), scale)
        # A floor that is square to the wall steadies the axis. A slanted one is too far off by now to count.
        floor = (np.abs(polar.upward) >= _STEEP) & (polar.z < _UNDERCUT / 2)
        if scale == _FINEST and floor.sum() >= LEAST_SAMPLES:
            found += fit_outline(polar, floor, scale, wall=False).residuals
        return found

    return robust_fit(start, residuals, _SCALES, prior=(start.up, _UPRIGHT))
