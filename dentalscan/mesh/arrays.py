"""Array operations that numpy lacks."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale (..., 3) vectors to length one. Zero vectors stay zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-20)[..., None]


def sum_by(index: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Add the rows of (N, C) `values` into the (count, C) rows that `index` names."""
    return np.stack([np.bincount(index, column, count) for column in values.T], axis=1)


def max_by(index: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """(count,) the greatest of the (N,) `values` at each index, and NaN where there is none."""
    greatest = np.full(count, -np.inf)
    np.maximum.at(greatest, index, values)
    return np.where(np.isfinite(greatest), greatest, np.nan)


def expand_runs(first: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of `counts` whole numbers from `first` upwards: the run that each number is in, and the number."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (first - np.cumsum(counts) + counts)[run]
