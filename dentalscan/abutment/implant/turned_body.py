"""Recognising a healing abutment or a round scan body by its shape alone, whatever its label."""

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.axes import Turned, align_axis
from dentalscan.abutment.implant.fitting import Residuals, annealing, robust_fit
from dentalscan.abutment.implant.outline import (
    LEAST_SAMPLES,
    SECTORS,
    STEEP,
    STEP,
    Outline,
    Polar,
    closed_outline,
    fit_outline,
    machined_wall,
)
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.surfaces import sample_evenly, with_smooth_normals
from dentalscan.mesh.arrays import max_by
from dentalscan.mesh.mesh import Mesh

# All lengths are in millimetres.
_MACHINED_WITHIN = 0.07  # of its outline lies a machined surface, with a scanner's noise
_SCALES = annealing(0.3, _MACHINED_WITHIN, 5)
_MOST_RESIDUAL = 0.05  # root mean square, of the scan from the outline
_EXACT = 0.018  # a median residual that no tooth has
_ROUND_SHARE = 0.8  # of the surface that must lie on the outline; a cusp can be three quarters round
_EXACT_ROUND_SHARE = 0.6  # the same for an exact fit, so that a body may have a broad flat
_WALL_SHARE = 0.4  # of the way round that the wall must show
_LID_SHARE = 0.75  # of the way round that the top must show
_WIDEST = 4.4  # the radius of the widest healing abutment
_LEAST_RADIUS = 1.2  # of a wall; the screw channel lies inside it
_MOST_FLARE = 1.2  # by which a wall may stray from its usual radius
_MUCOSA_RING = (0.25, 0.55)  # outside the wall
_CLEAR_OF_MUCOSA = 0.5  # Lower down, steep mucosa would pass for wall and tilt the axis.
_SURE_WALL = 1.2  # below the top
_PROUD = 0.2  # above the mucosa
_DEEPEST_BEVEL = 2.5  # below the top, to which level surface belongs to the top
_LONGEST_WALL = 12.0  # below the top
_DOME = 0.8  # of the top, outside its highest ring
_CAP_STANDS = 3.0  # above the mucosa at most, where a scan body stands taller


def fit_turned_body(turned: Turned, on_teeth: np.ndarray) -> Hardware | None:
    """Fit an axis and a free outline, or None for what is not machined. `on_teeth` marks the samples of neighbours."""
    radius = turned.radius
    samples = turned.samples[turned.frame.cylindrical(turned.samples.points)[0] < radius + _MUCOSA_RING[1]]
    mucosa = _mucosa_around(Polar.of(turned.samples[~on_teeth], turned.frame), radius)

    def residuals(frame: Frame, scale: float) -> Residuals | None:
        polar = Polar.of(samples, frame)
        top, wall = _top_and_wall(polar, radius, scale)
        if top.sum() < LEAST_SAMPLES or polar.coverage(top) < _LID_SHARE:
            return None
        wall &= polar.z > np.minimum(mucosa[polar.sector] + _CLEAR_OF_MUCOSA, polar.z[top].max() - _SURE_WALL)
        if wall.sum() < LEAST_SAMPLES:
            return None
        lid, side = fit_outline(polar, top, scale, wall=False), fit_outline(polar, wall, scale, wall=True)
        # Anything but a turned body is given up as soon as most of it lies off its own outline.
        found = lid.residuals + side.residuals
        return found if np.median(np.abs(found.values)) < scale else None

    frame = robust_fit(turned.frame, residuals, _SCALES)
    if frame is None:
        return None
    polar = Polar.of(samples, frame)
    top, wall = _top_and_wall(polar, radius, _MACHINED_WITHIN)
    if min(top.sum(), wall.sum()) < LEAST_SAMPLES:
        return None
    lid, side = (fit_outline(polar, each, _MACHINED_WITHIN, wall=each is wall) for each in (top, wall))
    if not len(lid.values):
        return None
    height, distances = _summit(lid), np.full(len(top), np.inf)
    distances[top], distances[wall] = np.abs(lid.residuals.values), np.abs(side.residuals.values)
    frame = frame.raised(height)
    heights, radii = machined_wall(Polar.of(turned.samples, frame), wall_range(radius))
    if not len(heights) or radii.max() > _WIDEST:
        return None
    exposed = (polar.r < radius + _MACHINED_WITHIN * 2) & (polar.r > 0.4 * radius) & (polar.z < height + STEP * 2)
    exposed &= polar.z > np.minimum(mucosa[polar.sector], height - _PROUD)
    on_outline = distances < _MACHINED_WITHIN
    is_proud = min((mucosa < height - _PROUD).mean(), polar.coverage(wall & on_outline)) >= _WALL_SHARE
    has_lid = polar.coverage(top & on_outline & (polar.r > radius / 2)) >= _LID_SHARE
    if not (is_proud and has_lid and (exposed & on_outline).sum() > LEAST_SAMPLES):
        return None
    residual = float(np.sqrt(np.mean(distances[exposed & (distances < STEP)] ** 2)))
    least_share = _EXACT_ROUND_SHARE if np.median(distances[top | wall]) < _EXACT else _ROUND_SHARE
    if residual > _MOST_RESIDUAL or on_outline[exposed].mean() < least_share:
        return None
    return Hardware(frame, *closed_outline(heights, radii), residual, bool(height - mucosa.max() < _CAP_STANDS))


