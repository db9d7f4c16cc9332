"""The true dimensions of a simulated site. Nothing here calls the measuring code, which is tested against it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import ARCH, slot_of
from Training.simulation.cutting import radius, refine
from Training.simulation.hardware import revolve
from Training.simulation.placement import Placement

FOOTPRINT = 2.0  # mm from the axis, within which the antagonist limits the restoration
_RIDGE_DEPTH = 2.0  # mm below the lower of the buccal and lingual rims
_RIDGE_REACH = 12.0
_PATCH_RADIUS = 11.0


@dataclass(frozen=True, eq=False)
class Truth:
    """The (3,) `platform` and unit `axis` in the scan's coordinates, and the site in millimetres and degrees."""

    platform: np.ndarray
    axis: np.ndarray
    tissue_heights: dict[str, float]
    emergence_width: float
    mesiodistal_gap: float | None
    ridge_width: float | None
    angulation: float
    restorative_space: float | None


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


def opposing_patch(placement: Placement, spacing: float, rng: np.random.Generator) -> tuple[Mesh, float]:
    """A sheet of cusps that just touches the teeth, in the scan's coordinates, and the restorative space under it."""
    occlusal = placement.segmentation.pose[2, :3] @ placement.frame[:3, :3]
    cusps = np.vstack([rng.normal(0, 1.5, (1, 2)), rng.uniform(-_PATCH_RADIUS, _PATCH_RADIUS, (9, 2))])
    drops = rng.uniform(0.5, 2, len(cusps))

    def height(points: np.ndarray) -> np.ndarray:
        hanging = np.exp(-((points[:, None, :2] - cusps) ** 2).sum(axis=2) / 7) @ drops
        return -points[:, :2] @ occlusal[:2] / occlusal[2] - hanging

    under = np.vstack([placement.teeth, placement.rim + np.array([0, 0, 2])])
    under = under[radius(under) < _PATCH_RADIUS]
    contact = (under[:, 2] - height(under)).max()
    disc = revolve(np.array([(0, 0), (_PATCH_RADIUS, 0)]), 2 * spacing)
    patch = Mesh(np.column_stack([disc.vertices[:, :2], height(disc.vertices) + contact]), disc.faces)
    footprint = revolve(np.array([(0, 0), (FOOTPRINT, 0)]), 0.05).vertices
    return patch.transformed(placement.frame), float(height(footprint).min() + contact)
