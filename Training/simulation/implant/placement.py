"""Implants put into a healed ridge, and the surface that a scanner then sees."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.cutting import polar, radius
from Training.simulation.hardware import HardwareShape
from Training.simulation.implant.features import Features, Kind, UnsuitableSite, draw_features
from Training.simulation.implant.grafting import FINISHED, grafted
from Training.simulation.implant.holes import unseen
from Training.simulation.implant.mucosa import crest_of, dense_ridge
from Training.simulation.implant.opening import Opening, draw_opening

SIDES = {"buccal": 18, "lingual": 54, "mesial": 0, "distal": 36}  # each side's index in the rim
_MOST_LEAN = 0.25  # slope towards the cheek or the tongue that the implant takes from the tooth
_CLEARANCE = 0.35  # mm between a wall and a tooth
_ATTEMPTS = 8


@dataclass(frozen=True)
class Request:
    """What all the implants of a scan share. `spacing` is the length of edges near them, in millimetres."""

    kind: Kind
    platform_diameter: float
    spacing: float
    plain: bool = False


@dataclass(frozen=True, eq=False)
class Placement:
    """One implant, and how its site was built.

    `frame` is the matrix from the implant's frame (x mesial, y buccal, z the axis) to the scan's coordinates. On one
    side of the mouth it is a mirroring. The rest is in the implant's frame: the `opening`, which of its rim points are
    `rim_seen`, the (T, 3, 3) `ridge` before it was opened, and (N, 3) points of the lost `crown` and the other `teeth`.
    """

    features: Features
    frame: np.ndarray
    opening: Opening
    rim_seen: np.ndarray
    ridge: np.ndarray
    crown: np.ndarray
    crown_width: float
    teeth: np.ndarray

    @property
    def tissue_heights(self) -> dict[str, float]:
        """The rim's height above the platform on four sides."""
        return {side: float(self.opening.rim[index, 2]) for side, index in SIDES.items()}

    @property
    def emergence_width(self) -> float:
        """The rim's mean diameter on four sides. Where no funnel or healing abutment shaped it, the width one would."""
        part = self.opening.part
        if self.opening.funnel or (part and part.flat is None):
            return float(2 * radius(self.opening.rim[list(SIDES.values())]).mean())
        return self.features.width


@dataclass(frozen=True, eq=False)
class _Neck:
    """Where a lost tooth stood: the `middle` of its neck, and its mesial, buccal and occlusal `axes`, in the scan."""

    middle: np.ndarray
    axes: np.ndarray
    crown: np.ndarray
    crown_width: float
    slope: float


def place_implants(
    jaw: Segmentation,
    healed: Segmentation,
    forced: Mapping[int, Mapping[str, Any]],
    request: Request,
    rng: np.random.Generator,
    optional: bool = False,
) -> tuple[Segmentation, dict[int, Placement]]:
    """Put implants where `jaw` has the teeth that `forced` names and `healed` has not, each with its forced features.

    With `optional`, any but the first is left out if it does not fit. Scan bodies are all of one make.
    """
    necks = {tooth: _neck_of(jaw, healed, tooth) for tooth in forced}
    aims = {tooth: neck.middle + forced[tooth].get("shift", (0, 0)) @ neck.axes[:2] for tooth, neck in necks.items()}
    mesh, labels = healed.mesh, healed.labels
    placements: dict[int, Placement] = {}
    for tooth, neck in necks.items():
        later = np.reshape([aim for other, aim in aims.items() if other != tooth and other not in placements], (-1, 3))
        body = next((each.opening.part for each in placements.values() if request.kind == "scan_body"), None)
        for _ in range(_ATTEMPTS):
            try:
                mesh, labels, placements[tooth] = _attempt(mesh, labels, neck, later, forced[tooth], request, body, rng)
                break
            except UnsuitableSite as error:
                reason = error
        else:
            if not (optional and placements):
                raise UnsuitableSite(f"site {tooth}: {reason}")
    labels = np.where(labels == FINISHED, GINGIVA, labels)
    return replace(healed, mesh=replace(mesh, space=healed.mesh.space), labels=labels), placements


