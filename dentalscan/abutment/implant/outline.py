"""The axis of a turned shape, fitted together with a free outline."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.revolution import SECTORS, Polar, robust_weights, solve
from dentalscan.mesh.mesh import sum_by

STEP = 0.2  # mm between the points of an outline


@dataclass(frozen=True, eq=False)
class Outline:
    """Samples against their own mean outline: radius by height on a wall, or height by radius on a level surface.

    `values` at `places` are the (K,) points that most of the way round agrees on. `misses` are the (N,) samples'
    distances from the outline, and (N, 4) `slopes` say how a shift and a tilt of the axis would explain those.
    """

    places: np.ndarray
    values: np.ndarray
    misses: np.ndarray
    slopes: np.ndarray


def trace(polar: Polar, chosen: np.ndarray, scale: float, *, wall: bool) -> Outline:
    """The outline of the chosen samples. Those more than a few times `scale` mm off it are ignored."""
    r, z, azimuth = polar.r[chosen], polar.z[chosen], polar.azimuth[chosen]
    place, value = (z, r) if wall else (r, z)
    across, facing = (polar.upward, polar.radial) if wall else (polar.radial, polar.upward)
    _, step = np.unique(np.floor(place / STEP), return_inverse=True)
    counts = np.bincount(step)
    medians = value[np.lexsort((value, step))[np.cumsum(counts) - counts // 2 - 1]]
    weights = robust_weights(value - medians[step], scale + 0.1)
    total = np.bincount(step, weights)

    def mean(*columns: np.ndarray) -> np.ndarray:
        return sum_by(step, np.column_stack(columns) * weights[:, None], len(counts)) / total[:, None]

    places, values, slope = mean(place, value, -across[chosen] / facing[chosen]).T
    along = 1 / np.hypot(1, slope)[step]
    misses = (value - values[step] - slope[step] * (place - places[step])) * along
    radial, upward = (along, -slope[step] * along) if wall else (-slope[step] * along, along)
    around = np.column_stack([np.cos(azimuth), np.sin(azimuth)])
    slopes = np.hstack([radial[:, None] * around, (radial * z - upward * r)[:, None] * around])
    sectors = np.bincount(
        np.unique((step * SECTORS + polar.sector[chosen])[np.abs(misses) < scale]) // SECTORS, None, len(counts)
    )
    sound = sectors >= max(0.6 * sectors.max(), 4) if wall else (total >= 3) & (total > 0.5 * counts)
    return Outline(places[sound], values[sound], misses, slopes - mean(*slopes.T)[step])


def straightened(frame: Frame, outlines: list[Outline], scale: float) -> Frame:
    """One step towards the axis about which the outlines are sharpest."""
    misses = np.concatenate([outline.misses for outline in outlines])
    step = solve(np.concatenate([outline.slopes for outline in outlines]), misses, robust_weights(misses, scale))
    return frame.nudged(step[:2], step[2:])
