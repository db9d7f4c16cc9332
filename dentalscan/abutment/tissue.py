"""The mucosal rim and the ridge, read from sections through the axis."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.hardware import Hardware
from dentalscan.abutment.patch import Patch
from dentalscan.abutment.sections import crossings, cut, highest
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.teeth import GINGIVA

SIDES = {"buccal": (0, 1), "lingual": (0, -1), "mesial": (1, 0), "distal": (-1, 0)}
CLOSED_GUM_RADIUS = 2.0  # mm from the axis at which gum without an opening is measured
RIDGE_DEPTH = 2.0  # mm below the lower of the buccal and lingual rims

_STEP = 0.02
_RADII = np.arange(1.0, 6.5, _STEP)
_RIDGE_REACH = 12.0
_WALL = np.radians(38)


@dataclass(frozen=True, eq=False)
class Tissue:
    """Points in the frame's coordinates: the rim on each side where it was seen, and the (2, 3) ridge's width.

    `is_open` says that the rims bound an opening in the gum, rather than lying on closed gum or against hardware.
    """

    rims: dict[str, np.ndarray]
    is_open: bool
    ridge: np.ndarray | None


def measure_tissue(patch: Patch, frame: Frame, hardware: Hardware | None) -> Tissue:
    """Find the rim on four sides of an axis."""
    local = Mesh(frame.local(patch.mesh.vertices), patch.mesh.faces)
    segments, outlines = {}, {}
    for side, (x, y) in SIDES.items():
        section, faces = cut(local, np.arctan2(y, x))
        is_gum = patch.labels[faces] == GINGIVA
        segments[side] = section[is_gum]
        outlines[side] = _outline(section[is_gum], section[~is_gum], side, frame, hardware)
    starts = {side: _past_cliff(outline) for side, outline in outlines.items()}
    unknown_body = hardware is None and sum(start > 0 for start in starts.values()) >= 3
    if unknown_body:
        outlines = {side: outline[starts[side] :] for side, outline in outlines.items()}
    outlines = {side: outline for side, outline in outlines.items() if len(outline) >= 10}
    beside_body = hardware is not None or unknown_body
    lips = _funnel(outlines)
    rims = {}
    for side, outline in outlines.items():
        rim = lips.get(side)
        if rim is None:
            rim = _contact(outline, _margin(hardware)) if beside_body else _closed_gum(outline)
        if rim is not None:
            rims[side] = rim
    return Tissue(
        {side: _in_frame(rim, side) for side, rim in rims.items()},
        len(lips) >= (3 if beside_body else 4),
        _ridge(segments, rims),
    )


def _in_frame(points: np.ndarray, side: str) -> np.ndarray:
    return points @ np.array([[*SIDES[side], 0], [0, 0, 1]])


def _outline(gum: np.ndarray, teeth: np.ndarray, side: str, frame: Frame, hardware: Hardware | None) -> np.ndarray:
    """(N, 2) radius and height of the gum as seen from above, going outwards."""
    index, heights = crossings(gum, _RADII)
    # Gum under a crown's bulge has two layers above it. What has one is an underside, such as a cast's base.
    all_index, all_heights = crossings(np.concatenate([gum, teeth]), _RADII)
    free = ((index[:, None] == all_index) & (heights[:, None] < all_heights - 1e-6)).sum(1) % 2 == 0
    if hardware:
        points = frame.to_scan(_in_frame(np.column_stack([_RADII[index], heights]), side))
        free &= ~hardware.covers(points, _margin(hardware))
    outline = np.column_stack([_RADII, highest(index[free], heights[free], len(_RADII))])
    outline = outline[~np.isnan(outline[:, 1])]
    # Where the margin missed a sliver of the body's wall, the outline starts with a drop.
    drops = np.flatnonzero(np.diff(outline[:15, 1]) < -0.15) if hardware else []
    return outline[drops[-1] + 1 :] if len(drops) else outline


def _past_cliff(outline: np.ndarray) -> int:
    """The first point beyond a sheer drop near the axis, which is the side of a body. Zero if there is none."""
    drops = (outline[:-5, 1] - outline[5:, 1] > 0.5) & (outline[5:, 0] < 4.5) & (outline[5:, 0] - outline[:-5, 0] < 0.3)
    if not drops.any():
        return 0
    first = int(drops.argmax())
    return first + int(np.append(drops[first:], False).argmin()) + 7


def _funnel(outlines: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The lip on each side that has one, if three do. An implant's connection is a step at the funnel's bottom."""
    lips: dict[str, np.ndarray] = {}
    reach = {side: max(4.4, outline[0, 0] + 1.5) for side, outline in outlines.items()}
    while True:
        found = {side: lip for side, outline in outlines.items() if (lip := _lip(outline, reach[side])) is not None}
        if len(found) < 3:
            return lips
        lips |= found
        outlines = {side: outline[outline[:, 0] > lips.get(side, [0])[0]] for side, outline in outlines.items()}
        reach = {side: min(lips[side][0] + 1.7, 3.6) if side in lips else reach[side] for side in outlines}


