"""Registering a library file to the scan bodies in a scan, by point-to-plane ICP."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.fitting import Residuals, annealing, robust_fit
from dentalscan.abutment.implant.outline import LEAST_SAMPLES, Polar, closed_outline, fit_outline, machined_wall
from dentalscan.abutment.implant.sources.library import Library
from dentalscan.abutment.implant.turned_body import wall_range
from dentalscan.abutment.pose import MOST_TILT
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.patch import Patch
from dentalscan.abutment.site.surfaces import Samples

# All lengths are in millimetres.
MOST_RESIDUAL = 0.1  # of the scan from its library file; a worse fit gives no position
_MOST_ROUGH_DISTANCE = 0.35  # of the head from the scan, on average, after the rough fit
_REACH = 0.5  # from the library's surface, within which the scan is held against it
_MATCHED = 0.12  # A sample further along the surface from the library's nearest lies where the library has none.
_PARALLEL = 0.8  # the cosine between normals of one surface
_CHANNEL_MARGIN = 0.15  # Scanners close the screw channel with a guess.
_JUDGED = 2.5  # below the top, which is always clear of the mucosa
_SEEN_WITHIN = 0.35  # of the scan, for a point of the library's head to count as scanned
_SEEN_SHARE = 0.75  # of the head that must have been scanned
_SEARCHED = 3.0  # round the library's wall
_TURNS = np.arange(12) * np.pi / 6
_ROUGH, _FINE = annealing(2.0, 0.2, 7), annealing(0.3, 0.08, 6)
_DAMPING = 0.1  # of the fit, which would otherwise spin a nearly round head


def register_library(patch: Patch, library: Library, axis: Frame) -> Hardware | None:
    """Lay the library's head on the highest surface near an axis, if it goes there. The residual says how well."""
    r, _, z = axis.cylindrical(patch.samples.points)
    if len(near := z[r < library.radii[-1] + _MATCHED]) < LEAST_SAMPLES:
        return None
    right_handed = np.stack([np.cross(axis.axes[1], axis.up), *axis.axes[1:]])
    start = Frame(axis.raised(np.percentile(near, 99)).origin, right_handed)
    samples = patch.samples[r < library.radii.max() + _SEARCHED]
    tree = cKDTree(samples.points, balanced_tree=False)
    distance, frame = _rough_fit(samples, tree, library, start)
    if distance > _MOST_ROUGH_DISTANCE or degrees_between(frame.up, patch.place.up) > MOST_TILT:
        return None
    body = _fine_fit(samples, library, frame)
    return body if body and (_head_distances(tree, library, body.frame) < _SEEN_WITHIN).mean() >= _SEEN_SHARE else None


def summit_axis(patch: Patch, library: Library) -> list[Frame]:
    """An upright axis through the highest thing in the gap, for a body with flat sides, which gets no votes."""
    free = patch.samples.points[~patch.on_teeth[patch.samples.faces]]
    if not len(free):
        return []
    highest = free[patch.place.local(free)[:, 2].argmax()]
    return [Frame(free[np.linalg.norm(free - highest, axis=1) < 2 * library.radii.max()].mean(0), patch.place.axes)]


def _head_distances(tree: cKDTree, library: Library, frame: Frame) -> np.ndarray:
    return np.minimum(tree.query(frame.to_scan(library.head.points), distance_upper_bound=1)[0], 1)


def _rough_fit(samples: Samples, tree: cKDTree, library: Library, start: Frame) -> tuple[float, Frame]:
    """Draw the library's head onto the scan from its best turns about the axis. Returns the mean distance too."""
    head = library.head

    def distance(frame: Frame) -> float:
        return float(_head_distances(tree, library, frame).mean())

    def residuals(frame: Frame, _scale: float) -> Residuals:
        offsets = frame.local(samples.points[tree.query(frame.to_scan(head.points))[1]]) - head.points
        return Residuals.to_planes(np.einsum("ni,ni->n", offsets, head.normals), head.points, head.normals)

    fits: list[tuple[float, Frame]] = []
    for turned in sorted((start.twisted(np.array([0, 0, turn, 0, 0, 0])) for turn in _TURNS), key=distance)[:3]:
        frame = robust_fit(turned, residuals, _ROUGH, _DAMPING) or turned
        fits.append((distance(frame), frame))
        if fits[-1][0] > _MOST_ROUGH_DISTANCE + _MATCHED:  # No other turn would gain that much.
            break
    return min(fits, key=lambda fit: fit[0])


def _fine_fit(samples: Samples, library: Library, rough: Frame) -> Hardware | None:
    """Fit the scan to the library where that has a surface, and below a mere head to the body's own round wall."""
    radius, bottom = float(library.radii.max()), float(library.heights[0])
    samples = samples[rough.cylindrical(samples.points)[0] < wall_range(radius)[1] + _REACH]

    def shank(polar: Polar) -> tuple[np.ndarray, np.ndarray]:
        heights, radii = machined_wall(polar, wall_range(float(library.radii[0])))
        below = (heights < bottom) & (heights > -library.top)
        return heights[below], radii[below]

    def on_library(polar: Polar, frame: Frame) -> tuple[Residuals, np.ndarray]:
        outside = polar.r - np.interp(polar.z, library.heights, library.radii)
        near = (outside < _REACH) & (polar.r > library.bore + _CHANNEL_MARGIN) & (polar.z > bottom) & (polar.z < _REACH)
        distances, nearest = library.tree.query(polar.points[near], distance_upper_bound=_REACH)
        near[near] = np.isfinite(distances)
        matches, distances = library.samples[nearest[np.isfinite(distances)]], distances[np.isfinite(distances)]
        along = np.einsum("ni,ni->n", polar.points[near] - matches.points, matches.normals)
        cosines = np.abs(np.einsum("ni,ni->n", samples.normals[near] @ frame.axes.T, matches.normals))
        kept = (distances**2 - along**2 < _MATCHED**2) & (cosines > _PARALLEL)
        return Residuals.to_planes(along[kept], matches.points[kept], matches.normals[kept]), matches.points[kept, 2]

    def residuals(frame: Frame, scale: float) -> Residuals | None:
        polar = Polar.of(samples, frame)
        found = on_library(polar, frame)[0]
        if len(found.values) < LEAST_SAMPLES:
            return None
        heights, radii = shank(polar)
        if len(heights):
            wall = polar.on_wall & (polar.z > heights[0]) & (polar.z < bottom)
            wall &= np.abs(polar.r - np.interp(polar.z, heights, radii)) < 2 * scale
            if wall.sum() >= LEAST_SAMPLES:
                found += fit_outline(polar, wall, scale, wall=True).residuals
        return found

    if (frame := robust_fit(rough, residuals, _FINE, _DAMPING)) is None:
        return None
    polar = Polar.of(samples, frame)
    found, depths = on_library(polar, frame)
    if len(judged := found.values[depths > -_JUDGED]) < LEAST_SAMPLES:
        return None
    heights, radii = shank(polar)
    outline = closed_outline(np.append(heights, library.heights), np.append(radii, library.radii))
    return Hardware(frame, *outline, float(np.sqrt(np.mean(judged**2))))
