"""The margin of a custom abutment, and the emergence profile that rises to it. All is in the implant's frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from dentalscan.abutment.measure.profiles import RADII
from dentalscan.abutment.measure.sections import AZIMUTHS, BEARINGS, DIRECTIONS, SIDES, on_bearings
from dentalscan.abutment.parts.demands import Demands
from dentalscan.abutment.restoration.custom.interface import Interface
from dentalscan.abutment.restoration.custom.settings import CHAMFER_RANGE, DEPTHS, CustomSettings
from dentalscan.errors import DentalScanError

# All lengths are in millimetres.
LEAST_CUFF = 0.5
_RINGS = np.linspace(0, 1, 11)
_CURVATURE = 1.6  # the power of a concave or convex profile
_SMOOTHING = 2.0  # bearings
_MOST_OFF_CENTRE = 1.0  # of the margin's oval, from the axis
_USUAL_POST = 5.0
_BESIDE_MARGIN = (-1.5, 2.0)  # the heights of a neighbour that limit the margin
_SPARE = 0.05  # by which the shape keeps inside a limit
_LEDGE = 0.02  # round an interface's edge, so that no two surfaces coincide there


@dataclass(frozen=True, eq=False)
class Base:
    """What an abutment stands on: a circle of some `radius` at a `height`, round a screw `channel` of some radius."""

    radius: float
    height: float
    channel: float
    interface: Interface | None = None

    @classmethod
    def of(cls, interface: Interface, channel: float) -> "Base":
        """The base on an interface. `channel` serves if that has none."""
        return cls(interface.radius + _LEDGE, interface.height, interface.channel or channel, interface)

    def hollow(self, heights: np.ndarray) -> np.ndarray:
        """The radius of the channel or of the interface at some heights."""
        if self.interface is None:
            return np.full(np.shape(heights), self.channel)
        return np.maximum(np.interp(heights, self.interface.heights, self.interface.radii, right=0), self.channel)


def margin_heights(demands: Demands, settings: CustomSettings, base: Base, deeper: float) -> np.ndarray:
    """(BEARINGS,) heights that follow the rim at the depth of each side, and `deeper` still."""
    rim = demands.measurements.rim
    assert rim is not None
    depths = DEPTHS | dict(settings.depths)
    depth = np.interp(AZIMUTHS, AZIMUTHS[list(SIDES.values())], [depths[side] for side in SIDES], period=2 * np.pi)
    heights = gaussian_filter1d(rim.heights - depth, _SMOOTHING, mode="wrap")
    return np.maximum(heights - deeper, base.height + LEAST_CUFF)


def margin_radii(
    demands: Demands, settings: CustomSettings, base: Base, heights: np.ndarray, neck: np.ndarray, lean: np.ndarray
) -> np.ndarray:
    """(BEARINGS,) radii as near to the crown's (N, 3) `neck` as the mucosa, the neighbours and the post's wall allow.

    `lean` is the post's (2,) slope, which uses up the wall on the side that it leans away from.
    """
    rules = demands.rules
    flare = base.radius + (heights - base.height) * np.tan(np.radians(rules.emergence_angle_warn))
    pressed = healed_radii(demands, base, heights) + rules.mucosa_pressure_most
    clear = clear_radii(demands, heights + _BESIDE_MARGIN[0], heights + _BESIDE_MARGIN[1], rules.neighbour_clearance)
    ridge = demands.measurements.ridge_reaches(heights)
    most = _rounded(np.minimum.reduce([flare, pressed, clear, ridge]) - _SPARE)

    walled = base.hollow(heights) + rules.wall_least + _SPARE + np.maximum(-DIRECTIONS @ lean, 0) * 2 * settings.chamfer
    sound = walled + settings.chamfer + _USUAL_POST * np.tan(np.radians(settings.taper))
    radii = np.minimum(np.maximum(_oval(neck), sound), most)
    least = np.maximum(walled + CHAMFER_RANGE[0], base.radius)
    return np.maximum(gaussian_filter1d(np.maximum(radii, least), _SMOOTHING / 2, mode="wrap"), least)


def drawn_margin(curve: np.ndarray, base: Base) -> tuple[np.ndarray, np.ndarray]:
    """The (BEARINGS,) radii and heights of a closed curve of (N, 3) points that a user drew round the axis."""
    azimuths = np.arctan2(curve[:, 1], curve[:, 0])
    around = np.sort(azimuths)
    if np.diff(around, append=around[0] + 2 * np.pi).max() > 0.6 * np.pi:
        raise DentalScanError("the margin does not run round the implant's axis")
    radii, heights = (
        np.interp(AZIMUTHS, azimuths, each, period=2 * np.pi) for each in (np.hypot(*curve[:, :2].T), curve[:, 2])
    )
    if heights.min() < base.height + LEAST_CUFF - _SPARE:
        raise DentalScanError(f"the margin must stay {LEAST_CUFF:g} mm above the platform")
    return radii, heights


def emergence_rings(base: Base, radii: np.ndarray, heights: np.ndarray, profile: str, wall: float) -> np.ndarray:
    """(R, BEARINGS, 3) rings from the base to the margin, which keep a `wall` round the hollow above their foot."""
    share = {"concave": _RINGS**_CURVATURE, "straight": _RINGS, "convex": 1 - (1 - _RINGS) ** _CURVATURE}[profile]
    z = base.height + np.outer(_RINGS, heights - base.height)
    r = base.radius + np.outer(share, radii - base.radius)
    r[1:-1] = np.maximum(r, np.minimum(base.hollow(z) + wall, radii))[1:-1]
    return np.stack([on_bearings(np.arange(BEARINGS), *ring) for ring in zip(r, z, strict=True)])


def healed_radii(demands: Demands, base: Base, heights: np.ndarray) -> np.ndarray:
    """(BEARINGS,) radii to which the mucosa is open at some heights, and at least the base's. Infinite if closed."""
    measurements = demands.measurements
    if measurements.rim is None or measurements.rim.kind == "closed":
        return np.full(BEARINGS, np.inf)
    reached = measurements.profiles.heights >= np.minimum(heights, measurements.rim.heights - _SPARE)[:, None]
    radii = np.where(reached.any(1), RADII[reached.argmax(1)], np.inf)
    return np.maximum(np.minimum(radii, measurements.rim.radii), base.radius)


