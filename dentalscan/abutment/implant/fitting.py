"""The one robust fit that places every shape on the scan: Gauss-Newton with Geman-McClure weights."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame

_LEAST_DAMPING = 1e-3  # It keeps a fit still along what its data leave open, such as a cylinder's spin.


@dataclass(frozen=True, eq=False)
class Residuals:
    """(N,) signed distances of the scan from a shape, and their (N, 6) Jacobian for the twist of `Frame.twisted`."""

    values: np.ndarray
    jacobian: np.ndarray

    @classmethod
    def to_planes(cls, values: np.ndarray, points: np.ndarray, normals: np.ndarray) -> "Residuals":
        """Distances along the shape's (N, 3) local normals at its (N, 3) local points."""
        return cls(values, np.hstack([np.cross(points, normals), normals]))

    def __add__(self, other: "Residuals") -> "Residuals":
        return Residuals(np.append(self.values, other.values), np.vstack([self.jacobian, other.jacobian]))

    def without(self, basis: np.ndarray, scale: float) -> "Residuals":
        """What is left once a shape with the (N, K) linear `basis` has explained all that it can."""
        columns, weights = np.column_stack([self.values, self.jacobian]), np.ones(len(basis))
        for _ in range(3):
            left = columns - basis @ solve(basis, columns, weights)
            weights = robust_weights(left[:, 0], 2 * scale)
        return Residuals(left[:, 0], left[:, 1:])


def annealing(first: float, last: float, steps: int) -> np.ndarray:
    """Scales in millimetres that narrow from `first` to `last`, which is taken twice."""
    return np.append(np.geomspace(first, last, steps - 1), last)


def robust_fit(
    frame: Frame,
    residuals: Callable[[Frame, float], Residuals | None],
    scales: Iterable[float],
    damping: float = _LEAST_DAMPING,
    prior: tuple[np.ndarray, float] | None = None,
) -> Frame | None:
    """Move a frame by one step for each scale, or give None as soon as `residuals` finds no shape about it.

    `prior` is a direction that the axis is drawn to, and the weight of a squared radian away from it.
    """
    for scale in scales:
        found = residuals(frame, scale)
        if found is None:
            return None
        weights = robust_weights(found.values, scale)
        if prior:
            x, y, _ = frame.axes @ prior[0]
            found, weights = found + Residuals(np.array([-y, x]), np.eye(2, 6)), np.append(weights, [prior[1]] * 2)
        frame = frame.twisted(solve(found.jacobian, found.values, weights, damping))
    return frame


def robust_weights(residuals: np.ndarray, scale: float) -> np.ndarray:
    """Weights that fall from one to nearly nothing for residuals of a few times `scale`."""
    return 1 / (1 + (residuals / scale) ** 2) ** 2


def solve(matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray, damping: float = _LEAST_DAMPING) -> np.ndarray:
    """Damped, weighted least squares for an (N, K) matrix."""
    weighted = matrix.T * weights
    return np.linalg.solve(weighted @ matrix + damping * np.eye(matrix.shape[1]), weighted @ targets)