def _lip(outline: np.ndarray, reach: float) -> np.ndarray | None:
    """The corner at which a wall that starts to rise within `reach` of the axis turns over into the gum."""
    if len(outline) < 10:
        return None
    outline = np.vstack([outline, outline[-1] + [0.5, 0]])  # A wall may end against a tooth.
    length = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(outline, axis=0), axis=1))])
    even = np.arange(0, length[-1], _STEP)
    path = np.column_stack([np.interp(even, length, column) for column in outline.T])
    arm = 20
    if len(path) < 3 * arm:
        return None
    smooth = gaussian_filter1d(path, 2, axis=0, mode="nearest")
    chords = smooth[arm:] - smooth[:-arm]
    slopes = np.arctan2(chords[:, 1], chords[:, 0])
    arriving, leaving, corners = slopes[:-arm], slopes[arm:], path[arm:-arm]
    rising = (arriving > _WALL) & (corners[:, 0] < 5.5)
    if not rising.any() or corners[rising.argmax(), 0] > reach:
        return None
    # The wall ends at the first stretch of gum that is no longer steep.
    ended = np.cumsum((np.cumsum(rising) > 0) & (arriving < _WALL / 2)) > 0
    turns = np.where(rising & ~ended, arriving - leaving, 0)
    return corners[turns.argmax()] if turns.max() > np.radians(15) else None


def _margin(hardware: Hardware | None) -> float:
    """How far from a body's wall the gum is clear of the scanner's noise on that wall."""
    return 0.04 + 2.5 * min(hardware.residual, 0.05) if hardware else 0.1


def _contact(outline: np.ndarray, margin: float) -> np.ndarray:
    """Where the gum beside a body, carried on inwards by `margin`, meets it."""
    near = outline[outline[:, 0] < outline[0, 0] + 0.25]
    slope, height = np.polyfit(near[:, 0] - outline[0, 0], near[:, 1], 1) if len(near) > 3 else (0, near[0, 1])
    return np.array([outline[0, 0] - margin, height - margin * np.clip(slope, -3, 1.5)])


def _closed_gum(outline: np.ndarray) -> np.ndarray | None:
    near = outline[np.abs(outline[:, 0] - CLOSED_GUM_RADIUS) < 0.11]
    return near.mean(0) if len(near) else None


def _ridge(segments: dict[str, np.ndarray], rims: dict[str, np.ndarray]) -> np.ndarray | None:
    if not {"buccal", "lingual"} <= rims.keys():
        return None
    level = min(rims["buccal"][1], rims["lingual"][1]) - RIDGE_DEPTH
    ends = []
    for side in ("buccal", "lingual"):
        _, radii = crossings(segments[side][..., ::-1], np.array([level]))
        radii = radii[(radii > rims[side][0] + 0.15) & (radii < _RIDGE_REACH)]
        if not len(radii):
            return None
        ends.append(_in_frame(np.array([radii.min(), level]), side))
    return np.stack(ends)
