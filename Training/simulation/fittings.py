"""What a scanner sees inside the mucosal rim, in the implant's frame: origin at the platform, z towards the crown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dentalscan.mesh.mesh import Mesh
from Training.simulation.cutting import radius
from Training.simulation.hardware import revolve

Kind = Literal["open", "healing_abutment", "scan_body", "closed"]

SCAN_BODY_LENGTHS = (8.0, 10.0, 12.0, 14.0)
STEEPEST_FLARE = 0.8  # mm outwards for each mm up: the funnel's wall stays steeper than 45 degrees
_FLAT_LENGTH = 3.0


@dataclass(frozen=True)
class Socket:
    """The room that a fitting has, in millimetres: two radii, and the least and greatest height of the gum."""

    platform_radius: float
    radius: float
    lowest: float
    highest: float


@dataclass(frozen=True, eq=False)
class Fitting:
    """A `surface`, and the (N, 2) radii and rising heights of the `wall` where the gum meets it.

    The wall of a `funnel` is seen below the rim, and that of a part standing in the gum is seen above it.
    """

    surface: Mesh
    wall: np.ndarray
    funnel: bool
    healing_abutment: tuple[float, float] | None = None
    scan_body: "ScanBody | None" = None


@dataclass(frozen=True)
class ScanBody:
    """A cylinder with a screw hole, and a bevel `bevel` mm deep at the top that faces the bearing `turn`."""

    radius: float
    length: float
    bevel: float
    turn: float

    def library(self, platform_radius: float) -> Mesh:
        """The maker's model of the part: closed, with its bevel towards +x."""
        foot = [(0, 0), (min(platform_radius, self.radius), 0), (self.radius, 0.5)]
        return self.bevelled(revolve(np.array([*foot, *self.head()]), 0.15), 0.0)

    def head(self) -> list[tuple[float, float]]:
        """The profile from below the bevel to the floor of the screw hole."""
        top, edge = self.length, self.radius
        hole = [(0.6, top), (0.55, top - 0.8), (0, top - 0.8)]
        return [(edge, top - _FLAT_LENGTH), (edge, top - 0.2), (edge - 0.2, top), *hole]

    def bevelled(self, mesh: Mesh, turn: float) -> Mesh:
        """A surface of revolution with the head squeezed in behind the bevel's plane."""
        x, y, z = mesh.vertices.T
        now = np.maximum(radius(mesh.vertices), 1e-9)
        plane = self.radius - self.bevel * np.clip((z - self.length) / _FLAT_LENGTH + 1, 0, 1)
        edge = plane / np.maximum((x * np.cos(turn) + y * np.sin(turn)) / now, plane / self.radius)
        on_head = (now > 0.6) & (now < self.radius + 1e-6)
        scale = np.where(on_head, (0.6 + (now - 0.6) * (edge - 0.6) / (self.radius - 0.6)) / now, 1)
        return Mesh(np.stack([x * scale, y * scale, z], axis=1), mesh.faces)


def open_profile(socket: Socket, spacing: float, rng: np.random.Generator) -> Fitting:
    """A funnel down to the platform, whose connection the scanner has followed a little way or closed over."""
    wall = _funnel_wall(socket, rng)
    bore = socket.platform_radius - rng.uniform(0.45, 0.7)
    depth = rng.choice([0, rng.uniform(0.3, 2)], p=[0.2, 0.8])
    floor = [(bore, 0), (bore - 0.2 * depth, -depth), (0, -depth)] if depth else [(0, 0)]
    return Fitting(revolve(np.array([*wall[::-1], *floor]), spacing), wall, funnel=True)


def healing_abutment(socket: Socket, spacing: float, rng: np.random.Generator) -> Fitting:
    """A straight, flared or tapered cap with a flat or domed top and a screw recess, in sizes of half a millimetre."""
    widest = max(np.floor(4 * socket.radius) / 4, np.ceil(4 * socket.platform_radius) / 4)
    edge, dome = rng.uniform(0.15, 0.5), rng.choice([0, rng.uniform(0.1, 0.5)])
    top = np.ceil(2 * (socket.highest + edge + dome + rng.uniform(0.3, 1.5))) / 2
    shoulder = top - dome - edge
    slope = rng.choice([0, rng.uniform(-0.06, 0.1)]) * (shoulder - socket.lowest)
    low, high = widest - max(slope, 0), widest + min(slope, 0)
    wall = np.array([(socket.platform_radius, 0), (low, socket.lowest - 0.3), (high, shoulder)])
    screw, recess = rng.uniform(0.55, 0.8), rng.uniform(0.3, 1.2)
    cap = [(high - edge, top - dome), (screw + 0.2, top), (screw, top), (0.85 * screw, top - recess), (0, top - recess)]
    surface = revolve(np.array([*wall, *cap]), spacing)
    return Fitting(surface, wall, funnel=False, healing_abutment=(float(2 * widest), float(top)))


def scan_body(socket: Socket, spacing: float, rng: np.random.Generator) -> Fitting:
    """A scan body of any length that clears the gum. Where the funnel is wider, the scanner sees part way down it."""
    lengths = [length for length in SCAN_BODY_LENGTHS if length - _FLAT_LENGTH > socket.highest]
    width = min(socket.platform_radius + rng.uniform(0, 0.3), socket.radius)
    body = ScanBody(width, rng.choice(lengths), rng.uniform(0.6, 0.9), rng.uniform(0, 2 * np.pi))
    wall = _funnel_wall(socket, rng)
    seen_to = max(socket.lowest - rng.uniform(0.6, 1.5), 0.6)
    crevice = np.interp(seen_to, wall[:, 1], wall[:, 0])
    funnel = bool(crevice > width + 0.2)
    if funnel:
        foot = [*wall[wall[:, 1] > seen_to][::-1], (crevice, seen_to), (width, seen_to)]
    else:
        foot, wall = [(width, 0.5)], np.array([(width, 0), (width, body.length)])
    surface = body.bevelled(revolve(np.array([*foot, *body.head()]), spacing), body.turn)
    return Fitting(surface, wall, funnel, scan_body=body)


def _funnel_wall(socket: Socket, rng: np.random.Generator) -> np.ndarray:
    """The imprint of a healing abutment: flaring from the platform, then nearly upright."""
    knee = max(socket.lowest * rng.uniform(0.4, 1), (socket.radius - socket.platform_radius) / STEEPEST_FLARE)
    top = max(socket.highest, knee) + 1.5
    flare = rng.uniform(0, 0.08) * (top - knee)
    return np.array([(socket.platform_radius, 0), (socket.radius, knee), (socket.radius + flare, top)])


FITTINGS: dict[Kind, Callable[[Socket, float, np.random.Generator], Fitting] | None] = {
    "open": open_profile,
    "healing_abutment": healing_abutment,
    "scan_body": scan_body,
    "closed": None,
}
KINDS = tuple(FITTINGS)
