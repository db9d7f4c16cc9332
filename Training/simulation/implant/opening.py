"""The mucosa with a funnel or hardware in it, as one solid, and the rim where they meet."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from Training.simulation.cutting import Field, polar, radius
from Training.simulation.hardware import HEAD_LENGTH, HardwareShape, healing_abutment, scan_body
from Training.simulation.implant.features import Features, Kind, UnsuitableSite
from Training.simulation.implant.funnel import FunnelShape, draw_funnel
from Training.simulation.implant.mucosa import BEARINGS, RADII, Mucosa, at_bearing
from Training.simulation.isosurface import smooth_max

CLOSED_RADIUS = 2.0  # mm from the axis, where closed mucosa's height is taken
_FILLET = 0.15  # mm, with which a scanner bridges the corner between mucosa and hardware
_LEAST_MARGIN = 0.25  # mm of crest outside the wall
_REMESHED = 1.8  # mm of crest outside the wall that are meshed afresh, where there is room
_UNEVEN_RIM = 4.0  # mm between the rim's lowest and highest points, beyond which the implant has missed the ridge
_MOAT_DEPTHS = (1.0, 1.8)  # mm below the lowest rim, to which the scanner sees beside a scan body


@dataclass(frozen=True, eq=False)
class Opening:
    """In the implant's frame. Closed mucosa has neither a funnel nor a part, and a scan body in a moat has both."""

    mucosa: Mucosa
    funnel: FunnelShape | None
    part: HardwareShape | None

    def tissue(self, points: np.ndarray) -> np.ndarray:
        """The field of the solid without its hardware, at (..., 3) points."""
        ridge = self.mucosa.field(points)
        if self.funnel is None:
            return ridge
        return smooth_max(ridge, -self.funnel.field(points), at_bearing(self._lip, points))

    def field(self, points: np.ndarray) -> np.ndarray:
        """About the distance of (..., 3) points from the surface, negative inside."""
        tissue = self.tissue(points)
        return tissue if self.part is None else -smooth_max(-tissue, -self.part.field(points), _FILLET)

    @cached_property
    def rim(self) -> np.ndarray:
        """(72, 3) points at `BEARINGS`: the middle of the rounded edge between the mucosa and what is in it."""
        if self.funnel:
            return self._meeting(self.funnel.field, self._lip / 4, -self._lip / 4)
        if self.part:
            return self._meeting(self.part.field, _FILLET / 4, _FILLET / 4)
        return self.mucosa.ring(CLOSED_RADIUS)

    @cached_property
    def border(self) -> np.ndarray:
        """(72,) radii out to which this solid replaces the scan."""
        wanted = np.minimum(self._corner + _REMESHED, self.mucosa.reach - 0.1)
        return uniform_filter1d(minimum_filter1d(wanted, 3, mode="wrap"), 3, mode="wrap")

    @property
    def span(self) -> tuple[float, float]:
        """The least and greatest height of the surface within the border."""
        heights = self.mucosa.height(polar(BEARINGS[:, None], self.border[:, None] * np.linspace(0, 1, 12)))
        bottom = (
            self.funnel.bottom + self.funnel.floor_height - self.border.max() * np.abs(self.funnel.floor_slope).sum()
            if self.funnel
            else np.inf
        )
        return min(heights.min(), bottom), max(heights.max(), self.part.height if self.part else 0)

    @cached_property
    def _corner(self) -> np.ndarray:
        """(72,) radii at which the wall would meet the mucosa if the edge were sharp."""
        inside = self.funnel or self.part
        return radius(self._meeting(inside.field, 0.0, 0.0) if inside else self.mucosa.ring(CLOSED_RADIUS))

    @cached_property
    def _lip(self) -> np.ndarray:
        """(72,) lengths of wall and of crest that the lip rounds off. It ends within the border and above the floor."""
        assert self.funnel is not None
        features = self.funnel.features
        wanted = min(2**0.5 * features.lip, 0.7 * (features.depth - self.funnel.floor_height))
        room = np.maximum(np.minimum(self.border - self._corner, wanted), _FILLET)
        return uniform_filter1d(minimum_filter1d(room, 5, mode="wrap"), 5, mode="wrap")

    def _meeting(self, field: Field, level: np.ndarray | float, offset: np.ndarray | float) -> np.ndarray:
        """At each bearing, the outermost point `offset` outside the mucosa where a field rises through `level`."""
        points = polar(BEARINGS[:, None], RADII)
        points[..., 2] = self.mucosa.height(points, np.reshape(offset, (-1, 1)))
        values = field(points) - np.reshape(level, (-1, 1))
        inside = (values < 0) & (self.mucosa.reach[:, None] > RADII)
        last = len(RADII) - 1 - inside[:, ::-1].argmax(axis=1)
        if not inside.any(axis=1).all() or (RADII[last] + _LEAST_MARGIN > self.mucosa.reach).any():
            raise UnsuitableSite("the ridge is too narrow")
        before, after = np.take_along_axis(values, last[:, None] + [0, 1], axis=1).T
        return self.mucosa.ring(RADII[last] + RADII[1] * before / (before - after), offset)


def draw_opening(
    mucosa: Mucosa,
    kind: Kind,
    features: Features,
    platform_radius: float,
    room: float,
    body: HardwareShape | None,
    rng: np.random.Generator,
) -> tuple[Opening, float]:
    """The opening whose lowest rim is `features.depth` above the platform, and how far the mucosa was raised for it.

    `room` is the radius that is free of teeth. `body` is the scan body to use, if one has been chosen.
    """
    guess = mucosa.ring(features.width / 2 if kind in ("open", "healing_abutment") else platform_radius)[:, 2]
    lift, highest = features.depth - guess.min(), features.depth + np.ptp(guess)
    funnel = draw_funnel(features, platform_radius, rng) if kind == "open" else None
    part = None
    if kind == "healing_abutment":
        part = healing_abutment(platform_radius, features.width / 2, (features.depth, highest), rng)
    if kind == "scan_body":
        part = replace(body, turn=rng.uniform(0, 2 * np.pi)) if body else scan_body(platform_radius, room, highest, rng)
        if part.height - HEAD_LENGTH < highest:
            raise UnsuitableSite("the mucosa covers the scan body's head")
        if features.moat:
            mouth, floor = part.radius + features.moat, max(features.depth - rng.uniform(*_MOAT_DEPTHS), 0.3)
            moat = replace(features, width=2 * mouth, ovality=1.0, lean=0.0, floor="flat", floor_height=floor)
            funnel = draw_funnel(moat, mouth - 0.2, rng)

    opening = Opening(mucosa.raised(lift), funnel, part)
    for _ in range(3):  # A sloping wall moves the rim as the mucosa rises.
        error = features.depth - opening.rim[:, 2].min()
        if abs(error) < 0.005:
            break
        lift += error
        opening = Opening(mucosa.raised(lift), funnel, part)
    if np.ptp(opening.rim[:, 2]) > _UNEVEN_RIM or (opening.border < radius(opening.rim)).any():
        raise UnsuitableSite("the ridge is too narrow or uneven")
    return opening, float(lift)
