"""What varies from one implant site to the next. Each feature is drawn at random unless it is forced."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from Training.simulation.hardware import LibraryForm

Kind = Literal["open", "healing_abutment", "scan_body", "closed"]
Floor = Literal["connection", "cover_screw", "flat", "slanted", "bowl"]
KINDS: tuple[Kind, ...] = get_args(Kind)
FLOORS: tuple[Floor, ...] = get_args(Floor)
FILLED = FLOORS[2:]  # by the scanner's software, above the platform

DEPTHS = (1.5, 6.0)  # mm
NARROWEST = 2.5  # mm across a funnel that has collapsed
WIDTH_PER_CROWN = 0.62  # a healing abutment is chosen to suit the crown that will follow it
_FLOOR_SHARES = (0.4, 0.1, 0.15, 0.15, 0.2)
_LEAST_WALL = 1.3  # mm of funnel between a filled floor and the lowest rim
_THINNEST_WALL = 0.5  # mm, likewise, where both are forced
_STEEPEST_FLARE = 0.55  # mm outwards for each mm up, over a funnel's whole wall
_TILT = 0.1  # standard deviation of the axis's slope in each direction
_OFF_CENTRE = 0.45  # mm, likewise


class UnsuitableSite(Exception):
    """No implant fits where this tooth was."""


@dataclass(frozen=True)
class Features:
    """Millimetres and degrees. Bearings run about the axis from mesial (0) through buccal (90).

    The defaults make a plain site: upright, round and smooth, with no recession and no hole.
    """

    depth: float = 3.0
    """From the lowest point of the rim down to the platform."""
    tilt: float = 0.0
    """Between the implant's axis and the occlusal direction. The crown's end leans towards `tilt_bearing`."""
    tilt_bearing: float = 90.0
    shift: tuple[float, float] = (0.0, 0.0)
    """Mesially and buccally, from the middle of the lost tooth's neck to where the implant enters the mucosa."""
    recession: float = 0.0
    """How far a notch lowers the mucosa at `recession_bearing`. It fades out beside a tooth."""
    recession_bearing: float = 90.0

    width: float = 5.0
    """The mean diameter of the funnel's wall at the height of the lowest rim, or the healing abutment's diameter."""
    ovality: float = 1.0
    """The funnel's long diameter over its short one."""
    lean: float = 0.0
    """Between the funnel's own axis and the implant's."""
    lip: float = 0.6
    """About the radius of the funnel's rounded lip. It is less where a tooth or the ridge's flank leaves no room."""
    roughness: float = 0.0
    """The root mean square of the bumps on the funnel's wall."""
    floor: Floor = "connection"
    floor_height: float = 1.0
    """Of a filled floor above the platform, on the axis."""

    moat: float = 0.0
    """The open space round a scan body that is narrower than its funnel. The rim is then the funnel's lip."""
    joined: bool = True
    """Whether the hardware's surface reaches the mucosa's."""
    open_channel: bool = False
    """Whether the scan lacks the bottom of the screw recess or of the connection."""
    top_hole: float = 0.0
    """The diameter of a hole in the top of the hardware."""
    mucosa_hole: float = 0.0
    """The diameter of a hole that lies on the rim at `mucosa_hole_bearing`."""
    mucosa_hole_bearing: float = 0.0
    library: LibraryForm = "whole"


def draw_features(
    forced: Mapping[str, Any],
    plain: bool,
    platform_diameter: float,
    crown_width: float,
    crown_slope: float,
    rng: np.random.Generator,
) -> Features:
    """Features that agree with each other and with the `forced` ones. With `plain`, the others are the defaults.

    The implant leans about as the lost crown did: by `crown_slope` towards the cheek.
    """
    drawn = _independent(crown_slope, rng)
    features = replace(Features() if plain else drawn, **forced)
    if features.floor not in FLOORS or features.library not in get_args(LibraryForm):
        raise ValueError(f"floor must be one of {FLOORS}, and library one of {get_args(LibraryForm)}")
    collapsed, narrow, spread, fill = rng.random() < 0.45, rng.random(), rng.normal(0, 0.5), rng.random()

    floor, depth, width = features.floor, features.depth, features.width
    if "width" in forced and width < platform_diameter and floor not in FILLED:
        if "floor" in forced:
            raise ValueError(f"a funnel {width} mm wide hides a platform of {platform_diameter} mm")
        floor = "bowl"
    if "floor_height" in forced and "floor" not in forced and floor not in FILLED:
        floor = "flat"
    if floor in FILLED and "depth" not in forced:
        depth = max(depth, forced.get("floor_height", 0.5) + _LEAST_WALL)
    if "width" not in forced:
        width = WIDTH_PER_CROWN * crown_width + (0 if plain else spread)
        width = float(np.clip(width, platform_diameter + 0.4, min(platform_diameter + 2 * _STEEPEST_FLARE * depth, 8)))
        if floor in FILLED and collapsed and not plain:
            width = NARROWEST + narrow * max(platform_diameter - NARROWEST, 0)
    height = forced.get("floor_height", 0.2 + (0.5 if plain else fill) * np.clip(depth - _LEAST_WALL - 0.2, 0, 2.5))
    if floor in FILLED and height > depth - _THINNEST_WALL:
        raise ValueError(f"a floor {height} mm above the platform leaves no funnel under a rim at {depth} mm")
    return replace(features, floor=floor, depth=depth, width=width, floor_height=float(height))


def _independent(crown_slope: float, rng: np.random.Generator) -> Features:
    def sometimes(share: float, low: float, high: float) -> float:
        return (rng.random() < share) * rng.uniform(low, high)

    mesial, buccal = rng.normal([0, crown_slope], _TILT * rng.choice([1, 2], p=[0.85, 0.15]))
    return Features(
        depth=rng.uniform(*DEPTHS),
        tilt=float(np.degrees(np.arctan(np.hypot(mesial, buccal)))),
        tilt_bearing=float(np.degrees(np.arctan2(buccal, mesial)) % 360),
        shift=(rng.normal(0, _OFF_CENTRE), rng.normal(0, _OFF_CENTRE)),
        recession=sometimes(0.35, 0.4, 1.8),
        recession_bearing=rng.uniform(0, 360),
        ovality=1 + sometimes(0.75, 0, 0.35),
        lean=sometimes(0.5, 0, 6),
        lip=rng.uniform(0.35, 1.2),
        roughness=rng.uniform(0.01, 0.07),
        floor=FLOORS[rng.choice(len(FLOORS), p=_FLOOR_SHARES)],
        moat=sometimes(0.25, 0.6, 1.1),
        joined=rng.random() > 0.15,
        open_channel=rng.random() < 0.3,
        top_hole=sometimes(0.15, 0.6, 1.3),
        mucosa_hole=sometimes(0.2, 0.7, 2),
        mucosa_hole_bearing=rng.uniform(0, 360),
        library=get_args(LibraryForm)[rng.integers(3)],
    )
