"""Healing abutments and scan bodies, in the implant's frame: origin at the platform, z towards the crown."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, cKDTree

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh, concatenate, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.cutting import clip, joined, radius

LibraryForm = Literal["whole", "head", "open_head"]
"""A maker's file holds the closed part, or only its head with a floor, or its head with no floor or screw channel."""

SCAN_BODY_LENGTHS = (8.0, 10.0, 12.0, 14.0)
HEAD_LENGTH = 3.0  # mm at the top of a scan body, which carry the flat that tells its rotation
_LIBRARY_SPACING = 0.15  # mm
_BURIED = 3.0  # mm of a part that `add_hardware` hides in the ridge


def revolve(profile: np.ndarray, spacing: float = 0.3) -> Mesh:
    """The surface swept about z by (N, 2) radius and height points, with edges of about `spacing` millimetres.

    It faces outwards if the profile runs up the side and then in towards the axis.
    """
    profile = np.asarray(profile, float)
    steps = np.ceil(np.linalg.norm(np.diff(profile, axis=0), axis=1) / spacing).astype(int)
    runs = [np.linspace(a, b, count, endpoint=False) for a, b, count in zip(profile, profile[1:], steps, strict=False)]
    points = np.concatenate([*runs, profile[-1:]])
    surface = trimesh.creation.revolve(points, sections=max(12, int(2 * np.pi * points[:, 0].max() / spacing)))
    return Mesh(np.array(surface.vertices), np.array(surface.faces))


@dataclass(frozen=True, eq=False)
class HardwareShape:
    """A convex solid of revolution with a screw recess, in millimetres.

    `outline` has (N, 2) radii and heights, from the platform's edge up to the top. A scan body also has a flat that
    faces the bearing `turn`, in radians. It is `flat[0]` deep at the foot of the head and `flat[1]` at the top.
    """

    outline: np.ndarray
    screw_radius: float
    screw_depth: float
    flat: tuple[float, float] | None = None
    turn: float = 0.0

    @property
    def radius(self) -> float:
        """Half the greatest diameter."""
        return float(self.outline[:, 0].max())

    @property
    def height(self) -> float:
        """From the platform to the top."""
        return float(self.outline[-1, 1])

    def field(self, points: np.ndarray) -> np.ndarray:
        """About the distance of (..., 3) points from the surface, negative inside."""
        out, up = radius(points), points[..., 2]
        solid = np.max([a * out + b * up + c for a, b, c in self._sides], axis=0)
        solid = np.maximum(solid, np.minimum(self.screw_radius - out, up - self.height + self.screw_depth))
        if self.flat is None:
            return solid
        beyond = points[..., 0] * np.cos(self.turn) + points[..., 1] * np.sin(self.turn) - self._flat_at(up)
        slope = (self.flat[1] - self.flat[0]) / HEAD_LENGTH
        return np.maximum(solid, np.minimum(beyond / np.hypot(1, slope), up - self.height + HEAD_LENGTH))

    def mesh(self, spacing: float) -> Mesh:
        """The closed surface with sharp edges, as the maker drew it."""
        neck, floor = self.height - HEAD_LENGTH, self.height - self.screw_depth
        outline = self.outline
        if self.flat is not None:
            step = [(self.radius, neck), (self.radius, neck + 1e-3)]
            outline = np.insert(outline, np.searchsorted(outline[:, 1], neck), step, axis=0)
        mesh = revolve(np.array([(0, 0), *outline, (self.screw_radius, floor), (0, floor)]), spacing)
        if self.flat is None:
            return mesh
        # The head is squeezed in behind the flat, towards the axis.
        x, y, z = mesh.vertices.T
        towards_flat = np.maximum(x * np.cos(self.turn) + y * np.sin(self.turn), 1e-9)
        out = np.maximum(radius(mesh.vertices), 1e-9)
        edge = np.interp(z, outline[:-1, 1], outline[:-1, 0])
        allowed = np.minimum(edge, self._flat_at(z) * out / towards_flat)
        share = np.clip((out - self.screw_radius) / (edge - self.screw_radius), 0, 1)
        scale = np.where(z > neck + 1e-6, 1 - share * (edge - allowed) / out, 1)
        return Mesh(np.column_stack([x * scale, y * scale, z]), mesh.faces)

    def library(self, form: LibraryForm = "whole") -> Mesh:
        """The maker's file, with the flat towards +x."""
        mesh = replace(self, turn=0.0).mesh(_LIBRARY_SPACING)
        if form == "whole":
            return mesh
        neck = self.height - HEAD_LENGTH + 0.01
        if form == "open_head":
            mesh = mesh.submesh(radius(mesh.centroids) > self.screw_radius)
        head, border = clip(mesh.vertices[mesh.faces], mesh.vertices[mesh.faces, 2] - neck)
        floor = np.concatenate([border[:, ::-1], np.broadcast_to([0, 0, neck], (len(border), 1, 3))], axis=1)
        return joined(head if form == "open_head" else np.concatenate([head, floor]))

    @cached_property
    def _sides(self) -> list[list[float]]:
        """The half-planes in radius and height whose intersection is the outline."""
        sides = ConvexHull(np.vstack([self.outline, self.outline * [-1, 1]])).equations
        return sides[sides[:, 0] > -1e-9].tolist()

    def _flat_at(self, heights: np.ndarray) -> np.ndarray:
        """The flat's distance from the axis."""
        low, high = self.flat or (0, 0)
        return self.radius - high + (high - low) * (self.height - heights) / HEAD_LENGTH


