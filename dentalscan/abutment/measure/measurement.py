"""Lengths and angles at a site, taken on the scan's own triangles."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.measure.tissue import SIDES, Tissue, measure_tissue
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.bite import FOOTPRINT, overhead
from dentalscan.abutment.site.surroundings import Surroundings
from dentalscan.segmentation.teeth import GINGIVA

_LEAST_COVER = 0.5  # of the footprint that the antagonist must span for its height to count


@dataclass(frozen=True, eq=False)
class Measurements:
    """Millimetres and degrees, None where the inputs cannot give them. docs/abutment.md defines each.

    `frame` is the implant's, or lies on the gum if there is no pose. `lines` holds the (2, 3) ends of each measured
    length in the scan's coordinates. `beside` and `above` are (N, 3) points of the neighbours and of the antagonist
    in the frame's coordinates, and `antagonist_cover` is the share of the post's footprint that the antagonist spans.
    """

    frame: Frame
    lines: dict[str, np.ndarray]
    tissue_heights: dict[str, float | None]
    tissue_height: float | None
    restorative_space: float | None
    mesiodistal_gap: float | None
    ridge_width: float | None
    emergence_width: float | None
    angulation: float | None
    beside: np.ndarray
    above: np.ndarray
    antagonist_cover: float


def measure(surroundings: Surroundings, pose: ImplantPose | None) -> Measurements:
    """Measure about the implant's axis. Without a pose, only the gap and the ridge can be measured."""
    site = surroundings.patch.site
    frame = site.frame.moved(pose.platform, pose.axis) if pose else _frame_on_gum(surroundings)
    tissue = measure_tissue(surroundings.patch, frame, surroundings.hardware)
    lines = {} if tissue.ridge is None else {"ridge_width": tissue.ridge}
    heights: dict[str, float | None] = dict.fromkeys(SIDES)
    above, cover, space = np.zeros((0, 3)), 0.0, None
    if pose:
        for side, rim in tissue.rims.items():
            heights[side] = float(rim[2])
            lines[f"tissue_height_{side}"] = np.stack([rim * [1, 1, 0], rim])
    if pose and surroundings.antagonist:
        above = overhead(surroundings.antagonist, frame)
        footprint = above[np.hypot(above[:, 0], above[:, 1]) <= FOOTPRINT + 1e-9]
        cover, above = float(np.isfinite(footprint[:, 2]).mean()), above[np.isfinite(above[:, 2])]
        if cover >= _LEAST_COVER:
            lowest = footprint[np.nanargmin(footprint[:, 2])]
            space, lines["restorative_space"] = float(lowest[2]), np.stack([lowest * [1, 1, 0], lowest])
    lines = {name: frame.to_scan(line) for name, line in lines.items()}
    return Measurements(
        frame=frame,
        lines=lines if site.gap is None else lines | {"mesiodistal_gap": site.gap},
        tissue_heights=heights,
        tissue_height=tissue.lowest if pose else None,
        restorative_space=space,
        mesiodistal_gap=site.gap_width,
        ridge_width=None if tissue.ridge is None else float(np.ptp(tissue.ridge[:, 1])),
        emergence_width=_emergence_width(tissue) if pose else None,
        angulation=degrees_between(pose.axis, site.axes[2]) if pose else None,
        beside=frame.local(surroundings.teeth),
        above=above,
        antagonist_cover=cover,
    )


def _emergence_width(tissue: Tissue) -> float | None:
    if len(tissue.rims) < len(SIDES) or not tissue.is_open:
        return None
    return 2 * float(np.mean([np.hypot(x, y) for x, y, _ in tissue.rims.values()]))


def _frame_on_gum(surroundings: Surroundings) -> Frame:
    """The axis of the hardware or of an open profile, or else the occlusal direction through the ridge's crest."""
    site, body = surroundings.patch.site, surroundings.hardware
    if body:
        return site.frame.moved(body.frame.origin, body.frame.up)
    if floor := surroundings.floor:
        return site.frame.moved(floor.pose.platform, floor.pose.axis)
    gum = site.local(surroundings.patch.mesh.centroids[surroundings.patch.labels == GINGIVA])
    under = gum[(np.abs(gum[:, 0]) < 1) & (np.abs(gum[:, 1]) < 6)]
    if not len(under):
        return site.frame
    crest = under[:, 2].max()
    across = under[under[:, 2] > crest - 2.5, 1]
    return Frame(site.frame.to_scan(np.array([0, (across.min() + across.max()) / 2, crest])), site.axes)
