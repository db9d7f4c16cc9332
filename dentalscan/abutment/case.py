"""Everything about a design that stays the same when the implant's pose is changed."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.parts.catalogue import Catalogue, Part
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.site.surroundings import Surroundings
from dentalscan.abutment.ssa3d.prediction import Prediction
from dentalscan.segmentation.result import Segmentation


@dataclass(frozen=True, eq=False)
class Case:
    """A site, its prescription and SSA3D's `prediction`, which is None if there is none."""

    segmentation: Segmentation
    site: Site
    surroundings: Surroundings
    system: str
    series: str
    retention: str
    crown_material: str | None
    catalogue: Catalogue
    rules: Rules
    prediction: Prediction | None

    @property
    def stock(self) -> tuple[Part, ...]:
        """The parts that fit this implant's connection."""
        return self.catalogue.select(self.system, self.series)

    @property
    def crown_thickness(self) -> float:
        """The millimetres of crown that must fit above the post."""
        return self.rules.crown_thickness[self.rules.material(self.crown_material)]

    @property
    def crown_axis(self) -> np.ndarray:
        """The intended crown's axis in the scan: occlusal, and for front teeth inclined towards the lip."""
        rules, (_, buccal, occlusal) = self.rules, self.site.axes
        front = (
            rules.inclination_upper_anterior if self.segmentation.jaw == "upper" else rules.inclination_lower_anterior
        )
        angle = np.radians(front * {1: 1, 2: 1, 3: 0.5}.get(self.site.tooth % 10, 0))
        return np.cos(angle) * occlusal + np.sin(angle) * buccal
