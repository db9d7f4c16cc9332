"""Surfaces held as (R, BEARINGS, 3) rings of points, from the lowest ring to the one round the summit."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import cKDTree

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh

_WAVES_PER_RING = 1.5


def ring_normals(rings: np.ndarray) -> np.ndarray:
    """Outward unit normals, whichever way the rings run."""
    normals = np.cross(np.roll(rings, -1, axis=1) - np.roll(rings, 1, axis=1), np.gradient(rings, axis=0))
    return unit(normals) * np.sign(np.vdot(normals, rings - rings.mean((0, 1))))


def smoothed(values: np.ndarray, sigma: float) -> np.ndarray:
    """(R, B, ...) values under a Gaussian of `sigma` rings and bearings, which carries on over the summit."""
    beyond = np.roll(values[::-1], values.shape[1] // 2, axis=1)
    blurred = gaussian_filter(np.concatenate([values, beyond]), sigma, mode=("nearest", "wrap"), axes=(0, 1))
    return without_ripples(blurred[: len(values)])


def without_ripples(values: np.ndarray) -> np.ndarray:
    """(R, B, ...) values, less the waves that are too short for the small rings near the summit."""
    spectrum = np.fft.rfft(values, axis=1)
    kept = np.arange(spectrum.shape[1]) <= 1 + _WAVES_PER_RING * np.arange(len(values))[::-1, None]
    return np.fft.irfft(spectrum * kept.reshape(*kept.shape, *[1] * (values.ndim - 2)), values.shape[1], axis=1)


def signed_distances(rings: np.ndarray, normals: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distances of (N, 3) points outside the surface, and the flat index of the ring point nearest each."""
    vertices, normals = rings.reshape(-1, 3), normals.reshape(-1, 3)
    distances, nearest = cKDTree(vertices, balanced_tree=False).query(points)
    along = np.einsum("ni,ni->n", points - vertices[nearest], normals[nearest])
    # Beyond the lowest ring there is no surface for a point to be inside.
    return np.where((nearest < rings.shape[1]) & (np.abs(along) < 0.7 * distances), distances, along), nearest


def folds(rings: np.ndarray) -> np.ndarray:
    """(R, B) whether the surface turns by more than a right angle at each point, as where a thin edge is pinched."""
    summit = np.broadcast_to(rings[-1].mean(0), rings[-1:].shape)
    up, along = np.diff(rings, axis=0, append=summit), np.roll(rings, -1, axis=1) - rings
    down, back = np.diff(rings, axis=0, prepend=2 * rings[:1] - rings[1:2]), np.roll(along, 1, axis=1)
    corners = unit(np.cross([along, along, back, back], [up, down, down, up]))
    return (corners * np.roll(corners, 1, axis=0)).sum(-1).min(0) < 0


def closed_mesh(rings: np.ndarray) -> Mesh:
    """The rings joined in order, with a fan over the first and the last, and wound outwards."""
    count, around = rings.shape[:2]
    index = np.arange(count * around).reshape(count, around)
    index = np.vstack([np.full(around, index.size), index, np.full(around, index.size + 1)])
    following = np.roll(index, -1, axis=1)
    lower = np.stack([index[1:-1], following[1:-1], following[2:]], axis=-1)
    upper = np.stack([index[:-2], following[1:-1], index[1:-1]], axis=-1)
    vertices = np.vstack([rings.reshape(-1, 3), rings[0].mean(0), rings[-1].mean(0)])
    return Mesh(vertices, np.vstack([lower.reshape(-1, 3), upper.reshape(-1, 3)])).wound_outwards()
