"""The mucosal rim and the ridge, read from sections through the axis."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.hardware import Hardware
from dentalscan.abutment.measure.gum_outline import STEP, gum_outline, is_interrupted, past_cliff
from dentalscan.abutment.measure.holes import gum_at_hole, hole_edges, least_rim, lip_at_hole, loose_ends
from dentalscan.abutment.measure.sections import crossings, cut
from dentalscan.abutment.site.patch import Patch
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.teeth import GINGIVA

SIDES = {"buccal": (0, 1), "lingual": (0, -1), "mesial": (1, 0), "distal": (-1, 0)}
CLOSED_GUM_RADIUS = 2.0  # mm from the axis at which gum without an opening is measured
RIDGE_DEPTH = 2.0  # mm below the lower of the buccal and lingual rims

_RIDGE_REACH = 12.0
_OPENING_REACH = 4.5  # mm from the axis
_WALL = np.radians(38)
_CORNER = np.radians(28)
_ARM = 20  # steps along the outline over which its slope is taken

BySide = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Tissue:
    """Points in the frame's coordinates: the rim on each side where it was seen, and the (2, 3) ridge's width.

    `is_open` says that the rims bound the opening that the gum healed to, around a healing abutment or without it.
    No rim that was not seen is lower than `unseen_above`.
    """

    rims: BySide
    is_open: bool
    ridge: np.ndarray | None
    unseen_above: float

    @property
    def lowest(self) -> float | None:
        """The lowest rim's height, unless a side that was not seen may be lower."""
        lowest = min((float(rim[2]) for rim in self.rims.values()), default=None)
        return lowest if lowest is not None and lowest <= self.unseen_above else None


def measure_tissue(patch: Patch, frame: Frame, hardware: Hardware | None) -> Tissue:
    """Find the rim on four sides of an axis."""
    local = Mesh(frame.local(patch.mesh.vertices), patch.mesh.faces)
    margin = 0.04 + 2.5 * min(hardware.residual, 0.04) if hardware else 0.1

    sections, segments, outlines, ends, edges = {}, {}, {}, {}, {}
    for side, (x, y) in SIDES.items():
        section, faces = cut(local, np.arctan2(y, x))
        is_gum = patch.labels[faces] == GINGIVA
        sections[side], segments[side], ends[side] = section, section[is_gum], loose_ends(section)
        hidden = partial(_near, hardware, frame, side, margin) if hardware else None
        outlines[side] = gum_outline(section[is_gum], section[~is_gum], hidden)
        edges[side] = hole_edges(ends[side], segments[side])
    holed = {side for side in SIDES if (edges[side][:, 0] < _OPENING_REACH).any() or len(outlines[side]) < 5}
    starts = {side: past_cliff(outline) for side, outline in outlines.items()}
    cliffs = {side for side, start in starts.items() if start and not hardware}
    unknown_body = len(cliffs) >= 3
    if unknown_body:
        outlines = {side: outline[starts[side] :] for side, outline in outlines.items()}
    outlines = {side: outline for side, outline in outlines.items() if len(outline) >= 5}
    lips, walled = _funnel(outlines, holed)
    # Holes may hide the sides that would have shown a funnel or a body.
    may_be_funnel = bool(lips) or (bool(holed) and len(walled | holed) >= 3)
    may_be_body = bool(holed) and len(cliffs | holed) >= 3
    rims = {}
    for side, outline in outlines.items():
        if side in lips:
            rim: np.ndarray | None = _past_labels(lips[side], outline, sections[side])
            rim = None if lip_at_hole(lips[side], ends[side]) else rim
        elif may_be_funnel and side in walled | holed:
            rim = None
        elif unknown_body or (hardware and _near(hardware, frame, side, margin + 0.6, outline[:1]).all()):
            rim = _contact(outline, margin)
            rim = None if rim is None or gum_at_hole(rim, ends[side], inward=-0.2) else rim
        else:
            rim = None if hardware or may_be_body else _closed_gum(outline)
            rim = None if rim is None or gum_at_hole(rim, ends[side], inward=0.5) else rim
        if rim is not None and not is_interrupted(outline, rim[0]):
            rims[side] = rim
    rims = {side: rim for side, rim in rims.items() if not _is_cut_short(side, rims, outlines[side])}
    return Tissue(
        {side: _in_frame(rim, side) for side, rim in rims.items()},
        is_open=len(lips) >= (3 if hardware else 4) or bool(hardware and hardware.shapes_gum),
        ridge=_ridge(segments, ends, rims),
        unseen_above=min((least_rim(edges[side], bool(lips)) for side in SIDES if side not in rims), default=np.inf),
    )


def _is_cut_short(side: str, rims: BySide, outline: np.ndarray) -> bool:
    """Whether a papilla's rim is only where a tooth's label begins: its gum ends there, below the ridge's rims."""
    ridge = [rims[other][1] for other in ("buccal", "lingual") if other in rims]
    ends_there = side in ("mesial", "distal") and outline[-1, 0] < rims[side][0] + 0.2
    return bool(ends_there and ridge and rims[side][1] < min(ridge) - 0.2)


def _in_frame(points: np.ndarray, side: str) -> np.ndarray:
    return points @ np.array([[*SIDES[side], 0], [0, 0, 1]])


def _near(hardware: Hardware, frame: Frame, side: str, margin: float, points: np.ndarray) -> np.ndarray:
    return hardware.covers(frame.to_scan(_in_frame(points, side)), margin)


