"""Implant sites built on real jaws, with their true dimensions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import ARCH, THIRD_MOLARS, slot_of
from Training.simulation.healing import HEALINGS
from Training.simulation.implant.antagonist import opposing_patch
from Training.simulation.implant.features import FLOORS, KINDS, Features, Kind, UnsuitableSite
from Training.simulation.implant.placement import Request, place_implants
from Training.simulation.implant.truth import Truth, truth_of
from Training.simulation.surfaces import waves

__all__ = [
    "FLOORS",
    "KINDS",
    "Features",
    "Kind",
    "SimulatedSite",
    "Truth",
    "UnsuitableSite",
    "draw_neighbours",
    "simulate_site",
    "with_noise",
]

_ROW_SHARES = (0.8, 0.14, 0.06)  # of sites with one, two and three implants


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
        jaw = self.segmentation
        return replace(
            self,
            segmentation=replace(jaw, mesh=jaw.mesh.transformed(matrix), pose=jaw.pose @ np.linalg.inv(matrix)),
            truth=self.truth.transformed(matrix),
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
    plain: bool = False,
    neighbours: Mapping[int, Mapping[str, Any]] | None = None,
    **forced: Any,
) -> SimulatedSite:
    """Replace a tooth by an implant, or raise UnsuitableSite.

    Args:
        noise: The scanner's error in millimetres.
        spacing: The length of edges near the implant in millimetres.
        plain: Give every feature that is not forced its plain value instead of a random one.
        neighbours: Further teeth to replace by implants of the same kind, each with its own forced features.
        forced: Any of the fields of `Features`.

    Example:
        simulate_site(jaw, 36, "open", rng, plain=True, floor="flat", floor_height=1.5, neighbours={37: {"tilt": 20}})
    """
    drawn = neighbours is None and not plain
    if neighbours is None:
        neighbours = {other: {} for other in (draw_neighbours(jaw, tooth, rng) if drawn else [])}
    wanted = {tooth: forced, **neighbours}
    healed = jaw
    for each in wanted:
        if not (jaw.labels == each).any():
            raise UnsuitableSite(f"the jaw has no tooth {each}")
        healed = HEALINGS[healing](healed, each, rng)
    request = Request(kind, platform_diameter, spacing, plain)
    scan, placements = place_implants(jaw, healed, wanted, request, rng, optional=drawn)
    rims = np.array([transform_points(each.frame, each.opening.rim) for each in placements.values()])
    patch = opposing_patch(scan, rims, 1.5 * spacing, rng) if antagonist else None
    truths = {each: truth_of(placement, scan, each, patch) for each, placement in placements.items()}
    truth = truths.pop(tooth)
    return SimulatedSite(
        replace(scan, mesh=with_noise(scan.mesh, noise, rng)),
        tooth,
        kind,
        replace(truth, others=truths),
        patch and with_noise(patch, noise, rng),
        truth.part.library(truth.features.library) if truth.part and kind == "scan_body" else None,
        (2 * truth.part.radius, truth.part.height) if truth.part and kind == "healing_abutment" else None,
    )


def draw_neighbours(jaw: Segmentation, tooth: int, rng: np.random.Generator) -> list[int]:
    """Mostly none, or one or two teeth that make a row with `tooth`. None is a third molar, and three teeth remain."""
    present = {each.number for each in jaw.teeth}
    length = int(rng.choice(len(_ROW_SHARES), p=_ROW_SHARES)) + 1
    first = max(slot_of(tooth) - int(rng.integers(length)), 0)
    row = [other for other in ARCH[jaw.jaw][first : first + length] if other != tooth]
    usable = all(other in present and other not in THIRD_MOLARS for other in row) and len(present) - length >= 3
    return row if usable else []


def with_noise(mesh: Mesh, noise: float, rng: np.random.Generator) -> Mesh:
    """The surface moved along its normals by `noise` mm root mean square: equal parts of grain, ripple and warp."""
    points = mesh.vertices
    error = rng.normal(size=len(points)) + waves(points, rng, 1.2) + waves(points, rng, 6)
    return replace(mesh, vertices=points + noise / 3**0.5 * error[:, None] * mesh.vertex_normals)
