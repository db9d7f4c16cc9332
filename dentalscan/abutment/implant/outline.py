"""Samples about an axis, and the outline of the turned shape that they lie on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.fitting import Residuals, robust_weights
from dentalscan.abutment.site.surfaces import Samples
from dentalscan.mesh.arrays import max_by, sum_by

SECTORS = 16
STEP = 0.2  # mm between the points of an outline
STEEP = 0.75  # A wall's normal has less than this along the axis, and a top's more.
LEAST_SAMPLES = 30  # to fit anything to

_MOST_SIDEWAYS = 0.3  # of a turned wall's normal
_ROUND_WITHIN = 0.08  # mm between sectors of a machined wall
_ROUND_SHARE = 0.4  # of the sectors
_DEEPEST = 16.0  # mm of wall below a body's top
_EDGE = 1.0  # mm below the top, over which a rounded edge is squared off
_CARRIED = 3.0  # mm for which a wall is carried on under the mucosa
_MOST_TAPER = 0.2  # mm of radius for each mm of height, on that stretch


@dataclass(frozen=True, eq=False)
class Polar:
    """Samples about an axis: (N, 3) local `points`, and (N,) cylindrical coordinates of them and of their normals."""

    points: np.ndarray
    r: np.ndarray
    radial: np.ndarray
    sideways: np.ndarray
    upward: np.ndarray

    @classmethod
    def of(cls, samples: Samples, frame: Frame) -> "Polar":
        """Samples of the scan about a frame's axis."""
        points = frame.local(samples.points)
        r = np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2) + 1e-12
        x, y, up = frame.axes @ samples.normals.T
        cosine, sine = points[:, 0] / r, points[:, 1] / r
        return cls(points, r, x * cosine + y * sine, y * cosine - x * sine, up)

    @property
    def z(self) -> np.ndarray:
        """The heights."""
        return self.points[:, 2]

    @cached_property
    def azimuth(self) -> np.ndarray:
        """The angles about the axis."""
        return np.arctan2(self.points[:, 1], self.points[:, 0])

    @cached_property
    def sector(self) -> np.ndarray:
        """Which of the SECTORS around the axis each sample is in."""
        return np.floor(self.azimuth / (2 * np.pi) * SECTORS).astype(int) % SECTORS

    @cached_property
    def on_wall(self) -> np.ndarray:
        """Whether each sample is steep and faces the axis or away from it."""
        return (np.abs(self.upward) < STEEP) & (np.abs(self.sideways) < _MOST_SIDEWAYS)

    def coverage(self, chosen: np.ndarray) -> float:
        """The share of the way round that the chosen samples reach."""
        return float((np.bincount(self.sector[chosen], minlength=SECTORS) > 0).mean())

    def normals(self, chosen: np.ndarray, radial: np.ndarray, upward: np.ndarray) -> np.ndarray:
        """(N, 3) local normals of a turned shape at the chosen samples."""
        return np.column_stack([self.points[chosen, :2] * (radial / self.r[chosen])[:, None], upward])


@dataclass(frozen=True, eq=False)
class Outline:
    """Samples against their own mean outline, which has the (K,) `values` at the `places` where they agree."""

    places: np.ndarray
    values: np.ndarray
    residuals: Residuals


def fit_outline(polar: Polar, chosen: np.ndarray, scale: float, *, wall: bool) -> Outline:
    """A free outline of the chosen samples: radius by height on a `wall`, or else height by radius."""
    r, z = polar.r[chosen], polar.z[chosen]
    place, value = (z, r) if wall else (r, z)
    across, facing = (polar.upward, polar.radial) if wall else (polar.radial, polar.upward)
    _, step = np.unique(np.floor(place / STEP), return_inverse=True)
    counts = np.bincount(step)
    medians = value[np.lexsort((value, step))[np.cumsum(counts) - counts // 2 - 1]]
    weights = robust_weights(value - medians[step], scale + STEP / 2)
    total = np.bincount(step, weights)

    def mean(columns: np.ndarray) -> np.ndarray:
        return sum_by(step, columns * weights[:, None], len(counts)) / total[:, None]

    places, values, slope = mean(np.column_stack([place, value, -across[chosen] / facing[chosen]])).T
    along = 1 / np.hypot(1, slope)[step]
    distances = (value - values[step] - slope[step] * (place - places[step])) * along
    radial, upward = (along, -slope[step] * along) if wall else (-slope[step] * along, along)
    jacobian = Residuals.to_planes(distances, polar.points[chosen], polar.normals(chosen, radial, upward)).jacobian
    sound = (total >= 3) & (total > counts / 2)
    return Outline(places[sound], values[sound], Residuals(distances, jacobian - mean(jacobian)[step]))


def machined_wall(polar: Polar, radii: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Rising heights below the origin, and the radius there of an innermost wall within `radii` that is round."""
    wall = polar.on_wall & (polar.r > radii[0]) & (polar.r < radii[1]) & (polar.z < 0) & (polar.z > -_DEEPEST)
    rows = round(_DEEPEST / STEP) + 1
    cells = ((polar.z[wall] + _DEEPEST) / STEP).astype(int) * SECTORS + polar.sector[wall]
    r = polar.r[wall]
    inner = r < _ROUND_WITHIN * 2 - max_by(cells, -r, rows * SECTORS)[cells]
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, r * inner, rows * SECTORS) / np.bincount(cells, inner, rows * SECTORS)
    means = means.reshape(rows, SECTORS)
    agree = np.abs(means[:, :, None] - means[:, None]) < _ROUND_WITHIN
    most = agree[np.arange(rows), agree.sum(2).argmax(1)]
    sound = most.mean(1) >= _ROUND_SHARE
    heights = (np.flatnonzero(sound) + 0.5) * STEP - _DEEPEST
    return heights, np.mean(means[sound], axis=1, where=most[sound])


def closed_outline(heights: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An outline squared off at the top, and carried on along its taper for the side where the mucosa is lowest."""
    radii = np.where(heights > -_EDGE, radii[heights > min(heights[-1], 0) - _EDGE].max(), radii)
    low = (heights < heights[0] + _CARRIED / 2) & (heights < -_EDGE)
    taper = np.clip(np.polyfit(heights[low], radii[low], 1)[0], 0, _MOST_TAPER) if low.sum() >= 4 else 0
    return np.append(heights[0] - _CARRIED, heights), np.append(radii[0] - _CARRIED * taper, radii)
