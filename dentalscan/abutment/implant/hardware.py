"""Healing abutments and scan bodies that stand in a gap, known by their shape and not by their labels."""

from dataclasses import dataclass, replace

import numpy as np

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.outline import STEP, straightened, trace
from dentalscan.abutment.implant.revolution import SECTORS, Polar, Turned, align_axis
from dentalscan.abutment.measure.sections import highest
from dentalscan.abutment.pose import MOST_TILT
from dentalscan.abutment.site.patch import Patch
from dentalscan.abutment.surfaces import sample_evenly, with_smooth_normals
from dentalscan.mesh.mesh import transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA

_MACHINED_WITHIN = 0.07  # mm
_MOST_RESIDUAL = 0.05  # mm
_CAP_STANDS = 3.0  # mm above the gum at most, where a scan body stands taller


@dataclass(frozen=True, eq=False)
class Hardware:
    """A body about an axis. The frame's origin is on top, and `radii` is its outline at the rising `heights`.

    `residual` is the scan's root mean square distance from the fitted shape, in millimetres. `shapes_gum` says
    that it is a healing abutment, so that gum which touches it has the width that the abutment must fill.
    """

    frame: Frame
    heights: np.ndarray
    radii: np.ndarray
    residual: float
    shapes_gum: bool = False

    @property
    def diameter(self) -> float:
        """Where it is widest."""
        return 2 * float(self.radii.max())

    def covers(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Which (N, 3) points of the scan are on it, in it or under it."""
        r, _, z = self.frame.cylindrical(points)
        return (z < 0.5) & (r < np.interp(z, self.heights, self.radii, left=self.diameter / 2) + margin)


def find_hardware(patch: Patch, candidates: list[Turned]) -> Hardware | None:
    """The turned body that stands proud of the gum nearest the site's centre, if there is one."""
    bodies = [fit_hardware(turned, patch.on_other_teeth(turned.samples)) for turned in candidates]
    upright = [body for body in bodies if body and degrees_between(body.frame.up, patch.site.axes[2]) < MOST_TILT]
    upright.sort(key=lambda body: body.residual)
    return min(upright, key=lambda body: round(abs(patch.site.local(body.frame.origin)[0]) / 4), default=None)


def fit_hardware(turned: Turned, on_teeth: np.ndarray) -> Hardware | None:
    """Fit an axis and a free outline, or None for what is not machined. `on_teeth` marks the samples of neighbours."""
    frame, radius = turned.frame, turned.radius
    samples = turned.samples[frame.cylindrical(turned.samples.points)[0] < radius + 0.6]
    gum = _gum_around(Polar.of(turned.samples[~on_teeth], frame), radius)
    for scale in (0.3, 0.15, 0.1, 0.07, 0.07):
        polar = Polar.of(samples, frame)
        top, wall = _top_and_wall(polar, radius, scale)
        if top.sum() < 30:
            return None
        # Steep gum would pass for wall and tilt the axis.
        wall &= polar.z > np.minimum(gum[polar.sector] + 0.5, polar.z[top].max() - 1.2)
        if wall.sum() < 30:
            return None
        frame = straightened(frame, [trace(polar, top, scale, wall=False), trace(polar, wall, scale, wall=True)], scale)
    return _machined(Polar.of(samples, frame), frame, radius, gum)


def _machined(polar: Polar, frame: Frame, radius: float, gum: np.ndarray) -> Hardware | None:
    """The body about a fitted axis, if it stands proud of the gum and is rounder than any tooth."""
    top, wall = _top_and_wall(polar, radius, _MACHINED_WITHIN)
    if top.sum() < 30 or wall.sum() < 30:
        return None
    lid, side = trace(polar, top, _MACHINED_WITHIN, wall=False), trace(polar, wall, _MACHINED_WITHIN, wall=True)
    if not (len(lid.values) and len(side.values)):
        return None
    height, misses = lid.values.max(), np.full(len(top), np.inf)
    misses[top], misses[wall] = np.abs(lid.misses), np.abs(side.misses)
    heights, radii = _carried_down(side.places - height, side.values)
    exposed = (polar.r < radii.max() + 0.15) & (polar.r > 0.4 * radius) & (polar.z < height + 0.5)
    exposed &= polar.z > np.minimum(gum[polar.sector], height - 0.25)
    on_outline = misses < _MACHINED_WITHIN
    proud = (gum < height - 0.2).mean() >= 0.4 and polar.coverage(wall & on_outline) >= 0.4
    has_lid = polar.coverage(top & on_outline & (polar.r > 0.5 * radius)) >= 0.75
    if not (proud and has_lid and (exposed & on_outline).sum() > 50):
        return None
    residual = float(np.sqrt(np.mean(misses[exposed & (misses < 0.2)] ** 2)))
    # A cusp can be three quarters round. A scan body with a broad flat is no rounder, but the rest of it is exact.
    least_share = 0.6 if np.median(misses[top | wall]) < 0.018 else 0.8
    if residual > _MOST_RESIDUAL or on_outline[exposed].mean() < least_share:
        return None
    return Hardware(frame.raised(height), heights, radii, residual, bool(height - gum.max() < _CAP_STANDS))


def without_hardware(segmentation: Segmentation, body: Hardware, tooth: int) -> Segmentation:
    """Take tooth numbers off a body, and off the gum around it where that shares its number."""
    mesh, labels = segmentation.mesh, segmentation.labels.copy()
    numbered = np.flatnonzero(labels)
    covered = numbered[body.covers(mesh.centroids[numbered], 0.15)]
    if not len(covered):
        return segmentation
    if mesh.areas[covered[labels[covered] == tooth]].sum() > 0.25 * mesh.areas[labels == tooth].sum():
        labels[labels == tooth] = GINGIVA
    labels[covered] = GINGIVA
    return replace(segmentation, labels=labels)


def unlabel_hardware(segmentation: Segmentation) -> Segmentation:
    """Take the number off every "tooth" that is a healing abutment or a turned scan body."""
    to_scan = np.linalg.inv(segmentation.pose)
    labels = segmentation.labels.copy()
    for number in np.flatnonzero(np.bincount(labels))[1:].tolist():
        samples = with_smooth_normals(sample_evenly(segmentation.mesh.submesh(labels == number), 12, 1500))
        frame = Frame(transform_points(to_scan, segmentation.arch.centre(number)), segmentation.pose[:3, :3])
        turned = align_axis(samples, frame)
        if turned and fit_hardware(turned, np.zeros(len(turned.samples), bool)):
            labels[labels == number] = GINGIVA
    return segmentation if (labels == segmentation.labels).all() else replace(segmentation, labels=labels)


def _carried_down(heights: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An outline squared off at the top, and continued along its taper for the side on which the gum is lowest."""
    # A step outwards, well below the top, is the wall of a funnel around the body.
    steps = np.flatnonzero((-np.diff(radii) > 0.15) & (heights[1:] < -1.2))
    first = steps[-1] + 1 if len(steps) else 0
    heights, radii = heights[first:], radii[first:]
    radii = np.where(heights > -0.8, radii[heights > min(heights[-1], 0) - 1].max(), radii)
    low = (heights < heights[0] + 1.5) & (heights < -0.6)
    taper = np.clip(np.polyfit(heights[low], radii[low], 1)[0], 0, 0.2) if low.sum() >= 4 else 0
    return np.append(heights[0] - 3, heights), np.append(radii[0] - 3 * taper, radii)


def _top_and_wall(polar: Polar, radius: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The samples that may be on the body's top, and on its side. A neighbour may overhang the top on one side."""
    level = (np.abs(polar.upward) >= 0.75) & (polar.r < radius + 0.1)
    ring = (polar.r / (2 * STEP)).astype(int)
    rings = int(ring.max(initial=0)) + 1
    tops = highest((ring * SECTORS + polar.sector)[level], polar.z[level], rings * SECTORS).reshape(rings, SECTORS)
    seen = np.isfinite(tops).sum(1)
    ceiling = np.sort(tops, axis=1)[np.arange(rings), seen // 2]
    roof = ceiling[(seen >= 3) & (np.arange(1, rings + 1) * 2 * STEP < radius)].max(initial=-np.inf)
    top = level & (np.abs(polar.z - ceiling[ring]) < 0.2 + 2 * scale) & (polar.z > roof - 2.5)
    return top, polar.on_wall & (polar.r > max(radius - 1.2, 1.2)) & (polar.z > roof - 12) & (polar.z < roof + 0.3)


def _gum_around(polar: Polar, radius: float) -> np.ndarray:
    """(SECTORS,) height of the gum just outside a body. Where none is seen, the others' median."""
    ring = (polar.r > radius + 0.25) & (polar.r < radius + 0.55)
    heights = highest(polar.sector[ring], polar.z[ring], SECTORS)
    return np.nan_to_num(heights, nan=np.nanmedian(heights) if ring.any() else polar.z.min(initial=0))
