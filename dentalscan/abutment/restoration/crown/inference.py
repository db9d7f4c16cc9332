"""What the teeth that are there say of one that is not: conditioning the arch's Gaussian on their states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from dentalscan.abutment.restoration.crown.fit import CrownFit
from dentalscan.abutment.restoration.crown.model import MIRROR, MODES, POSITION, SHARED, TOOTH_TYPES, ArchModel, row_of
from dentalscan.teeth.numbers import contralateral

MOST_RESIDUAL = 0.2  # mm: a tooth that the model fits worse is prepared, broken or cut, and only its place counts

_FRAME_TURN = 0.1  # radians by which the jaw frame itself may be off
_FRAME_SHIFT = 5.0  # mm by which it may be off
_FIT_ERROR = np.array([0.015] * 3 + [0.06] * 3 + [0.25] * (SHARED - 6))
_MISFIT_ERROR = np.array([1.0] * 3 + [1.0] * 3 + [10.0] * (SHARED - 6))
_USUAL_SURPRISE = 30.0  # A squared Mahalanobis distance above this marks a tooth that is out of line.
_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Belief:
    """A Gaussian over one crown's whole state."""

    mean: np.ndarray
    covariance: np.ndarray

    def updated(self, jacobian: np.ndarray, residuals: np.ndarray, errors: np.ndarray) -> "Belief":
        """The belief after (N,) linear observations that differ from its mean by `residuals`, within `errors`."""
        spread = jacobian @ self.covariance
        gain = np.linalg.solve(spread @ jacobian.T + np.diag(errors**2), spread).T
        return Belief(self.mean + gain @ residuals, self.covariance - gain @ spread)


@dataclass(frozen=True, eq=False)
class Anchor:
    """A `point` near which a missing tooth's origin lies, to within (K,) `errors` along (K, 3) `directions`."""

    tooth: int
    point: np.ndarray
    directions: np.ndarray
    errors: np.ndarray


def infer_crowns(
    model: ArchModel, fits: Mapping[int, CrownFit], missing: Sequence[int], anchors: Sequence[Anchor] = ()
) -> dict[int, Belief]:
    """The belief about each `missing` tooth. A tooth that is out of line counts for less, as under Student's t."""
    mean = np.tile(model.mean, (2, 1))
    motions = _frame_motions(mean)
    prior = Belief(mean.ravel(), model.covariance + motions @ motions.T)
    for anchor in anchors:
        jacobian = np.zeros((len(anchor.errors), *mean.shape))
        jacobian[:, row_of(anchor.tooth), POSITION] = anchor.directions
        jacobian = jacobian.reshape(len(jacobian), -1)
        prior = prior.updated(jacobian, anchor.directions @ anchor.point - jacobian @ prior.mean, anchor.errors)

    seen = _entries(list(fits))
    residuals = np.ravel([fit.state[:SHARED] for fit in fits.values()]) - prior.mean[seen]
    errors = np.array([_FIT_ERROR if fit.residual < MOST_RESIDUAL else _MISFIT_ERROR for fit in fits.values()])
    plain = covariance = prior.covariance[np.ix_(seen, seen)] + np.diag(errors.ravel() ** 2)
    blocks = np.arange(len(seen)).reshape(-1, SHARED)
    extra = np.zeros((len(fits), SHARED, SHARED))
    for _ in range(_ROUNDS):
        precision = np.linalg.inv(covariance)
        own = np.linalg.inv(precision[blocks[:, :, None], blocks[:, None]])
        # What each tooth's pose differs by from what all the others say of it, and how much is usual.
        surprise = np.einsum("tij,tj->ti", own, (precision @ residuals)[blocks])[:, :6]
        usual = (own - extra)[:, :6, :6]
        distances = np.einsum("ti,tij,tj->t", surprise, np.linalg.inv(usual), surprise)
        extra[:, :6, :6] = np.maximum(distances / _USUAL_SURPRISE - 1, 0)[:, None, None] * usual
        covariance = plain + block_diag(*extra)

    beliefs = {}
    for tooth in missing:
        wanted, shape = _entries([tooth]), model.shape_of(tooth)
        gain = np.linalg.solve(covariance, prior.covariance[np.ix_(seen, wanted)]).T
        spread = prior.covariance[np.ix_(wanted, wanted)] - gain @ prior.covariance[np.ix_(seen, wanted)]
        # The finer modes follow the opposite tooth alone.
        opposite = fits.get(contralateral(tooth))
        symmetry, fine = shape.symmetry[SHARED - 6 :], np.zeros(MODES + 6 - SHARED)
        if opposite and opposite.residual < MOST_RESIDUAL:
            fine = symmetry * opposite.state[SHARED:]
        state = np.append(prior.mean[wanted] + gain @ residuals, fine)
        beliefs[tooth] = Belief(state, block_diag(spread, np.diag(1 - (symmetry * (fine != 0)) ** 2)))
    return beliefs


def _entries(teeth: Sequence[int]) -> np.ndarray:
    return (np.array([row_of(tooth) for tooth in teeth], int)[:, None] * SHARED + np.arange(SHARED)).ravel()


def _frame_motions(mean: np.ndarray) -> np.ndarray:
    """(entries, 6) changes of all the states when the whole jaw turns or shifts by one standard deviation."""
    motions = np.zeros((*mean.shape, 6))
    for row, state in enumerate(mean):
        side = np.ones(3) if row < TOOTH_TYPES else MIRROR
        turns = _FRAME_TURN * np.diag(side * side[0])
        motions[row, :3, :3] = turns
        motions[row, 3:6, :3] = np.cross(turns, state[POSITION]).T
        motions[row, 3:6, 3:] = _FRAME_SHIFT * np.diag(side)
    return motions.reshape(-1, 6)
