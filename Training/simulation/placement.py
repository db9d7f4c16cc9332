"""An implant put into a healed ridge, and the surface that a scanner then sees."""

from dataclasses import dataclass, replace

import numpy as np

from dentalscan.mesh.mesh import Mesh, transform_points, unit
from dentalscan.mesh.topology import components, face_adjacency
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA
from Training.simulation.cutting import Field, bearing, clip, joined, radius, refine, stitch
from Training.simulation.fittings import FITTINGS, STEEPEST_FLARE, Fitting, Kind, Socket
from Training.simulation.surfaces import smooth

DEPTHS = (1.5, 6.0)  # mm from the lowest gum down to the platform
CLOSED_RADIUS = 2.0  # mm from the axis, where closed gum's height is taken
_MOST_LEAN = 0.25  # slope towards the cheek or the tongue that the implant takes from the tooth
_TILT = 0.1  # standard deviation of the axis's slope in each direction
_OFF_CENTRE = 0.45  # mm, likewise
_UNEVEN_RIM = 3.0  # mm between the rim's lowest and highest points, beyond which the implant has missed the ridge
_ATTEMPTS = 6


class UnsuitableSite(Exception):
    """No implant fits where this tooth was."""


@dataclass(frozen=True, eq=False)
class Placement:
    """A scan with an implant, and how it was built.

    `frame` is the rigid matrix from the implant's frame, in which +y is buccal, to the scan's coordinates. The rest is
    in the implant's frame: the (N, 3) `rim` by bearing, the (T, 3, 3) `ridge` before it was opened, (N, 3) points
    of the removed `crown` and the remaining `teeth`, and the `emergence_width` that the site has or would be given.
    """

    segmentation: Segmentation
    frame: np.ndarray
    mesial_sign: int
    fitting: Fitting | None
    rim: np.ndarray
    ridge: np.ndarray
    crown: np.ndarray
    teeth: np.ndarray
    emergence_width: float

    @property
    def tissue_heights(self) -> dict[str, float]:
        """The rim's height above the platform on four sides."""
        mesial = 0 if self.mesial_sign > 0 else np.pi
        bearings = {"buccal": np.pi / 2, "lingual": -np.pi / 2, "mesial": mesial, "distal": mesial + np.pi}
        return {side: float(_along(self.rim, self.rim[:, 2], angle)) for side, angle in bearings.items()}


def place_implant(
    jaw: Segmentation,
    healed: Segmentation,
    tooth: int,
    kind: Kind,
    platform_diameter: float,
    spacing: float,
    rng: np.random.Generator,
) -> Placement:
    """Put an implant at a random pose where `jaw` has a tooth and `healed` has not. `spacing` is edge length."""
    for _ in range(_ATTEMPTS):
        try:
            return _attempt(jaw, healed, tooth, kind, platform_diameter / 2, spacing, rng)
        except UnsuitableSite as error:
            reason = error
    raise UnsuitableSite(f"site {tooth}: {reason}")


def _attempt(
    jaw: Segmentation,
    healed: Segmentation,
    tooth: int,
    kind: Kind,
    platform_radius: float,
    spacing: float,
    rng: np.random.Generator,
) -> Placement:
    frame = _entry_frame(jaw, healed, tooth, rng)
    mesh = healed.mesh.transformed(np.linalg.inv(frame))
    teeth = mesh.submesh(healed.labels != GINGIVA).vertices
    room = radius(teeth[teeth[:, 2] > -3]).min(initial=np.inf) - 0.35
    if room < platform_radius + 0.2:
        raise UnsuitableSite("the gap is too narrow")
    # A healing abutment is chosen to suit the crown that will follow it.
    width = np.mean(next(each.size[:2] for each in jaw.teeth if each.number == tooth))
    opening = float(np.clip(0.31 * width + rng.normal(0, 0.25), platform_radius + 0.2, min(room, 4)))

    crest, rest, rest_labels = _dense_crest(mesh, healed.labels, opening, spacing)
    build = FITTINGS[kind]
    _, rim = _cut(crest, lambda points: radius(points) - (opening if build else CLOSED_RADIUS))
    shallowest = max(DEPTHS[0], (opening - platform_radius) / STEEPEST_FLARE)
    lift = np.array([0, 0, rng.uniform(shallowest, DEPTHS[1]) - rim[:, 2].min()])
    crest, rest, rim = crest + lift, rest + lift, rim + lift
    frame[:3, 3] -= frame[:3, :3] @ lift

    fitting, site, emergence = None, crest, 2 * opening
    if build:
        fitting = build(Socket(platform_radius, opening, rim[:, 2].min(), rim[:, 2].max()), spacing, rng)
        site, rim = _fit(crest, fitting, spacing)
        if fitting.funnel or fitting.healing_abutment:
            emergence = float(2 * _along(rim, radius(rim), np.arange(4) * np.pi / 2).mean())
    scan = replace(joined(np.concatenate([rest, site])).transformed(frame), space=healed.mesh.space)
    mesial = healed.arch.axes(tooth)[0] @ healed.pose[:3, :3]
    return Placement(
        replace(healed, mesh=scan, labels=np.pad(rest_labels, (0, len(site)))),
        frame,
        1 if mesial @ frame[:3, 0] > 0 else -1,
        fitting,
        rim,
        np.concatenate([crest, rest[rest_labels == GINGIVA]]),
        transform_points(np.linalg.inv(frame), jaw.mesh.centroids[jaw.labels == tooth]),
        teeth + lift,
        emergence,
    )


