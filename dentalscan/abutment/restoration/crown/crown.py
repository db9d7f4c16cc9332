"""A proposed crown: its solid, its contacts, and moving it by hand."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dentalscan.abutment.restoration.crown.contacts import CLEARANCE
from dentalscan.abutment.restoration.crown.relief import advanced, intrusion, near, relieved
from dentalscan.abutment.rings import closed_mesh, folds, ring_normals, signed_distances
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh, transform_points

_MOST_ENTERED = 0.1  # mm by which a sound crown may enter its surroundings, given the sampling
MOST_MOVED = 3.0  # mm
KEPT = MOST_MOVED + 0.5  # mm round a crown, within which its surroundings are kept
_UNDERSIDE = np.array([(0.35, 0.5), (0.7, 0.35), (0.93, 0.12)])  # share of the neck's width, and mm below it


@dataclass(frozen=True, eq=False)
class Crown:
    """A proposed crown's (R, B, 3) `rings` in the scan's coordinates, from its neck to its summit.

    `surfaces` has (N, 3) points of what it should touch: "mesial", "distal" and "occlusal". It must not enter those
    or the `others`. `mirrored` is the opposite tooth, if its anatomy was used.
    """

    rings: np.ndarray
    surfaces: Mapping[str, np.ndarray]
    others: np.ndarray
    mirrored: int | None

    @cached_property
    def axis(self) -> np.ndarray:
        """The unit long axis, from the middle of the neck to the middle of the occlusal surface or incisal edge."""
        return unit(self.rings[len(self.rings) * 5 // 8 :].mean((0, 1)) - self.rings[0].mean(0))

    @cached_property
    def mesh(self) -> Mesh:
        """The closed solid, rounded off below the neck."""
        neck, middle = self.rings[0], self.rings[0].mean(0)
        below = [middle + share * (neck - middle) - drop * self.axis for share, drop in _UNDERSIDE]
        return closed_mesh(np.concatenate([below, self.rings]))

    @cached_property
    def obstacles(self) -> np.ndarray:
        """(N, 3) points that it must not enter."""
        return np.concatenate([self.others, *self.surfaces.values()])

    @cached_property
    def contacts(self) -> dict[str, float]:
        """The least distance in millimetres to each of its `surfaces`."""
        normals = ring_normals(self.rings)
        return {
            name: float(signed_distances(self.rings, normals, points)[0].min())
            for name, points in self.surfaces.items()
        }

    @cached_property
    def problem(self) -> str | None:
        """Why it cannot be used, if bending it did not make it fit."""
        if folds(self.rings).any():
            return "the crown would fold where it is bent to fit"
        return "the crown would enter another tooth" if intrusion(self.rings, self.obstacles) > _MOST_ENTERED else None

    def moved(self, matrix: np.ndarray) -> "Crown":
        """The crown under a 4 x 4 matrix. It is pressed in wherever it would then enter its surroundings."""
        moves = transform_points(matrix, self.rings) - self.rings
        if not np.linalg.norm(moves, axis=-1).max() <= MOST_MOVED:
            raise DentalScanError(f"no part of the crown can move over {MOST_MOVED:g} mm from its proposed place")
        rings = advanced(self.rings, moves, self.obstacles)
        return replace(self, rings=relieved(rings, self.obstacles[near(rings, self.obstacles, KEPT / 10)], CLEARANCE))