def clear_radii(demands: Demands, low: np.ndarray, high: np.ndarray, clearance: float) -> np.ndarray:
    """(BEARINGS,) radii that keep a clearance from the neighbours between two heights, and from other implants."""
    x, y, z = demands.teeth.T
    cosine, sine = DIRECTIONS.T[..., None]
    along, aside = x * cosine + y * sine, np.abs(y * cosine - x * sine)
    in_the_way = (aside < clearance) & (along > 0) & (z > low[:, None]) & (z < high[:, None])
    radii = np.min(along - np.sqrt(np.maximum(clearance**2 - aside**2, 0)), axis=1, where=in_the_way, initial=np.inf)
    for other in demands.measurements.other_implants:
        towards = np.maximum(-DIRECTIONS @ other.normal[:2], 1e-6)
        for height in (low, high):
            room = height * other.normal[2] - other.middle @ other.normal - clearance / 2
            radii = np.minimum(radii, np.maximum(room, 0) / towards)
    return radii


def _oval(neck: np.ndarray) -> np.ndarray:
    """(BEARINGS,) radii of the ellipse that spans a crown's neck, drawn towards the axis if it is far off it."""
    low, high = neck[:, :2].min(0), neck[:, :2].max(0)
    half = (high - low) / 2
    centre = np.clip((low + high) / 2, -_MOST_OFF_CENTRE, _MOST_OFF_CENTRE)
    points = centre + half * DIRECTIONS
    return np.interp(AZIMUTHS, np.arctan2(points[:, 1], points[:, 0]), np.hypot(*points.T), period=2 * np.pi)


def _rounded(limits: np.ndarray) -> np.ndarray:
    """A smooth curve that stays under (BEARINGS,) limits."""
    limits = minimum_filter1d(np.minimum(limits, RADII[-1]), 4 * int(_SMOOTHING) + 1, mode="wrap")
    return gaussian_filter1d(limits, _SMOOTHING, mode="wrap")
