"""The implant's pose from an open emergence profile, where the scanner reached the platform."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.outline import straightened, trace
from dentalscan.abutment.implant.revolution import Polar, Turned, robust_weights, solve
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.surfaces import Samples

_FLOOR_RADII = (1.4, 3.1)  # mm: the narrowest and widest platform
_MOST_DISH = 0.08  # rise per mm of radius: scanner software fills a hole that it did not see with a bowl
_CONNECTION_RADIUS = 0.9  # mm: a screwdriver's socket is narrower, and an implant's connection wider

Middle = Literal["connection", "screw socket", "unknown"]


@dataclass(frozen=True, eq=False)
class Floor:
    """The flat, round bottom of a funnel: its centre and normal as a `pose`, and what opens in its `middle`."""

    pose: ImplantPose
    middle: Middle

    @property
    def platform(self) -> ImplantPose | None:
        """The pose, unless the floor is a cover screw, whose height the scan does not show."""
        return self.pose if self.middle != "screw socket" else None


def find_floor(candidates: list[Turned]) -> Floor | None:
    """A flat, round floor with a wall all around it, or None if no funnel has one."""
    for turned in candidates:
        samples = turned.samples[turned.frame.cylindrical(turned.samples.points)[0] < 4.5]
        for level in _flat_levels(Polar.of(samples, turned.frame)):
            if floor := _fit_floor(samples, turned.frame.raised(level)):
                return floor
    return None


def _flat_levels(polar: Polar) -> list[float]:
    """Heights at which much level surface lies near the axis, highest first: the platform is above its connection."""
    heights = polar.z[(np.abs(polar.upward) > 0.93) & (polar.r > 1.1) & (polar.r < 2.4)]
    levels: list[float] = []
    while len(heights) >= 30 and len(levels) < 4:
        levels.append(float(heights[(np.abs(heights[:, None] - heights[::3]) < 0.2).sum(1).argmax()]))
        heights = heights[np.abs(heights - levels[-1]) > 0.6]
    return sorted(levels, reverse=True)


def _fit_floor(samples: Samples, frame: Frame) -> Floor | None:
    """Level the frame on the floor and centre it on the wall's foot, in turns."""
    radius = 2.4
    for scale in (0.25, 0.15, 0.08, 0.05, 0.05, 0.05):
        polar = Polar.of(samples, frame)
        around = np.column_stack([np.cos(polar.azimuth), np.sin(polar.azimuth)])
        floor = (np.abs(polar.upward) > 0.9) & (np.abs(polar.z) < 3 * scale) & (polar.r < radius - 0.08)
        wall = polar.on_wall & (polar.z > max(scale, 0.1)) & (polar.z < 0.8) & (np.abs(polar.r - radius) < 1.2)
        if floor.sum() < 30 or wall.sum() < 30:
            return None
        plane = np.column_stack([np.ones(floor.sum()), around[floor] * polar.r[floor, None]])
        level = solve(plane, polar.z[floor], robust_weights(polar.z[floor], scale))
        radius, shift, wall_misses = _foot(polar, wall, around, scale)
        frame = frame.raised(level[0]).nudged(shift, -level[1:])
    dish = solve(np.column_stack([plane, polar.r[floor]]), polar.z[floor], np.ones(len(plane)))[3]
    at_edge = (polar.r > radius - 0.5) & (polar.r < radius - 0.15)
    # The narrow ledge around a connection is rounded off by the scanner, but a bowl has no second wall below it.
    connection = polar.on_wall & (polar.z < -0.1) & (polar.z > -0.8) & (polar.r < radius - 0.25)
    is_flat = abs(dish) < _MOST_DISH or (polar.coverage(connection) >= 0.75 and polar.r[floor].std() < 0.25)
    is_empty = ((polar.r < radius - 0.4) & (polar.z > 0.5)).sum() < 30
    is_round = min(polar.coverage(wall), polar.coverage(floor & at_edge)) >= 0.75 and np.median(wall_misses) < 0.1
    if not (is_flat and is_empty and is_round and _FLOOR_RADII[0] < radius < _FLOOR_RADII[1]):
        return None
    residual = float(np.sqrt(np.mean(polar.z[floor] ** 2)))
    frame = _steadied(samples, frame, floor, radius)
    return Floor(ImplantPose(frame.origin, frame.up, "emergence profile", residual), _middle(polar, radius))


def _middle(polar: Polar, radius: float) -> Middle:
    """What a floor's middle is, by the width of the recess that the scanner saw there."""
    sunken = (polar.z < -0.15) & (polar.z > -2.5) & (polar.r < radius - 0.25)
    opening = np.sort(polar.r[np.abs(polar.z) < 0.15])[3]
    if polar.coverage(sunken & (np.abs(polar.r - opening) < 0.4)) < 0.5:
        return "unknown"
    return "connection" if opening > _CONNECTION_RADIUS else "screw socket"


def _steadied(samples: Samples, level: Frame, floor: np.ndarray, radius: float) -> Frame:
    """A narrow floor fixes the axis poorly. The wall helps, as long as it has kept the round shape it healed in."""
    frame = level
    for _ in range(3):
        polar = Polar.of(samples, frame)
        wall = polar.on_wall & (polar.z > 0.1) & (polar.z < 4) & (polar.r < radius + 0.3 + polar.z)
        outlines = [trace(polar, floor, 0.07, wall=False), trace(polar, wall, 0.07, wall=True)]
        frame = straightened(frame, outlines, 0.07)
    is_round = np.median(np.abs(outlines[1].misses)) < 0.035 and degrees_between(frame.up, level.up) < 2
    return level.moved(level.origin, frame.up) if is_round else level


def _foot(polar: Polar, wall: np.ndarray, around: np.ndarray, scale: float) -> tuple[float, np.ndarray, np.ndarray]:
    """The radius and centre of the circle from which a wall rises, however unevenly it flares, and its misses."""
    circle = np.column_stack([np.ones(wall.sum()), around[wall]])
    oval = np.column_stack([np.cos(2 * polar.azimuth[wall]), np.sin(2 * polar.azimuth[wall])])
    slopes = np.hstack([circle, np.hstack([circle, oval]) * polar.z[wall, None]])
    misses = np.zeros(len(slopes))
    for _ in range(3):
        fit = solve(slopes, polar.r[wall], robust_weights(misses, scale + 0.05))
        misses = polar.r[wall] - slopes @ fit
    return float(fit[0]), fit[1:3], np.abs(misses)