def healing_abutment(
    platform_radius: float, widest: float, mucosa: tuple[float, float], rng: np.random.Generator
) -> HardwareShape:
    """A straight, flared or tapered cap with a flat or domed top, in sizes of half a millimetre.

    Its radius is at most `widest`, unless the platform's is more. It clears `mucosa`, the least and greatest height.
    """
    widest = max(np.floor(4 * widest) / 4, np.ceil(4 * platform_radius) / 4)
    edge, dome = rng.uniform(0.15, 0.5), rng.choice([0, rng.uniform(0.1, 0.5)])
    top = np.ceil(2 * (mucosa[1] + edge + dome + rng.uniform(0.5, 2))) / 2
    knee, shoulder = mucosa[0] - 0.3, top - dome - edge
    cone = (widest - platform_radius) * (1 - knee / shoulder)
    flare = min(rng.choice([0, rng.uniform(-0.06, 0.1)]) * (shoulder - knee), cone)
    low, high = widest - max(flare, 0), widest + min(flare, 0)
    screw = rng.uniform(0.55, 0.8)
    outline = [(platform_radius, 0), (low, knee), (high, shoulder), (high - edge, top - dome), (screw, top)]
    return HardwareShape(np.array(outline), screw, rng.uniform(0.3, 1.2))


def scan_body(platform_radius: float, widest: float, highest_mucosa: float, rng: np.random.Generator) -> HardwareShape:
    """A cylinder whose head clears the mucosa, with a bevel or an upright flat. Its radius is at most `widest`."""
    lengths = [length for length in SCAN_BODY_LENGTHS if length - HEAD_LENGTH > highest_mucosa]
    top = rng.choice(lengths or SCAN_BODY_LENGTHS[-1:])
    side, chamfer = min(platform_radius + rng.uniform(0, 0.4), widest), rng.uniform(0.1, 0.3)
    screw, cut = side * rng.uniform(0.25, 0.38), side * rng.uniform(0.25, 0.42)
    outline = [(min(platform_radius, side), 0), (side, 0.5), (side, top - chamfer), (side - chamfer, top), (screw, top)]
    flat = (cut if rng.random() < 0.35 else 0.0, cut)
    return HardwareShape(np.array(outline), screw, rng.uniform(0.4, 2), flat, rng.uniform(0, 2 * np.pi))


def add_hardware(jaw: Segmentation, gap: int, rng: np.random.Generator) -> Segmentation:
    """Stand a healing abutment or a scan body of random make in a gap that has room. It is labelled as no tooth."""
    points = transform_points(jaw.pose, jaw.mesh.centroids)
    centre = jaw.arch.centre(gap) + rng.normal(0, 0.5, 3)
    gum = np.flatnonzero(jaw.labels == GINGIVA)
    foot = points[gum[np.argmin(np.linalg.norm((points[gum] - centre) * [1, 1, 0.1], axis=1))]]
    room = cKDTree(points[jaw.labels != GINGIVA, :2]).query(foot[:2])[0]
    if room < 1.9:
        return jaw
    widest = min(float(room) - 0.3, rng.uniform(2, 3.6))
    if rng.random() < 0.5:
        made = scan_body(rng.uniform(1.7, 2.5), widest, _BURIED, rng)
    else:
        made = healing_abutment(0.8 * widest, widest, (_BURIED, _BURIED + rng.uniform(-0.5, 1.5)), rng)
    part = made.mesh(0.5)
    part = Mesh(part.vertices - [0, 0, _BURIED], part.faces)

    axis = unit(np.array([*rng.normal(0, 0.12, 2), 1]))
    side = unit(np.cross(axis, rng.normal(size=3)))
    placement = np.eye(4)
    placement[:3] = np.stack([side, np.cross(axis, side), axis, foot], axis=1)
    local = transform_points(np.linalg.inv(placement), points)
    shown = (radius(local) > 0.9 * made.radius) | (np.abs(local[:, 2]) > 4) | (jaw.labels != GINGIVA)
    placed = part.transformed(placement)
    ground = points[gum[cKDTree(points[gum]).query(placed.centroids)[1]], 2]
    above = (placed.centroids[:, 2] > ground - 0.2) | (part.centroids[:, 2] > 0)
    added = placed.submesh(above).transformed(np.linalg.inv(jaw.pose))
    mesh = concatenate([jaw.mesh.submesh(shown), added])
    return replace(jaw, mesh=mesh, labels=np.pad(jaw.labels[shown], (0, len(added.faces))))
