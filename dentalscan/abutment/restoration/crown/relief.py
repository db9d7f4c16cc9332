"""Bending a crown's surface locally, to clear what it must not enter and to cover what it must."""

import numpy as np
from scipy.spatial.distance import cdist

from dentalscan.abutment.rings import folds, ring_normals, signed_distances, smoothed
from dentalscan.mesh.arrays import max_by, unit

_TOLERANCE = 0.01  # mm
_REACH = 0.8  # mm over which a dent fades, and further for a deep one
_MOST_STEP = 0.8  # mm in one round
_ROUNDS = 10  # of denting, after which what is left stays
_MOST_CENTRES = 120  # dents in one round
_UNFOLDINGS = 2  # after which a fold that pressing brings back stays
_SMOOTHINGS = 10  # round a fold, after which it stays
_FOLD_BLUR = 1.5  # rings round a fold that are smoothed with it
_FOLD_GAIN = 10.0  # makes up for that blur, so that a single folded point is smoothed nearly in full
_STRIDE = 0.4  # mm: less than the thickness of an incisal edge


def relieved(rings: np.ndarray, points: np.ndarray, clearance: float, fixed: np.ndarray | None = None) -> np.ndarray:
    """Rings pressed in until all the (N, 3) points lie `clearance` mm outside, with any slight fold smoothed away.

    (R,) `fixed` holds rings back.
    """
    margins = np.full(len(points), clearance)
    rings = _bent(rings, points, margins, -1, fixed)
    for _ in range(_UNFOLDINGS):
        if not folds(rings).any() or folds(unfolded := _unfolded(rings, fixed)).any():
            break
        rings = _bent(unfolded, points, margins, -1, fixed)
    return rings


def advanced(rings: np.ndarray, moves: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rings after (R, B, 3) moves, flattened against the (N, 3) points that they meet on the way.

    A cusp that was put through a surface in one step would be pinched from both sides, and not pressed back.
    """
    count = int(np.ceil(np.linalg.norm(moves, axis=-1).max() / _STRIDE))
    for _ in range(count):
        rings = rings + moves / count
        met = points[near(rings, points, 0)]
        rings = _bent(rings, met, np.zeros(len(met)), -1, None, rounds=1)
    return rings


def grown(rings: np.ndarray, points: np.ndarray, depths: np.ndarray, fixed: np.ndarray | None = None) -> np.ndarray:
    """Rings pressed out until all the (N, 3) points lie their (N,) `depths` inside."""
    return _bent(rings, points, depths, 1, fixed)


def dented(
    rings: np.ndarray, centres: np.ndarray, steps: np.ndarray, reach: float, fixed: np.ndarray | None
) -> np.ndarray:
    """Rings whose points with some flat indices have moved by (K, 3) steps, which fade smoothly over a `reach`."""
    vertices, sizes = rings.reshape(-1, 3), np.linalg.norm(steps, axis=1)
    bumps = sizes * np.exp(-0.5 * cdist(vertices, vertices[centres], "sqeuclidean") / (reach + sizes) ** 2)
    # Directions are blended widely, or the two sides of a fissure would be pushed through each other.
    moves = smoothed((unit(bumps**2 @ unit(steps)) * bumps.max(1, keepdims=True)).reshape(rings.shape), 0.7)
    return rings + (moves if fixed is None else moves * (1 - fixed)[:, None, None])


def near(rings: np.ndarray, points: np.ndarray, margin: float) -> np.ndarray:
    """Which (N, 3) points are within a margin of the box round some rings."""
    return ((points > rings.min((0, 1)) - margin) & (points < rings.max((0, 1)) + margin)).all(1)


def intrusion(rings: np.ndarray, points: np.ndarray) -> float:
    """How many millimetres inside some rings the deepest of some (N, 3) points lies, or zero."""
    return -float(signed_distances(rings, ring_normals(rings), points[near(rings, points, 0)])[0].min(initial=0))


def _unfolded(rings: np.ndarray, fixed: np.ndarray | None) -> np.ndarray:
    """Rings smoothed round their folds until those are gone."""
    free = 1 if fixed is None else 1 - fixed[:, None]
    for _ in range(_SMOOTHINGS):
        if not (folded := folds(rings)).any():
            break
        share = np.clip(_FOLD_GAIN * smoothed(folded.astype(float), _FOLD_BLUR), 0, 1) * free
        rings = rings + share[..., None] * (smoothed(rings, 1) - rings)
    return rings


def _bent(
    rings: np.ndarray,
    points: np.ndarray,
    margins: np.ndarray,
    sign: int,
    fixed: np.ndarray | None,
    rounds: int = _ROUNDS,
) -> np.ndarray:
    for _ in range(rounds):
        normals = ring_normals(rings)
        distances, nearest = signed_distances(rings, normals, points)
        lacking = margins + sign * distances
        need = np.nan_to_num(max_by(nearest, lacking, rings[..., 0].size))
        centres = np.flatnonzero(need > _TOLERANCE)
        if not len(centres):
            break
        centres = centres[np.argsort(-need[centres])]
        centres = centres[:: len(centres) // _MOST_CENTRES + 1]
        steps = sign * np.minimum(need[centres] + _TOLERANCE, _MOST_STEP)[:, None] * normals.reshape(-1, 3)[centres]
        rings = dented(rings, centres, steps, _REACH, fixed)
        close = lacking > -_REACH
        points, margins = points[close], margins[close]
    return rings