def _neck_of(jaw: Segmentation, healed: Segmentation, tooth: int) -> _Neck:
    is_tooth = jaw.labels == tooth
    neck = np.intersect1d(jaw.mesh.faces[is_tooth], jaw.mesh.faces[jaw.labels == GINGIVA])
    if len(neck) < 10:
        raise UnsuitableSite(f"site {tooth}: the tooth has no gum line")
    axes = healed.arch.axes(tooth) @ healed.pose[:3, :3]
    outline = jaw.mesh.vertices[neck] @ axes.T
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    crown = jaw.mesh.centroids[is_tooth] @ axes.T
    rise = crown[crown[:, 2] > np.median(crown[:, 2])].mean(axis=0) - middle
    slope = np.clip(rise[1] / (max(rise[2], 0) + 3), -_MOST_LEAN, _MOST_LEAN)
    width = np.mean(jaw.extent(tooth)[:2])
    return _Neck(middle @ axes, axes, crown @ axes, float(width), float(slope))


def _attempt(
    scan: Mesh,
    labels: np.ndarray,
    neck: _Neck,
    later: np.ndarray,
    forced: Mapping[str, Any],
    request: Request,
    body: HardwareShape | None,
    rng: np.random.Generator,
) -> tuple[Mesh, np.ndarray, Placement]:
    """One draw of an implant. It keeps to its own half of the way to the (N, 3) places of `later` implants."""
    platform_radius = request.platform_diameter / 2
    features = draw_features(forced, request.plain, request.platform_diameter, neck.crown_width, neck.slope, rng)
    frame = _entry_frame(scan.centroids[labels == GINGIVA], neck, features)
    mesh = scan.transformed(np.linalg.inv(frame))
    others = transform_points(np.linalg.inv(frame), later)
    obstacles = np.vstack([mesh.submesh(labels != GINGIVA).vertices, others * [0.5, 0.5, 0]])
    room = radius(obstacles[obstacles[:, 2] > -3]).min(initial=np.inf) - _CLEARANCE
    if room < platform_radius + 0.1:
        raise UnsuitableSite("the gap is too narrow")
    features = _fitted(features, forced, request, room)

    mesh, labels = dense_ridge(mesh, labels, features, request.spacing)
    mucosa = crest_of(mesh, labels)
    towards = mucosa.ring(1.0)[:, :2] @ others[:, :2].T
    halfway = (radius(others) ** 2 / 2 / np.maximum(towards, 1e-6)).min(axis=1, initial=np.inf)
    mucosa = replace(mucosa, reach=np.minimum(mucosa.reach, halfway))
    opening, lift = draw_opening(mucosa, request.kind, features, platform_radius, room, body, rng)
    mesh = Mesh(mesh.vertices + np.array([0, 0, lift]), mesh.faces)
    frame[:3, 3] -= lift * frame[:3, 2]

    opened, opened_labels = grafted(mesh, labels, opening, request.spacing, rng)
    missing, rim_missing = unseen(opened, opening, features, rng)
    kept = ~missing | (opened_labels > GINGIVA)
    placement = Placement(
        features,
        frame,
        opening,
        ~rim_missing,
        mesh.vertices[mesh.faces[labels <= GINGIVA]],
        transform_points(np.linalg.inv(frame), neck.crown),
        neck.crown_width,
        mesh.submesh(labels > GINGIVA).vertices,
    )
    return opened.submesh(kept).transformed(frame), opened_labels[kept], placement


def _entry_frame(mucosa: np.ndarray, neck: _Neck, features: Features) -> np.ndarray:
    """The implant's frame, with its origin at the level of the (N, 3) `mucosa` where it enters."""
    offsets = (mucosa - neck.middle) @ neck.axes.T - [*features.shift, 0]
    level = offsets[np.linalg.norm(offsets * [1, 1, 0.15], axis=1).argmin(), 2]
    tilt = np.radians(features.tilt)
    axis = polar(np.radians(features.tilt_bearing), np.sin(tilt), np.cos(tilt))
    buccal = unit(np.array([0, 1, 0]) - axis[1] * axis)
    frame = np.eye(4)
    frame[:3] = neck.axes.T @ np.column_stack([np.cross(buccal, axis), buccal, axis, [*features.shift, level]])
    frame[:3, 3] += neck.middle
    return frame


def _fitted(features: Features, forced: Mapping[str, Any], request: Request, room: float) -> Features:
    """The features with a width that suits the kind of site and its room, unless the width is forced."""
    if "width" in forced:
        return features
    least = 0.0 if request.kind == "open" else request.platform_diameter + 0.4  # Only an empty funnel collapses.
    return replace(features, width=min(max(features.width, least), 2 * room))
