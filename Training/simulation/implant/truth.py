"""The true dimensions of a simulated site. Nothing here calls the measuring code, which is tested against it."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import ARCH, slot_of
from Training.simulation.cutting import clip, radius, refine
from Training.simulation.hardware import HardwareShape
from Training.simulation.implant.features import Features
from Training.simulation.implant.placement import Placement

FOOTPRINT = 2.0  # mm from the axis, within which the antagonist limits the restoration
_RIDGE_DEPTH = 2.0  # mm below the lower of the buccal and lingual rims
_RIDGE_REACH = 12.0


@dataclass(frozen=True, eq=False)
class Truth:
    """The (3,) `platform` and unit `axis` in the scan's coordinates, and the site in millimetres and degrees.

    `rim` has (72, 3) points of the noise-free surface, one every 5 degrees about the axis from mesial through buccal.
    They lie in the middle of a funnel's rounded lip, where the mucosa meets hardware, or 2 mm from the axis on closed
    mucosa. The mesh bridges the corner at hardware, and may pass about 0.2 mm from it.

    `rim_seen` is false for points in a hole. `shows_platform` says that the scan has the platform's ledge and the
    connection. `part` is the hardware, and `others` has the truth of each other implant by its tooth.
    """

    platform: np.ndarray
    axis: np.ndarray
    tissue_heights: dict[str, float]
    emergence_width: float
    mesiodistal_gap: float | None
    ridge_width: float | None
    angulation: float
    restorative_space: float | None
    rim: np.ndarray
    rim_seen: np.ndarray
    shows_platform: bool
    features: Features
    part: HardwareShape | None
    others: dict[int, "Truth"] = field(default_factory=dict)

    @property
    def rim_heights(self) -> np.ndarray:
        """(72,) heights of the rim above the platform."""
        return (self.rim - self.platform) @ self.axis

    @property
    def probe_depths(self) -> dict[str, float]:
        """What a periodontal probe would read on each side, from the rim down to the platform."""
        return self.tissue_heights

    def transformed(self, matrix: np.ndarray) -> "Truth":
        """The same truth after a rigid 4 x 4 motion."""
        return replace(
            self,
            platform=transform_points(matrix, self.platform),
            axis=matrix[:3, :3] @ self.axis,
            rim=transform_points(matrix, self.rim),
            others={tooth: other.transformed(matrix) for tooth, other in self.others.items()},
        )


def truth_of(placement: Placement, scan: Segmentation, tooth: int, antagonist: Mesh | None) -> Truth:
    """The truth of one implant in a noise-free scan."""
    opening, axis = placement.opening, placement.frame[:3, 2]
    return Truth(
        placement.frame[:3, 3],
        axis,
        placement.tissue_heights,
        placement.emergence_width,
        true_gap(scan, tooth),
        true_ridge_width(placement),
        float(np.degrees(np.arccos(np.clip(axis @ scan.pose[2, :3], -1, 1)))),
        true_space(placement, antagonist) if antagonist else None,
        transform_points(placement.frame, opening.rim),
        placement.rim_seen,
        opening.funnel is not None and opening.funnel.features.floor == "connection",
        placement.features,
        opening.part,
    )


def true_gap(jaw: Segmentation, tooth: int) -> float | None:
    """The least distance between the nearest teeth on each side, found among points 0.1 mm apart on both."""
    row, slot = ARCH[jaw.jaw], slot_of(tooth)
    sides = [
        [number for number in side if (jaw.labels == number).any()] for side in (row[:slot][::-1], row[slot + 1 :])
    ]
    if not all(sides):
        return None
    crowns = [jaw.mesh.vertices[jaw.mesh.faces[jaw.labels == side[0]]] for side in sides]
    facing = []
    for crown, other in (crowns, crowns[::-1]):
        distance = cKDTree(other.reshape(-1, 3)).query(crown)[0].min(axis=1)
        dense, _ = refine(crown[distance < distance.min() + 0.4], lambda points: np.full(points.shape[:-1], 0.1))
        facing.append(np.unique(dense.reshape(-1, 3), axis=0))
    return float(cKDTree(facing[0]).query(facing[1])[0].min())


def true_ridge_width(placement: Placement) -> float | None:
    """How far apart a buccolingual line through the axis leaves the unopened ridge."""
    heights = placement.tissue_heights
    level = min(heights["buccal"], heights["lingual"]) - _RIDGE_DEPTH
    x, y, z = (placement.ridge - [0, 0, level]).transpose(2, 0, 1)
    weights = np.roll(x, -1, axis=1) * np.roll(z, -2, axis=1) - np.roll(x, -2, axis=1) * np.roll(z, -1, axis=1)
    pierced = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
    crossings = (weights * y).sum(axis=1)[pierced] / weights[pierced].sum(axis=1)
    reaches = [np.min(side[side > 0], initial=np.inf) for side in (crossings, -crossings)]
    return float(sum(reaches)) if max(reaches) <= _RIDGE_REACH else None


def true_space(placement: Placement, antagonist: Mesh) -> float | None:
    """The height above the platform of the antagonist's lowest point within the footprint."""
    triangles = antagonist.transformed(np.linalg.inv(placement.frame)).vertices[antagonist.faces]
    near = triangles[radius(triangles).min(axis=1) < FOOTPRINT + 1]
    over, _ = clip(near, FOOTPRINT - radius(near))
    return float(over[..., 2].min()) if len(over) else None