def is_turned_body(crown: Mesh, place: Frame) -> bool:
    """Whether what was numbered as a tooth is a healing abutment or a turned scan body."""
    turned = align_axis(with_smooth_normals(sample_evenly(crown, 12, 1500)), place)
    return bool(turned and fit_turned_body(turned, np.zeros(len(turned.samples), bool)))


def wall_range(radius: float) -> tuple[float, float]:
    """The radii between which the wall of a body of about this radius runs, outside its screw channel."""
    return max(radius - _MOST_FLARE, _LEAST_RADIUS), radius + _MOST_FLARE


def _summit(lid: Outline) -> float:
    """The top's height. A scanner rounds a dome off at the screw's recess, so its slope is carried on to there."""
    peak = int((lid.values > lid.values.max() - _EXACT).argmax())
    dome = (lid.places > lid.places[peak]) & (lid.places < min(lid.places[peak] + _DOME, lid.places[-1] - _DOME / 2))
    if dome.sum() < 3:
        return float(lid.values.max())
    edge = np.polyval(np.polyfit(lid.places[dome], lid.values[dome], 1), max(lid.places[peak] - STEP / 2, 0))
    return float(np.clip(edge, lid.values.max() - _EXACT, lid.values.max() + _MACHINED_WITHIN / 2))


def _top_and_wall(polar: Polar, radius: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The samples that may be on the body's top, and on its side. A neighbour may overhang the top on one side."""
    level = (np.abs(polar.upward) >= STEEP) & (polar.r < radius + STEP / 2)
    ring = (polar.r / (2 * STEP)).astype(int)
    rings = int(ring.max(initial=0)) + 1
    tops = max_by((ring * SECTORS + polar.sector)[level], polar.z[level], rings * SECTORS).reshape(rings, SECTORS)
    seen = np.isfinite(tops).sum(1)
    ceiling = np.sort(tops, axis=1)[np.arange(rings), seen // 2]
    roof = ceiling[(seen >= 3) & (np.arange(1, rings + 1) * 2 * STEP < radius)].max(initial=-np.inf)
    top = level & (np.abs(polar.z - ceiling[ring]) < STEP + 2 * scale) & (polar.z > roof - _DEEPEST_BEVEL)
    below_roof = (polar.z > roof - _LONGEST_WALL) & (polar.z < roof + STEP)
    return top, polar.on_wall & (polar.r > wall_range(radius)[0]) & below_roof


def _mucosa_around(polar: Polar, radius: float) -> np.ndarray:
    """(SECTORS,) height of the mucosa just outside a body. Where none is seen, the others' median."""
    ring = (polar.r > radius + _MUCOSA_RING[0]) & (polar.r < radius + _MUCOSA_RING[1])
    heights = max_by(polar.sector[ring], polar.z[ring], SECTORS)
    return np.nan_to_num(heights, nan=np.nanmedian(heights) if ring.any() else polar.z.min(initial=0))