def _entry_frame(jaw: Segmentation, healed: Segmentation, tooth: int, rng: np.random.Generator) -> np.ndarray:
    """A frame on the gum, near the middle of the removed tooth's neck, that leans roughly as the tooth did."""
    is_tooth = jaw.labels == tooth
    neck = np.intersect1d(jaw.mesh.faces[is_tooth], jaw.mesh.faces[jaw.labels == GINGIVA])
    if len(neck) < 10:
        raise UnsuitableSite("the tooth has no gum line")
    axes = healed.arch.axes(tooth) @ healed.pose[:3, :3]
    outline = jaw.mesh.vertices[neck] @ axes.T
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    crown = jaw.mesh.centroids[is_tooth] @ axes.T
    rise = crown[crown[:, 2] > np.median(crown[:, 2])].mean(axis=0) - middle
    lean = np.clip(rise[1] / (max(rise[2], 0) + 3), -_MOST_LEAN, _MOST_LEAN)
    middle += rng.normal(0, _OFF_CENTRE, 3)
    gum = healed.mesh.centroids[healed.labels == GINGIVA]
    entry = gum[np.linalg.norm((gum @ axes.T - middle) * [1, 1, 0.15], axis=1).argmin()]
    axis = unit(np.array([*rng.normal([0, lean], _TILT), 1]) @ axes)
    buccal = unit(axes[1] - (axes[1] @ axis) * axis)
    frame = np.eye(4)
    frame[:3] = np.stack([np.cross(buccal, axis), buccal, axis, entry], axis=1)
    return frame


def _dense_crest(
    mesh: Mesh, labels: np.ndarray, opening: float, spacing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Refine and round the gum about the origin. Returns the triangles that may be cut, the others and their labels."""

    def longest(points: np.ndarray) -> np.ndarray:
        return 1.5 * spacing + 0.4 * np.maximum(np.linalg.norm(points, axis=-1) - opening - 2, 0)

    triangles, parents = refine(mesh.vertices[mesh.faces], longest)
    dense, labels = joined(triangles), labels[parents]
    movable = np.linalg.norm(dense.vertices, axis=1) < opening + 2
    movable[dense.faces[labels != GINGIVA]] = False
    dense = smooth(dense, movable, 3)
    triangles = dense.vertices[dense.faces]
    # The ridge may curl back under the implant, so only the sheet that the origin is on counts.
    near = np.flatnonzero((labels == GINGIVA) & (radius(triangles).min(axis=1) < opening + 0.6))
    near = near[np.abs(dense.centroids[near, 2]) < _UNEVEN_RIM + 1]
    sheet = components(face_adjacency(dense.faces[near]), len(near))
    crest = np.zeros(len(labels), bool)
    crest[near[sheet == sheet[np.linalg.norm(dense.centroids[near], axis=1).argmin()]]] = True
    return triangles[crest], triangles[~crest], labels[~crest]


def _cut(crest: np.ndarray, outside: Field) -> tuple[np.ndarray, np.ndarray]:
    """The gum that is left around a hole, and the hole's (N, 3) rim by bearing."""
    gum, border = clip(crest, outside)
    turns = (bearing(border[:, 0]) - bearing(border[:, 1]) + np.pi) % (2 * np.pi) - np.pi
    if abs(turns.sum() - 2 * np.pi) > 1e-6 or turns.min() < -1e-6 or np.ptp(border[..., 2]) > _UNEVEN_RIM:
        raise UnsuitableSite("the ridge is too narrow or uneven")
    return gum, _by_bearing(border[:, 0])


def _fit(crest: np.ndarray, fitting: Fitting, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """The triangles of the gum and the visible part of a fitting, joined at the rim, and that rim."""

    def beyond_wall(points: np.ndarray) -> np.ndarray:
        return radius(points) - np.interp(points[..., 2], fitting.wall[:, 1], fitting.wall[:, 0])

    def visible(points: np.ndarray) -> np.ndarray:
        above = points[..., 2] - _along(rim, rim[:, 2], bearing(points))
        seen = (-above if fitting.funnel else above) - min(spacing / 2, 0.15)
        return np.where(beyond_wall(points) > -1e-6, seen, 1.0)

    gum, rim = _cut(crest, beyond_wall)
    inside, border = clip(fitting.surface.vertices[fitting.surface.faces], visible)
    return np.concatenate([gum, stitch(rim, _by_bearing(border[:, 0])), inside]), rim


def _by_bearing(points: np.ndarray) -> np.ndarray:
    return points[np.argsort(bearing(points))]


def _along(rim: np.ndarray, values: np.ndarray, angles: np.ndarray | float) -> np.ndarray:
    """Values given at a rim's points, interpolated at other bearings."""
    return np.interp(angles, bearing(rim), values, period=2 * np.pi)
