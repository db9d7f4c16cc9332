"""Seating a crown between its neighbours and under its antagonist."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.abutment.restoration.crown.inference import Belief
from dentalscan.abutment.restoration.crown.model import POSITION, TURN, ShapeModel
from dentalscan.abutment.restoration.crown.relief import advanced, dented, intrusion, near, relieved
from dentalscan.abutment.rings import folds, ring_normals, signed_distances

CLEARANCE = 0.02  # mm that is left at a contact, so that no part of the crown enters
OCCLUSAL = "occlusal"  # the antagonist's name among the surfaces; the others are "mesial" and "distal"

# All lengths are in millimetres.
_SEARCH = 3.0  # round a crown, within which a contact is looked for
_PATCH = 0.04  # The points this near the closest one share a contact.
_CONTACT_ERROR = 0.15  # the standard deviation of a contact with a neighbour
_DOUBT_OF_GAP = 0.25  # added for each mm of gap, since the tooth may never have touched there
_OCCLUSAL_ERROR = 0.2  # the standard deviation of a contact with the antagonist
_DOUBT_OF_OCCLUSION = 0.6  # added to that for each mm of gap
_AIM = 0.12  # The model's smooth crown stands this far back from a contact, which a small bulge then closes.
_ROUNDS = 3
_ERUPTION = 2.8  # the most by which a crown is taken to pierce its antagonist
_WIDEST_CLOSED = 2.0  # A wider gap is left open rather than closed with a bulge.
_BULGE_REACHES = 1.8, 0.5  # over which such a bulge fades. The second closes what a dent beside it has opened.


def seated(model: ShapeModel, belief: Belief, surfaces: Mapping[str, np.ndarray]) -> np.ndarray:
    """The likeliest state of a crown that touches each of some (N, 3) surfaces, by an iterated Kalman update."""
    state = belief.mean
    for _ in range(_ROUNDS):
        rings = model.placed(state)
        normals, turn = ring_normals(rings), Rotation.from_rotvec(state[TURN]).as_matrix()
        rows, gaps, errors = [], [], []
        for name, points in surfaces.items():
            if not len(points := points[near(rings, points, _SEARCH)]):
                continue
            distances, nearest = signed_distances(rings, normals, points)
            patch = distances < distances.min() + _PATCH
            at, facing = rings.reshape(-1, 3)[nearest[patch]], normals.reshape(-1, 3)[nearest[patch]]
            modes = np.einsum(
                "kni,ni->nk", model.modes.reshape(len(model.modes), -1, 3)[:, nearest[patch]], facing @ turn
            )
            rows.append(np.hstack([np.cross(at - state[POSITION], facing), facing, modes]).mean(0))
            gaps.append(distances[patch].mean() - _AIM + rows[-1] @ (state - belief.mean))
            error, doubt = (
                (_OCCLUSAL_ERROR, _DOUBT_OF_OCCLUSION) if name == OCCLUSAL else (_CONTACT_ERROR, _DOUBT_OF_GAP)
            )
            errors.append(error + doubt * max(gaps[-1], 0))
        if rows:
            state = belief.updated(np.array(rows), np.array(gaps), np.array(errors)).mean
    return state


def erupted(rings: np.ndarray, opposing: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Rings that are raised into their place from below, if they pierce an antagonist's (N, 3) points."""
    if intrusion(rings, opposing) < _AIM:
        return rings
    heights = rings @ up
    lift = _ERUPTION * ((heights - heights.min()) / np.ptp(heights))[..., None] * up
    return advanced(rings - lift, lift, opposing)


def in_contact(
    rings: np.ndarray, surfaces: Mapping[str, np.ndarray], others: np.ndarray, fixed: np.ndarray | None = None
) -> np.ndarray:
    """Rings bent to meet the surfaces beside them, and to enter neither those, the antagonist nor any `others`.

    (R,) `fixed` holds rings back.
    """
    obstacles = np.concatenate([others, *surfaces.values()])
    for reach in _BULGE_REACHES:
        for name, points in surfaces.items():
            if name != OCCLUSAL:
                rings = _bulged(rings, points[near(rings, points, _WIDEST_CLOSED)], reach, fixed)
        rings = relieved(rings, obstacles[near(rings, obstacles, _SEARCH / 10)], CLEARANCE, fixed)
        if folds(rings).any():
            break
    return rings


def _bulged(rings: np.ndarray, points: np.ndarray, reach: float, fixed: np.ndarray | None) -> np.ndarray:
    """Rings pressed out to meet the nearest of some (N, 3) points."""
    for _ in range(_ROUNDS):
        normals = ring_normals(rings)
        distances, nearest = signed_distances(rings, normals, points)
        # The neck's own rings are no place for a contact.
        distances[nearest < rings.shape[1] * (len(rings) // 8)] = np.inf
        if not 2 * CLEARANCE < (gap := distances.min(initial=np.inf)) < _WIDEST_CLOSED:
            break
        centre = nearest[[distances.argmin()]]
        rings = dented(rings, centre, gap * normals.reshape(-1, 3)[centre], reach, fixed)
    return rings
