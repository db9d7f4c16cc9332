"""An implant's platform at the bottom of a funnel, known by the connection that opens in it.

A floor without one is never the platform: scanner software closes what it did not see with a plane or a bowl, and a
cover screw hides how far below it the platform is.
"""

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.fitting import Residuals, annealing, robust_fit
from dentalscan.abutment.implant.outline import LEAST_SAMPLES, Polar, fit_outline
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.surfaces import Samples

# All lengths are in millimetres.
_OPENINGS = (0.9, 2.2)  # radii: a screwdriver's socket is narrower than any connection
_WIDEST_LEDGE = 3.3  # radius of the widest platform
_FLAT = 0.93  # the least part along the axis of a ledge's normal, while the axis is rough
_LEVEL_WIDTH = 0.2  # within which samples count as one level
_MOST_LEVELS = 3  # levels that are tried as the platform
_RECESS = (0.15, 1.2)  # below the ledge, where the connection's wall is fitted
_LEAST_RECESS = 0.3  # the depth to which the connection must show all round
_ROUND_WITHIN = 0.1  # A hexagon's corners stand out by about this much.
_MOST_RESIDUAL = 0.06  # of a machined ledge from its plane
_ALL_ROUND = 0.75  # of the sectors
_SCALES = annealing(0.25, 0.05, 6)


def find_connection(inside: Samples, axis: Frame) -> ImplantPose | None:
    """The centre and normal of a flat ledge round a recess, among the samples `inside` a funnel about an axis."""
    for level in _flat_levels(Polar.of(inside, axis)):
        if pose := _fit_ledge(inside, axis.raised(level)):
            return pose
    return None


def _flat_levels(polar: Polar) -> list[float]:
    """Heights at which much level surface lies off the axis, highest first: the platform is above its connection."""
    heights = polar.z[(np.abs(polar.upward) > _FLAT) & (polar.r > _OPENINGS[0]) & (polar.r < _WIDEST_LEDGE)]
    levels: list[float] = []
    while len(heights) >= LEAST_SAMPLES and len(levels) < _MOST_LEVELS:
        levels.append(float(heights[(np.abs(heights[:, None] - heights[::3]) < _LEVEL_WIDTH).sum(1).argmax()]))
        heights = heights[np.abs(heights - levels[-1]) > 3 * _LEVEL_WIDTH]
    return sorted(levels, reverse=True)


def _ledge_and_recess(polar: Polar, scale: float) -> tuple[np.ndarray, np.ndarray]:
    ledge = (np.abs(polar.upward) > _FLAT) & (np.abs(polar.z) < 3 * scale) & (polar.r < _WIDEST_LEDGE)
    sunken = (polar.z < -_RECESS[0]) & (polar.z > -_RECESS[1]) & (polar.r < _OPENINGS[1])
    return ledge, sunken & (np.abs(polar.radial) > 0.5)


def _fit_ledge(inside: Samples, start: Frame) -> ImplantPose | None:
    def residuals(frame: Frame, scale: float) -> Residuals | None:
        polar = Polar.of(inside, frame)
        ledge, recess = _ledge_and_recess(polar, scale)
        if min(ledge.sum(), recess.sum()) < LEAST_SAMPLES:
            return None
        plane = Residuals.to_planes(polar.z[ledge], polar.points[ledge], np.tile([0.0, 0, 1], (ledge.sum(), 1)))
        return plane + fit_outline(polar, recess, scale, wall=True).residuals

    if (frame := robust_fit(start, residuals, _SCALES)) is None:
        return None
    polar = Polar.of(inside, frame)
    ledge, recess = _ledge_and_recess(polar, _SCALES[-1])
    if min(ledge.sum(), recess.sum()) < LEAST_SAMPLES:
        return None
    opening, edge = np.percentile(polar.r[ledge], [3, 97])
    residual = float(np.sqrt(np.mean(polar.z[ledge] ** 2)))
    outline = fit_outline(polar, recess, _ROUND_WITHIN, wall=True)
    is_round = np.median(np.abs(outline.residuals.values)) < _ROUND_WITHIN
    is_wide = _OPENINGS[0] < opening and np.percentile(polar.r[recess], 75) > _OPENINGS[0]
    mucosa = (polar.z > _LEVEL_WIDTH) & (polar.r > edge - 2 * _LEVEL_WIDTH)
    all_round = min(map(polar.coverage, (ledge, recess & (polar.z < -_LEAST_RECESS), mucosa))) >= _ALL_ROUND
    if not (is_round and is_wide and all_round and residual < _MOST_RESIDUAL):
        return None
    return ImplantPose(frame.origin, frame.up, "emergence profile", residual, "the implant's connection in the scan")
