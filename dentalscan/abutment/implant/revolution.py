"""Finding turned shapes in a gap: healing abutments, scan bodies and emergence funnels.

Every normal of a turned surface meets its axis. That holds for either sign of the normal, so winding does not matter.
"""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.surfaces import Samples

SECTORS = 16
_CELL, _CELLS, _FACINGS = 0.5, 48, 6
_RADII = np.arange(1.4, 4.1, 0.38)
_TILTS = [(0.0, 0.0)] + [
    (np.tan(np.radians(angle)) * np.cos(azimuth), np.tan(np.radians(angle)) * np.sin(azimuth))
    for angle, count in ((18, 6), (36, 12))
    for azimuth in np.arange(count) * 2 * np.pi / count
]


@dataclass(frozen=True, eq=False)
class Polar:
    """Samples about an axis, all (N,): their place, and their normals' radial, sideways and upward parts."""

    r: np.ndarray
    azimuth: np.ndarray
    z: np.ndarray
    radial: np.ndarray
    sideways: np.ndarray
    upward: np.ndarray

    @classmethod
    def of(cls, samples: Samples, frame: Frame) -> "Polar":
        """Samples of the scan about a frame's axis."""
        r, azimuth, z = frame.cylindrical(samples.points)
        x, y, up = (samples.normals @ frame.axes.T).T
        cosine, sine = np.cos(azimuth), np.sin(azimuth)
        return cls(r, azimuth, z, x * cosine + y * sine, y * cosine - x * sine, up)

    @property
    def sector(self) -> np.ndarray:
        """Which of the SECTORS around the axis each sample is in."""
        return np.floor(self.azimuth / (2 * np.pi) * SECTORS).astype(int) % SECTORS

    @property
    def on_wall(self) -> np.ndarray:
        """Whether each sample is steep and faces the axis or away from it."""
        return (np.abs(self.upward) < 0.75) & (np.abs(self.sideways) < 0.3)

    def coverage(self, chosen: np.ndarray) -> float:
        """The share of the way round that the chosen samples reach."""
        return float((np.bincount(self.sector[chosen], minlength=SECTORS) > 0).mean())


@dataclass(frozen=True, eq=False)
class Turned:
    """An axis, the `radius` at which a wall runs best around it, and the samples near it."""

    frame: Frame
    radius: float
    samples: Samples


def find_turned(samples: Samples, site: Site, count: int = 4) -> list[Turned]:
    """The likeliest axes of turned shapes in the gap, best first."""
    found = (align_axis(samples, frame) for frame in _vote(samples.thinned(4000), site, count))
    return [turned for turned in found if turned]


def align_axis(samples: Samples, frame: Frame) -> Turned | None:
    """Move a rough axis to where the normals around it meet it, or None if no wall runs around it."""
    samples = samples[frame.cylindrical(samples.points)[0] < 6.5]
    few = samples.thinned(2500)
    for scale in (0.25, 0.2, 0.15, 0.12, 0.1, 0.08, 0.08):
        polar = Polar.of(few, frame)
        radius = _wall_radius(polar)
        wall = polar.on_wall & (np.abs(polar.r - radius) < 0.4)
        if wall.sum() < 10:
            return None
        near = (polar.r < radius + 0.4) & (polar.z > np.percentile(polar.z[wall], 10) - 1.5)
        frame = frame.raised(np.median(polar.z[wall]))
        normals = few.normals[near] @ frame.axes.T
        moments = np.cross(frame.local(few.points[near]), normals)
        lever = np.maximum(polar.r[near], 1)
        slopes = np.column_stack([normals[:, 1], -normals[:, 0], -moments[:, :2]]) / lever[:, None]
        misses = moments[:, 2] / lever
        step = solve(slopes, misses, robust_weights(misses, scale), damping=0.3)
        frame = frame.nudged(step[:2], step[2:])
    return Turned(frame, radius, samples)


def robust_weights(misses: np.ndarray, scale: float) -> np.ndarray:
    """Weights that fall from one to nearly nothing for misses of a few times `scale`."""
    return 1 / (1 + (misses / scale) ** 2) ** 2


def solve(slopes: np.ndarray, misses: np.ndarray, weights: np.ndarray, damping: float = 1e-3) -> np.ndarray:
    """Weighted least squares for (N, K) slopes, which stays put along what the data leave open."""
    weighted = slopes.T * weights
    return np.linalg.solve(weighted @ slopes + damping * np.eye(slopes.shape[1]), weighted @ misses)


def _wall_radius(polar: Polar) -> float:
    """The radius at which wall is seen from the most sides."""
    ring = (polar.r / 0.15).astype(int)
    wall = polar.on_wall & (ring >= 9) & (ring < 30)
    counts = np.bincount(ring[wall] * SECTORS + polar.sector[wall], minlength=31 * SECTORS).reshape(-1, SECTORS)
    return 0.15 * (np.log1p(counts[:-1] + counts[1:]).sum(1).argmax() + 1)


def _vote(samples: Samples, site: Site, count: int) -> list[Frame]:
    """For each tilt, steep samples vote along their normals. An axis gets votes from all sides."""
    frames = [site.frame.nudged(np.zeros(2), np.array(tilt)) for tilt in _TILTS]
    tallies = [_tally(samples, frame) for frame in frames]
    scores, places = np.concatenate([t[0] for t in tallies]), np.concatenate([t[1] for t in tallies])
    along, across, _ = site.local(places).T
    scores[(along < min(site.span[0] + 1, -2.5)) | (along > max(site.span[1] - 1, 2.5)) | (np.abs(across) > 7)] = 0
    found: list[Frame] = []
    while len(found) < count and scores.max() > 0:
        best = int(scores.argmax())
        found.append(frames[best // _CELLS**2].moved(places[best], frames[best // _CELLS**2].up))
        scores[found[-1].cylindrical(places)[0] < 1.5] = 0
    return found


def _tally(samples: Samples, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's score, and the place in the scan of its centre at the mean height of its voters."""
    normals = samples.normals @ frame.axes.T
    steep = np.abs(normals[:, 2]) < 0.75
    points = frame.local(samples.points[steep])
    facing = np.arctan2(normals[steep, 1], normals[steep, 0])
    reach = np.concatenate([_RADII, -_RADII])[:, None]
    column, row = (
        np.clip((points[:, i] + reach * towards(facing)) / _CELL + _CELLS / 2, 0, _CELLS - 1).astype(int)
        for i, towards in enumerate((np.cos, np.sin))
    )
    cell = column * _CELLS + row
    side = np.floor(facing / np.pi * _FACINGS).astype(int) % _FACINGS
    votes = np.bincount((cell * _FACINGS + side).ravel(), minlength=_CELLS**2 * _FACINGS).reshape(-1, _FACINGS)
    heights = np.bincount(cell.ravel(), np.tile(points[:, 2], len(reach)), _CELLS**2) / np.maximum(votes.sum(1), 1)
    centres = (np.indices((_CELLS, _CELLS)).reshape(2, -1).T + 0.5 - _CELLS / 2) * _CELL
    return np.log1p(votes).sum(1), frame.to_scan(np.column_stack([centres, heights]))
