"""The hollow that a healing abutment leaves in the mucosa, in the implant's frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from Training.simulation.cutting import radius
from Training.simulation.implant.features import FILLED, Features
from Training.simulation.isosurface import smooth_max
from Training.simulation.surfaces import waves

_HEIGHTS = np.arange(-3, 16, 0.1)  # mm, at which the wall's radius is tabled
_ROUND_UP_TO = 1.5  # mm above the platform, over which the implant's round shape gives way to the mucosa's own
_CONNECTION_TAPER = 0.19  # the tangent of 11 degrees
_BUMP_LENGTH = 2.5  # mm


@dataclass(frozen=True, eq=False)
class FunnelShape:
    """A wall and a floor, in millimetres.

    The wall has `radii` at `_HEIGHTS`. It is longest along the unit vector `long_axis`, and its centre moves by `drift`
    for each millimetre up. The floor is `floor_height` high on the axis, and rises by `floor_slope` and
    `floor_curvature`. It meets the wall in a `fillet`, and may have a `recess` of some radius and depth.
    """

    features: Features
    radii: np.ndarray
    long_axis: np.ndarray
    drift: np.ndarray
    floor_height: float
    floor_slope: np.ndarray
    floor_curvature: float
    fillet: float
    recess: tuple[float, float] | None
    seed: int

    @property
    def bottom(self) -> float:
        """A height that no point of the floor is below."""
        return -self.recess[1] if self.recess else 0.0

    def field(self, points: np.ndarray) -> np.ndarray:
        """About the distance of (..., 3) points from the surface, negative in the hollow."""
        up, out = points[..., 2], radius(points)
        floor = np.maximum(self.floor_height + points[..., :2] @ self.floor_slope + self.floor_curvature * out**2, 0)
        steepness = np.sqrt(1 + self.floor_slope @ self.floor_slope + (2 * self.floor_curvature * out) ** 2)
        hollow = smooth_max(self._wall(points), (floor - up) / steepness, self.fillet)
        if self.recess is None:
            return hollow
        bore, depth = self.recess
        above = up - self.floor_height
        return np.minimum(
            hollow, np.maximum(out - bore - _CONNECTION_TAPER * above, np.maximum(-depth - above, above - 0.5))
        )

    def _wall(self, points: np.ndarray) -> np.ndarray:
        features, up = self.features, points[..., 2]
        across = points[..., :2] - up[..., None] * self.drift
        out = np.maximum(radius(across), 1e-6)
        oval = (features.ovality - 1) / (features.ovality + 1) * (2 * (across @ self.long_axis / out) ** 2 - 1)
        bumps = waves(points.reshape(-1, 3), np.random.default_rng(self.seed), _BUMP_LENGTH).reshape(up.shape)
        level = np.clip(((up - _HEIGHTS[0]) * 10).astype(int), 0, len(_HEIGHTS) - 1)
        flare = np.gradient(self.radii, _HEIGHTS)[level]
        wall = self.radii[level] + flare * (up - _HEIGHTS[level])
        wall += np.clip(up / _ROUND_UP_TO, 0, 1) * (wall * oval + features.roughness * bumps)
        if features.floor not in FILLED:  # Nothing overhangs a platform that the scanner saw.
            wall = np.maximum(wall, self.radii[0])
        return (out - wall) / np.sqrt(1 + flare**2)


def draw_funnel(features: Features, platform_radius: float, rng: np.random.Generator) -> FunnelShape:
    """A wall like a cup's, a cone's or a trumpet's, and the floor that the features name."""
    mouth = features.width / 2
    foot = min(platform_radius + rng.uniform(0.05, 0.2), mouth)
    narrowing = rng.uniform(0.8, 1.05)
    if mouth < platform_radius:
        foot = mouth * narrowing
    radii = foot + (mouth - foot) * np.clip(_HEIGHTS / features.depth, 0, 1) ** rng.uniform(0.6, 1.4)
    radii += rng.uniform(0, 0.15) * np.clip(_HEIGHTS - features.depth, 0, 3)
    long_axis, lean, slant = (np.array([np.cos(turn), np.sin(turn)]) for turn in rng.uniform(0, 2 * np.pi, 3))

    connection = platform_radius - rng.uniform(0.55, 0.75), rng.uniform(1, 2.5)
    socket, screw_top = (rng.uniform(0.55, 0.7), rng.uniform(0.3, 0.9)), rng.uniform(0.1, 0.5)
    slope, curvature, fillet = rng.uniform(0.2, 0.5), rng.uniform(0.15, 0.4) / foot, rng.uniform(0.2, 0.6)
    floor = features.floor
    return FunnelShape(
        features,
        gaussian_filter1d(radii, 3),
        long_axis,
        lean * np.tan(np.radians(features.lean)),
        {"connection": 0.0, "cover_screw": screw_top}.get(floor, features.floor_height),
        slant * slope * (floor == "slanted"),
        curvature * (floor == "bowl"),
        {"connection": 0.1, "cover_screw": 0.2, "bowl": fillet + 0.4}.get(floor, fillet),
        {"connection": connection, "cover_screw": socket}.get(floor),
        int(rng.integers(2**32)),
    )