def _funnel(outlines: BySide, holed: set[str]) -> tuple[BySide, set[str]]:
    """A funnel's lips, and the sides that have a lip whether or not they make a funnel.

    It takes three sides, or the buccal and lingual if holes hide the others, since a ridge rises only towards teeth.
    An implant's connection is a step at the funnel's bottom, so the search goes on beyond the first lips.
    """
    lips: BySide = {}
    reach = {side: max(4.4, outline[0, 0] + 1.5) for side, outline in outlines.items()}
    while True:
        found = {side: lip for side, outline in outlines.items() if (lip := _lip(outline, reach[side])) is not None}
        if len(found) < 3 and not ({"buccal", "lingual"} <= found.keys() and holed - found.keys()):
            may_be_connection = found and len(found.keys() | holed) >= 3
            return {} if may_be_connection else lips, lips.keys() | found.keys()
        lips |= found
        outlines = {side: outline[outline[:, 0] > lips.get(side, [0])[0]] for side, outline in outlines.items()}
        reach = {side: min(lips[side][0] + 1.7, 3.6) if side in lips else reach[side] for side in outlines}


def _lip(outline: np.ndarray, reach: float) -> np.ndarray | None:
    """The corner at which a wall that starts to rise within `reach` of the axis turns over into the gum."""
    if len(outline) < 5:
        return None
    outline = np.vstack([outline, outline[-1] + [0.5, 0]])  # A wall may end against a tooth.
    length = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(outline, axis=0), axis=1))])
    even = np.arange(0, length[-1], STEP)
    path = np.column_stack([np.interp(even, length, column) for column in outline.T])
    smooth = gaussian_filter1d(path, 2, axis=0, mode="nearest")
    chords = smooth[_ARM:] - smooth[:-_ARM]
    slopes = np.arctan2(chords[:, 1], chords[:, 0])
    arriving, leaving, corners = slopes[:-_ARM], slopes[_ARM:], path[_ARM:-_ARM]
    rising = (arriving > _WALL) & (corners[:, 0] < 5.5)
    if not rising.any() or corners[rising.argmax(), 0] > reach:
        return None
    # The wall ends at the first stretch of gum that is no longer steep, but not at a ledge that noise made in it.
    levels_off = np.interp(corners[:, 0] + 0.4, *outline.T) < corners[:, 1] + 0.9
    ended = np.cumsum((np.cumsum(rising) > 0) & (arriving < _WALL / 2) & levels_off) > 0
    turns = np.where(rising & ~ended & levels_off, arriving - leaving, 0)
    # A papilla may rise to a second corner, as sharp as the lip.
    turns[np.cumsum((np.cumsum(turns > _CORNER) > 0) & (turns < _CORNER / 2)) > 0] = 0
    best = int(turns.argmax())
    if turns[best] < np.radians(15):
        return None
    # Where the gum falls away steeply, the lip is a crest.
    nearby = corners[max(best - _ARM // 2, 0) : best + _ARM // 2]
    return nearby[nearby[:, 1].argmax()] if leaving[best] < -_WALL / 2 else corners[best]


def _past_labels(lip: np.ndarray, outline: np.ndarray, section: np.ndarray) -> np.ndarray:
    """The lip by shape alone, where a tooth's label has run down the funnel's wall and cut it short."""
    if outline[-1, 0] > lip[0] + 0.2:
        return lip
    whole = gum_outline(section, section[:0], None)
    beyond = whole[whole[:, 0] > outline[-1, 0]]
    other = _lip(np.vstack([outline[outline[:, 0] > lip[0] - 0.5], beyond]), lip[0] + 0.3)
    return other if other is not None and other[0] < lip[0] + 0.3 and 0 < other[1] - lip[1] < 1.5 else lip


def _contact(outline: np.ndarray, margin: float) -> np.ndarray | None:
    """Where the gum beside a body, carried on inwards by `margin`, meets it, or the lip of a crevice between them.

    The margin grows with the scan's noise. None if that noise hides where steep gum parts from the wall.
    """
    start = outline[0]
    if (lip := _lip(outline, start[0] + 0.15)) is not None and lip[0] < start[0] + 0.3:
        return lip
    near = outline[(outline[:, 0] < start[0] + 0.25) & (outline[:, 1] > start[1] - 0.4)]
    slope, height = np.polyfit(near[:, 0] - start[0], near[:, 1], 1) if len(near) > 2 else (0, start[1])
    rise = -margin * np.clip(slope, -5, 1.5)
    return None if margin > 0.1 and rise > 0.4 else np.array([start[0] - margin, height + rise])


def _closed_gum(outline: np.ndarray) -> np.ndarray | None:
    near = outline[np.abs(outline[:, 0] - CLOSED_GUM_RADIUS) < 0.11]
    return near.mean(0) if len(near) else None


def _ridge(segments: BySide, loose: BySide, rims: BySide) -> np.ndarray | None:
    if not {"buccal", "lingual"} <= rims.keys():
        return None
    level = min(rims["buccal"][1], rims["lingual"][1]) - RIDGE_DEPTH
    ends = []
    for side in ("buccal", "lingual"):
        _, radii = crossings(segments[side][..., ::-1], np.array([level]))
        radii = radii[(radii > rims[side][0] + 0.15) & (radii < _RIDGE_REACH)]
        out, up = loose[side].T
        # A hole with only one edge above the level holds the true crossing.
        if not len(radii) or ((out > rims[side][0]) & (out < radii.min()) & (up > level)).sum() % 2:
            return None
        ends.append(_in_frame(np.array([radii.min(), level]), side))
    return np.stack(ends)
