"""Implant sites built on real jaws, with their true dimensions."""

from dataclasses import dataclass, replace

import numpy as np

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from Training.simulation.fittings import KINDS, Kind
from Training.simulation.healing import HEALINGS
from Training.simulation.placement import UnsuitableSite, place_implant
from Training.simulation.surfaces import waves
from Training.simulation.truth import Truth, opposing_patch, true_gap, true_ridge_width

__all__ = ["KINDS", "Kind", "SimulatedSite", "UnsuitableSite", "simulate_site", "with_noise"]


@dataclass(frozen=True, eq=False)
class SimulatedSite:
    """A scan with true labels in which hardware is no tooth, and what a clinic would have besides.

    `scan_body` is the library mesh, and `healing_abutment` the diameter and height.
    """

    segmentation: Segmentation
    tooth: int
    kind: Kind
    truth: Truth
    antagonist: Mesh | None
    scan_body: Mesh | None
    healing_abutment: tuple[float, float] | None

    def transformed(self, matrix: np.ndarray) -> "SimulatedSite":
        """The same site after a rigid 4 x 4 motion of both jaws."""
        jaw, truth = self.segmentation, self.truth
        return replace(
            self,
            segmentation=replace(jaw, mesh=jaw.mesh.transformed(matrix), pose=jaw.pose @ np.linalg.inv(matrix)),
            truth=replace(truth, platform=transform_points(matrix, truth.platform), axis=matrix[:3, :3] @ truth.axis),
            antagonist=self.antagonist and self.antagonist.transformed(matrix),
        )


def simulate_site(
    jaw: Segmentation,
    tooth: int,
    kind: Kind,
    rng: np.random.Generator,
    *,
    platform_diameter: float = 4.0,
    healing: str = "membrane",
    antagonist: bool = False,
    noise: float = 0.0,
    spacing: float = 0.2,
) -> SimulatedSite:
    """Replace a tooth by an implant at a random pose, or raise UnsuitableSite.

    `noise` is the scanner's error and `spacing` the length of edges near the implant, both in millimetres.
    """
    if not (jaw.labels == tooth).any():
        raise UnsuitableSite(f"the jaw has no tooth {tooth}")
    placement = place_implant(jaw, HEALINGS[healing](jaw, tooth, rng), tooth, kind, platform_diameter, spacing, rng)
    scan, fitting = placement.segmentation, placement.fitting
    patch, space = opposing_patch(placement, spacing, rng) if antagonist else (None, None)
    platform, axis = placement.frame[:3, 3], placement.frame[:3, 2]
    truth = Truth(
        platform,
        axis,
        placement.tissue_heights,
        placement.emergence_width,
        true_gap(scan, tooth),
        true_ridge_width(placement),
        float(np.degrees(np.arccos(np.clip(axis @ scan.pose[2, :3], -1, 1)))),
        space,
    )
    return SimulatedSite(
        replace(scan, mesh=with_noise(scan.mesh, noise, rng)),
        tooth,
        kind,
        truth,
        patch and with_noise(patch, noise, rng),
        fitting.scan_body.library(platform_diameter / 2) if fitting and fitting.scan_body else None,
        fitting.healing_abutment if fitting else None,
    )


def with_noise(mesh: Mesh, noise: float, rng: np.random.Generator) -> Mesh:
    """The surface moved along its normals by `noise` mm root mean square: equal parts of grain, ripple and warp."""
    points = mesh.vertices
    error = rng.normal(size=len(points)) + waves(points, rng, 1.2) + waves(points, rng, 6)
    return replace(mesh, vertices=points + noise / 3**0.5 * error[:, None] * mesh.vertex_normals)
