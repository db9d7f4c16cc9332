"""Separate teeth, found where the faces' votes for their crown's centre pile up."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from dentalscan.mesh.mesh import sum_by
from dentalscan.mesh.sampling import grid_cells

_SPREAD = 0.9  # mm: how far votes for one centre scatter
_CLOSEST = 2.6  # mm between two crowns' centres
_SAME_TOOTH = 4.2  # mm within which two piles with one number are one tooth
_LEAST_SUPPORT = 3.0  # square millimetres of surface behind a pile
_REACH = 6.0  # mm from a centre beyond which a vote is for no tooth
_MOST = 24


@dataclass(frozen=True)
class Evidence:
    """What the network says of F faces: (F, 17) class probabilities, (F, 3) voted centres, and the log-odds that they
    are an upper jaw's. `areas` is (F,)."""

    probabilities: np.ndarray
    votes: np.ndarray
    upper: float
    areas: np.ndarray


@dataclass(frozen=True)
class Crowns:
    """K candidate teeth: (K, 3) centres, (K,) areas, (K,) probabilities of being a tooth, and (K, 16) classes."""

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
        return Crowns(centres, np.zeros(0), np.zeros(0), np.zeros((0, 16)))
    distance = cdist(votes, centres)
    nearest, weights = distance.argmin(axis=1), areas * np.exp(-0.5 * (distance.min(axis=1) / 2) ** 2)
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
    scores = np.log(alike + 1e-4) - distance * 1.5
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    tooth = (1 - evidence.probabilities[:, :1]) * np.clip(_REACH + 0.5 - distance.min(axis=1, keepdims=True), 0, 1)
    return np.hstack([1 - tooth, tooth * shares / shares.sum(axis=1, keepdims=True)])


def _peaks(votes: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """(K, 3) places where votes are densest, strongest first."""
    if not len(votes):
        return np.zeros((0, 3))
    points, cell = grid_cells(votes, 0.6)
    mass = np.bincount(cell, areas)
    heaviest = np.argsort(-mass)[:1500]
    points, distance = points[heaviest], cdist(points[heaviest], points[heaviest])
    density = np.exp(-0.5 * np.minimum(distance / _SPREAD, 8) ** 2) @ mass[heaviest]
    highest = np.where(distance < _CLOSEST, density, 0).argmax(axis=1) == np.arange(len(points))
    peaks = np.flatnonzero(highest & (density > _LEAST_SUPPORT))
    return points[peaks[np.argsort(-density[peaks])][:_MOST]]
