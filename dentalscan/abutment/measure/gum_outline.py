"""The gum along one half-plane, as (N, 2) radii and heights going outwards from the axis."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import grey_opening

from dentalscan.abutment.measure.sections import crossings, highest

STEP = 0.02  # mm between radii
_RADII = np.arange(1.0, 6.5, STEP)


def gum_outline(gum: np.ndarray, teeth: np.ndarray, hidden: Callable[[np.ndarray], np.ndarray] | None) -> np.ndarray:
    """The gum as seen from above, from (S, 2, 2) segments. `hidden` says which (N, 2) points belong to hardware."""
    index, heights = crossings(gum, _RADII)
    # Gum under a crown's bulge has two layers above it. What has one is an underside, such as a cast's base.
    all_index, all_heights = crossings(np.concatenate([gum, teeth]), _RADII)
    free = ((index[:, None] == all_index) & (heights[:, None] < all_heights - 1e-6)).sum(1) % 2 == 0
    if hidden:
        free &= ~hidden(np.column_stack([_RADII[index], heights]))
    outline = np.column_stack([_RADII, highest(index[free], heights[free], len(_RADII))])
    outline = _without_undersides(outline[~np.isnan(outline[:, 1])], gum)
    if not hidden or len(outline) < 12:
        return outline
    # A sliver of the hardware's edge that the margin missed stands up from the gum as a spike.
    level = grey_opening(outline[:, 1], 11, mode="mirror")
    return outline[(outline[:, 1] < level + 0.8) | (outline[:, 0] > outline[0, 0] + 0.6)]


def past_cliff(outline: np.ndarray) -> int:
    """The first point beyond a sheer drop near the axis, which is the side of a body. Zero if there is none."""
    inner, outer = outline[:-5], outline[5:]
    drops = (inner[:, 1] - outer[:, 1] > 0.5) & (outer[:, 0] < 4.5) & (outer[:, 0] - inner[:, 0] < 0.3)
    if not drops.any():
        return 0
    first = int(drops.argmax())
    return first + int(np.append(drops[first:], False).argmin()) + 7


def is_interrupted(outline: np.ndarray, radius: float) -> bool:
    """Whether the gum is missing, for a hole or a tooth, up to about a radius."""
    inner, outer = outline[:-1, 0], outline[1:, 0]
    return bool(((outer - inner > 0.25) & (inner < radius + 0.1) & (outer > radius - 0.1)).any())


def _without_undersides(outline: np.ndarray, gum: np.ndarray) -> np.ndarray:
    """Drop what shows through a hole in the scan: a stretch that lies below a step with no wall in it."""
    rises = np.diff(outline[:, 1])
    breaks = []
    for step in np.flatnonzero(np.abs(rises) > 0.6 + 2 * np.diff(outline[:, 0])):
        radius, height = outline[step : step + 2].mean(0)
        if not (np.abs(crossings(gum[..., ::-1], np.array([height]))[1] - radius) < 0.5).any():
            breaks.append(step)
    sunken = np.append(False, rises[breaks] < 0) | np.append(rises[breaks] > 0, False)
    return outline[~sunken[np.searchsorted(breaks, np.arange(len(outline)))]]
