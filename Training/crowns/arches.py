"""How the teeth of an arch vary together, learned from the states of fitted crowns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.abutment.restoration.crown.fit import CrownFit
from dentalscan.abutment.restoration.crown.inference import MOST_RESIDUAL
from dentalscan.abutment.restoration.crown.model import (
    KINDS,
    MIRROR,
    MODES,
    POSITION,
    SHARED,
    TOOTH_TYPES,
    TURN,
    WEIGHTS,
    ArchModel,
    ShapeModel,
    row_of,
)
from dentalscan.mesh.arrays import unit
from dentalscan.teeth.numbers import tooth_type

_REACH, _MIXED_REACH = 2.0, 1.0  # teeth over which like entries stay correlated, and unlike ones
_MIXED = 0.5  # the share of the correlation between unlike entries that is kept
_FLOOR = 0.1  # of each variance, as a ridge
_ASYMMETRY = 0.6  # Most jaws are more symmetric than the variance says, which a few crowded ones inflate.
_CONTACT_PATCH = 0.4  # mm from a crown's furthest point
_MOST_SURPRISE = 1.8  # standard deviations, root mean square, beyond which a tooth is drawn in


def learn_arch(jaws: Sequence[Mapping[int, CrownFit]], shapes: Sequence[ShapeModel]) -> ArchModel:
    """The model of jaws that have all their teeth up to the second molars. Each jaw also counts mirrored."""
    states = np.full((len(jaws), 2 * TOOTH_TYPES, 6 + MODES), np.nan)
    for row, fits in zip(states, jaws, strict=True):
        for tooth, fit in fits.items():
            row[row_of(tooth)] = fit.state if fit.residual < MOST_RESIDUAL else np.nan
    states = np.concatenate([states, np.roll(states, TOOTH_TYPES, axis=1)])
    shapes = [
        replace(shape, symmetry=_symmetry(states[:, [kind, TOOTH_TYPES + kind], WEIGHTS]))
        for kind, shape in enumerate(shapes)
    ]
    whole = np.array([sum(tooth_type(t) <= KINDS for t in fits) == 2 * KINDS for fits in jaws] * 2)
    states = states[whole][..., :SHARED].reshape(-1, 2, TOOTH_TYPES, SHARED)

    mean = np.nanmean(states[:, :, :KINDS], axis=(0, 1))
    deviations = np.nan_to_num(states[:, :, :KINDS] - mean)
    surprise = np.sqrt(np.mean((deviations / deviations.std((0, 1))) ** 2, axis=-1, keepdims=True))
    deviations *= np.minimum(1, _MOST_SURPRISE / np.maximum(surprise, 1e-9))
    # Few jaws have a third molar, so it goes with the second, at the step and with the scatter that those few show.
    steps = (states[:, :, KINDS] - states[:, :, KINDS - 1]).reshape(-1, SHARED)
    steps = steps[np.isfinite(steps).all(1)]
    if len(steps) < 4:
        steps = np.vstack([steps, (states[:, :, KINDS - 1] - states[:, :, KINDS - 2]).reshape(-1, SHARED)])
    mean = np.vstack([mean, mean[-1] + np.nanmedian(steps, axis=0)])
    deviations = np.concatenate([deviations, deviations[:, :, -1:]], axis=2).reshape(len(states), 2, -1)
    scatter = np.zeros((2, TOOTH_TYPES, SHARED))
    scatter[:, KINDS] = np.nanvar(steps, axis=0)
    return ArchModel(tuple(shapes), mean, _covariance(deviations, _chain(mean, shapes)) + np.diag(scatter.ravel()))


def _symmetry(pairs: np.ndarray) -> np.ndarray:
    """The correlation of (N, 2, MODES) weights between the two sides."""
    pairs = pairs[np.isfinite(pairs).all((1, 2))]
    return np.clip(np.mean(pairs.prod(1), axis=0) / (np.mean(pairs**2, axis=(0, 1)) + 1e-9), 0, 0.95)


def _covariance(deviations: np.ndarray, chain: np.ndarray) -> np.ndarray:
    """The tapered covariance of (N, 2, entries) deviations: there are far fewer jaws than entries.

    Tapering is done where it loses least: on the links of the chain of contacts, and on the two sides' sum and
    difference apart, which are uncorrelated since every jaw also counts mirrored.
    """
    apart = np.arange(TOOTH_TYPES)[:, None] - np.arange(TOOTH_TYPES)
    taper = (1 - _MIXED) * np.kron(np.exp(-0.5 * (apart / _REACH) ** 2), np.eye(SHARED))
    taper += _MIXED * np.kron(np.exp(-0.5 * (apart / _MIXED_REACH) ** 2), np.ones((SHARED, SHARED)))
    links, back = deviations @ chain.T, np.linalg.inv(chain)
    alike, unlike = (
        back @ (half.T @ half / len(half) * (taper + _FLOOR * np.eye(len(taper)))) @ back.T
        for half in ((links[:, 0] + links[:, 1]) / 2, (links[:, 0] - links[:, 1]) / 2)
    )
    unlike *= _ASYMMETRY
    return np.block([[alike + unlike, alike - unlike], [alike - unlike, alike + unlike]])


def _chain(mean: np.ndarray, shapes: Sequence[ShapeModel]) -> np.ndarray:
    """The matrix from one side's states to its links: each tooth's turn in its own axes, the step from its mesial
    neighbour's contact point to its own, and its shape."""
    chain = np.zeros((TOOTH_TYPES, SHARED, TOOTH_TYPES, SHARED))
    centres = np.vstack([mean[0, POSITION] * MIRROR, mean[:, POSITION], 2 * mean[-1, POSITION] - mean[-2, POSITION]])

    def contact(row: int, towards: np.ndarray) -> np.ndarray:
        """The (3, SHARED) Jacobian of a tooth's contact point in a direction."""
        shape, turn = shapes[min(row, KINDS - 1)], Rotation.from_rotvec(mean[row, TURN]).as_matrix()
        reach = shape.mean @ turn.T @ towards
        patch = reach > reach.max() - _CONTACT_PATCH
        lever = turn @ shape.mean[patch].mean(0)
        return np.hstack([np.cross(np.eye(3), lever).T, np.eye(3), turn @ shape.modes[: SHARED - 6, patch].mean(1).T])

    for row in range(TOOTH_TYPES):
        along, step = (unit((centres[row + n] - centres[row]) * [1, 1, 0]) for n in (2, 1))
        own, between = (np.stack([each, np.cross([0, 0, 1], each), [0, 0, 1]]) for each in (along, step))
        chain[row, :, row] = np.eye(SHARED)
        chain[row, TURN, row, TURN] = own
        chain[row, POSITION, row] = between @ contact(row, -step)
        if row:
            chain[row, POSITION, row - 1] = -between @ contact(row - 1, step)
    return chain.reshape(TOOTH_TYPES * SHARED, -1)
