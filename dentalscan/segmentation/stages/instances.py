"""Separate teeth, found where the faces' votes for their crown's centre pile up."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from dentalscan.mesh.arrays import sum_by
from dentalscan.mesh.sampling import grid_cells
from dentalscan.teeth.numbers import SLOTS, Jaw

_SPREAD = 0.9  # mm: how far votes for one centre scatter
_CLOSEST = 2.6  # mm between two crowns' centres
_SAME_TOOTH = 4.2  # mm within which two piles with one number are one tooth
_LEAST_SUPPORT = 3.0  # square millimetres of surface behind a pile
_REACH = 6.0  # mm from a centre beyond which a vote is for no tooth
_MOST = 24  # candidates in one jaw
_VOTE_CELL = 0.6  # mm: votes are pooled in cubes of this size
_MOST_CELLS = 1500  # the heaviest of those cubes, among which the piles are looked for
_MEMBER_SPREAD = 2.0  # mm from a centre at which a face's vote has lost two fifths of its say in that crown's number
_DISTANCE_COST = 1.5  # log-odds against a crown for each mm between it and a face's vote


@dataclass(frozen=True)
class Evidence:
    """What the network says of F faces with (F,) `areas`.

    `probabilities` is (F, 17): gum, then each slot of the `jaw`. `votes` are the (F, 3) voted centres of their crowns,
    and `upper` is the log-odds that they are an upper jaw's.
    """

    probabilities: np.ndarray
    votes: np.ndarray
    upper: float
    areas: np.ndarray
    jaw: Jaw


@dataclass(frozen=True)
class Crowns:
    """K candidate teeth: (K, 3) centres, (K,) areas, (K,) probabilities of being a tooth, and (K, 16) of each slot."""

    centres: np.ndarray
    areas: np.ndarray
    solidity: np.ndarray
    probabilities: np.ndarray


def find_crowns(evidence: Evidence) -> Crowns:
    """Cluster the votes of the faces that look like tooth."""
    tooth = np.flatnonzero(evidence.probabilities[:, 0] < 0.5)
    votes, areas, probabilities = evidence.votes[tooth], evidence.areas[tooth] + 1e-9, evidence.probabilities[tooth]
    centres = _peaks(votes, areas)
    if not len(centres):
        return Crowns(centres, np.zeros(0), np.zeros(0), np.zeros((0, SLOTS)))
    distance = cdist(votes, centres)
    nearest, weights = distance.argmin(axis=1), areas * np.exp(-0.5 * (distance.min(axis=1) / _MEMBER_SPREAD) ** 2)
    classes = sum_by(nearest, probabilities * weights[:, None], len(centres))
    best = classes[:, 1:].argmax(axis=1)
    # Peaks come strongest first, so each joins the strongest that it duplicates.
    joins = ((cdist(centres, centres) < _SAME_TOOTH) & (best[:, None] == best)).argmax(axis=1)
    _, joins = np.unique(joins, return_inverse=True)
    classes, nearest = sum_by(joins, classes, joins.max() + 1), joins[nearest]
    support = np.bincount(nearest, weights, len(classes)) + 1e-12
    return Crowns(
        sum_by(nearest, votes * weights[:, None], len(classes)) / support[:, None],
        support,
        classes[:, 1:].sum(axis=1) / support,
        classes[:, 1:] / (classes[:, 1:].sum(axis=1, keepdims=True) + 1e-12),
    )


def share_faces(evidence: Evidence, crowns: Crowns, kept: np.ndarray) -> np.ndarray:
    """(F, 1 + K) probabilities that each face is gingiva or belongs to each of the `kept` crowns."""
    distance = cdist(evidence.votes, crowns.centres[kept]).astype(np.float32)
    alike = evidence.probabilities[:, 1:] @ crowns.probabilities[kept].T.astype(np.float32)
    scores = np.log(alike + 1e-4) - distance * _DISTANCE_COST
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    tooth = (1 - evidence.probabilities[:, :1]) * np.clip(_REACH + 0.5 - distance.min(axis=1, keepdims=True), 0, 1)
    return np.hstack([1 - tooth, tooth * shares / shares.sum(axis=1, keepdims=True)])


def _peaks(votes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(K, 3) places where votes are densest, strongest first."""
    if not len(votes):
        return np.zeros((0, 3))
    points, cell = grid_cells(votes, _VOTE_CELL)
    mass = np.bincount(cell, areas)
    heaviest = np.argsort(-mass)[:_MOST_CELLS]
    points, distance = points[heaviest], cdist(points[heaviest], points[heaviest])
    density = np.exp(-0.5 * np.minimum(distance / _SPREAD, 8) ** 2) @ mass[heaviest]
    highest = np.where(distance < _CLOSEST, density, 0).argmax(axis=1) == np.arange(len(points))
    peaks = np.flatnonzero(highest & (density > _LEAST_SUPPORT))
    return points[peaks[np.argsort(-density[peaks])][:_MOST]]
