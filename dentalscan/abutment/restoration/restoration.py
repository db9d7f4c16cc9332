"""One site's crown, custom abutment and healing abutment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.parts.demands import Demands
from dentalscan.abutment.restoration.crown.crown import Crown
from dentalscan.abutment.restoration.custom.abutment import CustomAbutment
from dentalscan.abutment.restoration.custom.healing import healing_mesh
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

_NAMES = {"crown": "crown", "abutment": "custom abutment", "healing": "healing abutment"}
SOLIDS = tuple(_NAMES)
_TISSUE_CHECKS = ("margin depth", "emergence angle", "mucosal pressure")
FURTHEST = 3.0  # mm: a greater clearance is given as this


@dataclass(frozen=True, eq=False)
class Restoration:
    """Proposals for a technician to check. `attempt` is the best custom abutment, sound or not, if one could be drawn.

    `problem` says why there is no sound one.
    """

    tooth: int
    proposed: Crown
    attempt: CustomAbutment | None = None
    demands: Demands | None = None
    problem: str | None = None

    @property
    def custom(self) -> CustomAbutment | None:
        """The custom abutment, if it meets all its limits."""
        return None if self.problem else self.attempt

    @property
    def crown(self) -> Crown:
        """The crown, which ends on the custom abutment's margin if there is one."""
        return self.custom.crown if self.custom else self.proposed

    def mesh(self, solid: str) -> Mesh:
        """One of SOLIDS in the scan's coordinates, or a DentalScanError that says why there is none."""
        if solid == "crown" and not self.crown.problem:
            return self.crown.mesh
        if solid == "abutment" and self.custom:
            return self.custom.mesh
        attempt, demands = self.attempt, self.demands
        if solid == "healing" and attempt and demands and not any(c.name in _TISSUE_CHECKS for c in attempt.failures):
            return healing_mesh(attempt, demands)
        raise DentalScanError(f"there is no sound {_NAMES[solid]} for {self.tooth}: {self.problem}")

    def clearances(self, points: np.ndarray) -> np.ndarray:
        """The distance of (N, 3) points from the neighbours and the antagonist, up to FURTHEST, for a colour map."""
        return np.minimum(self._obstacles.query(points, distance_upper_bound=FURTHEST)[0], FURTHEST)

    @cached_property
    def _obstacles(self) -> cKDTree:
        return cKDTree(self.proposed.obstacles, balanced_tree=False)
