"""Lengths and angles at a site, taken on the scan's own triangles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.measure.other_implants import OtherImplant, Spacing, spacing_to
from dentalscan.abutment.measure.profiles import RADII, Profiles, mucosa_profiles
from dentalscan.abutment.measure.ridge import ridge_line
from dentalscan.abutment.measure.rim import ABOVE_PLATFORM, Rim, trace_rim
from dentalscan.abutment.measure.sections import SIDES
from dentalscan.abutment.measure.space import Overhead, overhead
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.site.surroundings import Surroundings

_MOST_HIDDEN = 0.3  # mm by which an unseen stretch may lie below the lowest rim that is reported
_STAND_OFF = 0.3  # mm
_CREST_STRIP = (1.0, 6.0)  # mm along and across the arch
_CREST_DEPTH = 2.5  # mm


@dataclass(frozen=True, eq=False)
class Measurements:
    """Millimetres and degrees, None where the inputs cannot give them. docs/abutment.md defines each.

    `frame` is the implant's, or lies at the level of the mucosa if its position is unknown. The `rim`, the mucosa's
    `profiles`, the points `beside` the gap and those `above` it are in that frame's coordinates. `lines` holds the
    (2, 3) ends of each measured length in the scan's coordinates.
    """

    frame: Frame
    rim: Rim | None
    profiles: Profiles
    lines: dict[str, np.ndarray]
    tissue_heights: dict[str, float | None]
    tissue_height: float | None
    highest_tissue: float | None
    restorative_space: float | None
    space_above_ridge: float | None
    mesiodistal_gap: float | None
    ridge_width: float | None
    emergence_width: float | None
    angulation: float | None
    beside: np.ndarray
    above: Overhead
    other_implants: tuple[Spacing, ...]

    def ridge_reaches(self, heights: np.ndarray | float) -> np.ndarray:
        """(BEARINGS,) radii at which the ridge's outer slope falls below some heights. They may be infinite."""
        assert self.rim is not None
        fallen = (self.rim.radii[:, None] <= RADII) & (self.profiles.heights < np.reshape(heights, (-1, 1)))
        return np.where(fallen.any(1), RADII[fallen.argmax(1)], np.inf)


def measure(
    site: Site,
    surroundings: Surroundings,
    pose: ImplantPose | None,
    seen: Frame | None,
    others: Sequence[OtherImplant] = (),
) -> Measurements:
    """Measure about the implant's axis. Without a `pose`, that of the funnel or hardware that was `seen` serves."""
    patch, hardware = surroundings.patch, surroundings.hardware
    if pose:
        frame = site.frame.moved(pose.platform, pose.axis)
    else:
        frame = site.frame.moved(seen.origin, seen.up) if seen else _frame_on_crest(site, surroundings)
    profiles = mucosa_profiles(patch, frame, hardware, surroundings.other_hardware)
    rim = trace_rim(profiles, ABOVE_PLATFORM if pose else -np.inf)
    level = float(rim.heights.mean()) if rim else 0.0
    if rim and not pose:
        profiles = replace(profiles, heights=profiles.heights - level)
        frame, rim, level = frame.raised(level), rim.raised(-level), 0.0
    above = overhead(surroundings.antagonist, frame)
    ridge, roof = ridge_line(patch, frame, rim) if rim else None, above.lowest

    lines = {} if ridge is None else {"ridge_width": ridge}
    heights: dict[str, float | None] = dict.fromkeys(SIDES)
    if pose and rim:
        for side in (side for side, bearing in SIDES.items() if rim.seen[bearing]):
            heights[side] = float(rim.heights[SIDES[side]])
            lines[f"tissue_height_{side}"] = _upright(rim.points[SIDES[side]])
    if roof is not None and (pose or rim):
        lines["restorative_space" if pose else "space_above_ridge"] = _upright(roof)
    lines = {name: frame.to_scan(line) for name, line in lines.items()}
    is_shaped = rim and (rim.kind == "lip" or _stands_off(rim, surroundings) or (hardware and hardware.shapes_mucosa))
    return Measurements(
        frame=frame,
        rim=rim if pose or seen else None,
        profiles=profiles,
        lines=lines if site.gap is None else lines | {"mesiodistal_gap": site.gap},
        tissue_heights=heights,
        tissue_height=_lowest(rim) if pose and rim else None,
        highest_tissue=float(rim.heights.max()) if pose and rim else None,
        restorative_space=float(roof[2]) if pose and roof is not None else None,
        space_above_ridge=float(roof[2]) - level if rim and roof is not None else None,
        mesiodistal_gap=site.gap_width,
        ridge_width=None if ridge is None else float(np.ptp(ridge[:, 1])),
        emergence_width=rim.width if rim and is_shaped and rim.seen.mean() > 0.5 else None,
        angulation=degrees_between(pose.axis, site.axes[2]) if pose else None,
        beside=frame.local(surroundings.teeth),
        above=above,
        other_implants=tuple(spacing_to(other, frame, pose is not None) for other in others if pose or seen),
    )


def _upright(point: np.ndarray) -> np.ndarray:
    return np.stack([point * [1, 1, 0], point])


def _lowest(rim: Rim) -> float | None:
    """The lowest height that was seen, unless an unseen stretch may be lower."""
    lowest = float(rim.heights.min())
    return lowest if (rim.heights - rim.uncertainty).min() >= lowest - _MOST_HIDDEN else None


def _stands_off(rim: Rim, surroundings: Surroundings) -> bool:
    """Whether the rim is the lip of a funnel that is wider than the body in it."""
    body = surroundings.hardware
    return body is not None and float(np.median(rim.radii)) > body.diameter / 2 + _STAND_OFF


def _frame_on_crest(site: Site, surroundings: Surroundings) -> Frame:
    """The occlusal direction through the middle of the ridge's crest."""
    patch = surroundings.patch
    mucosa = site.local(patch.mesh.centroids[~patch.on_teeth])
    strip = mucosa[(np.abs(mucosa[:, :2]) < _CREST_STRIP).all(1)]
    if not len(strip):
        return site.frame
    crest = strip[:, 2].max()
    across = strip[strip[:, 2] > crest - _CREST_DEPTH, 1]
    return Frame(site.frame.to_scan(np.array([0, (across.min() + across.max()) / 2, crest])), site.axes)
