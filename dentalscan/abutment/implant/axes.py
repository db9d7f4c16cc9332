"""Finding the axes of healing abutments and scan bodies in a gap, by Hough voting.

Every normal of a turned surface meets its axis. That holds for either sign of the normal, so winding does not matter.
"""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.fitting import Residuals, annealing, robust_fit
from dentalscan.abutment.implant.outline import SECTORS, STEEP, Polar
from dentalscan.abutment.site.patch import SEARCH_REACH, Patch
from dentalscan.abutment.site.surfaces import Samples

_CELL = 0.5  # mm: the side of a cell in the grid of votes
_CELLS = 48  # along each side of the grid
_FACINGS = 6  # directions whose votes are counted apart, so that one flat wall cannot win
_RADII = np.arange(1.4, 4.1, 0.38)  # mm: the radii that hardware can have
_TILTS = [np.zeros(2)] + [
    np.radians(angle) * np.array([np.cos(azimuth), np.sin(azimuth)])
    for angle, count in ((18, 6), (36, 12))
    for azimuth in np.arange(count) * 2 * np.pi / count
]
_VOTERS = 3000  # samples
_CANDIDATES = 4  # axes that are tried at one place
_APART = 1.5  # mm between two candidates' axes
_REACH = 6.5  # mm of surface kept round an axis
_RING = 0.15  # mm: the width of the rings in which a wall is looked for
_RINGS = (9, 30)  # the first and the last ring in which a body's wall may lie
_WALL_WIDTH = 0.4  # mm either side of a wall's radius
_BELOW_WALL = 1.5  # mm
_SCALES = annealing(0.25, 0.08, 6)


@dataclass(frozen=True, eq=False)
class Turned:
    """An axis, the `radius` at which a wall runs best around it, and the samples near it."""

    frame: Frame
    radius: float
    samples: Samples


def align_axis(samples: Samples, frame: Frame) -> Turned | None:
    """Move a rough axis to where the normals around it meet it, or None if no wall runs around it."""
    samples = samples[frame.cylindrical(samples.points)[0] < _REACH]
    few = samples.thinned(2500)

    def moments(frame: Frame, _scale: float) -> Residuals | None:
        polar = Polar.of(few, frame)
        radius = _wall_radius(polar)
        wall = polar.on_wall & (np.abs(polar.r - radius) < _WALL_WIDTH)
        if wall.sum() < 10:
            return None
        heights = np.sort(polar.z[wall])
        near = (polar.r < radius + _WALL_WIDTH) & (polar.z > heights[len(heights) // 10] - _BELOW_WALL)
        normals, lever = few.normals[near] @ frame.axes.T, np.maximum(polar.r[near], 1)[:, None]
        moment = np.cross(polar.points[near], normals) / lever
        turns = np.hstack([moment, normals / lever])[:, [1, 0, 2, 4, 3, 5]] * [1, -1, 0, 1, -1, 0]
        return Residuals(moment[:, 2], turns)

    fitted = robust_fit(frame, moments, _SCALES, damping=0.3)
    return Turned(fitted, _wall_radius(Polar.of(few, fitted)), samples) if fitted else None


def _wall_radius(polar: Polar) -> float:
    """The radius at which wall is seen from the most sides."""
    ring = (polar.r / _RING).astype(int)
    wall = polar.on_wall & (ring >= _RINGS[0]) & (ring < _RINGS[1])
    counts = np.bincount((ring * SECTORS + polar.sector)[wall], minlength=(_RINGS[1] + 1) * SECTORS)
    counts = counts.reshape(-1, SECTORS)
    return _RING * (np.log1p(counts[:-1] + counts[1:]).sum(1).argmax() + 1)


def likely_axes(patch: Patch) -> list[Frame]:
    """Rough axes near a place, best first. For each tilt, steep samples vote along their normals."""
    voters = patch.samples.thinned(_VOTERS)
    frames = [patch.place.twisted(np.append(tilt, np.zeros(4))) for tilt in _TILTS]
    scores, places = map(np.concatenate, zip(*(_votes(voters, frame) for frame in frames), strict=True))
    likely = np.flatnonzero(
        (scores > scores.max() / 2) & (np.abs(patch.place.local(places)[:, :2]) < SEARCH_REACH).all(1)
    )
    found: list[Frame] = []
    while len(found) < _CANDIDATES and len(likely):
        best = likely[scores[likely].argmax()]
        found.append(Frame(places[best], frames[best // _CELLS**2].axes))
        likely = likely[found[-1].cylindrical(places[likely])[0] > _APART]
    return found


def _votes(samples: Samples, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's score, and the place in the scan of its centre at the mean height of its voters."""
    normals = samples.normals @ frame.axes.T
    steep = np.abs(normals[:, 2]) < STEEP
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
