"""An abutment design: the sizes that a site calls for and the stock parts that fit it."""

from dataclasses import dataclass

from dentalscan.abutment import cautions
from dentalscan.abutment.case import Case
from dentalscan.abutment.measure.measurement import Measurements, measure
from dentalscan.abutment.parts import shapes
from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.checks import Demands
from dentalscan.abutment.parts.ranking import RankedPart, nearest_part, rank_parts
from dentalscan.abutment.parts.sizing import target_sizes
from dentalscan.abutment.pose import ImplantPose, check_in_gap
from dentalscan.abutment.values import Value
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

_TISSUE_HEIGHTS = (-3.0, 12.0)  # mm: beyond these, the platform is in the air or deep in the bone


@dataclass(frozen=True, eq=False)
class Design:
    """`parts` fail no check and `rejected` fail at least one; both are ranked, and both are empty without a pose."""

    case: Case
    pose: ImplantPose | None
    measurements: Measurements
    transgingival: Value | None
    diameter: Value | None
    height: Value | None
    parts: tuple[RankedPart, ...]
    rejected: tuple[RankedPart, ...]
    warnings: tuple[str, ...]

    @property
    def nearest_part(self) -> Part | None:
        """The stock part nearest SSA3D's estimate. It has passed no check and is no recommendation."""
        if not (predicted := self.case.prediction):
            return None
        return nearest_part(self.case.stock, (predicted.transgingival.mm, predicted.diameter.mm, predicted.height.mm))

    @property
    def nearest_size(self) -> tuple[float, float, float] | None:
        """The transgingival height, diameter and height of `nearest_part`."""
        return (part.transgingival, part.diameter, part.height) if (part := self.nearest_part) else None

    @property
    def summary(self) -> str:
        """The answer in one line."""
        if self.parts:
            return self.parts[0].part.label
        if self.rejected:
            return "No stock part fits"
        unknown = "the gum's rim was not seen where it may be lowest" if self.pose else "the implant's pose is unknown"
        return f"No part is recommended: {unknown}"

    def part_mesh(self, part: Part) -> Mesh:
        """A true-size preview on the implant, in the scan's coordinates. It has no connection and cannot be milled."""
        if self.pose is None:
            raise DentalScanError("a part cannot be placed without the implant's pose")
        frame = self.measurements.frame
        return shapes.part_mesh(part, frame, frame.axes @ self.case.crown_axis)


def design_at(case: Case, pose: ImplantPose | None) -> Design:
    """Measure, size and rank for one pose. This is all that a drag of the platform or axis repeats."""
    if pose:
        check_in_gap(pose, case.site)
    measurements = measure(case.surroundings, pose)
    tissue = min((height for height in measurements.tissue_heights.values() if height is not None), default=None)
    if tissue is not None and not _TISSUE_HEIGHTS[0] <= tissue <= _TISSUE_HEIGHTS[1]:
        place = f"{abs(tissue):.1f} mm {'below' if tissue > 0 else 'above'} the gum"
        raise DentalScanError(f"the platform is outside the gap at {case.site.tooth}: it is {place}")
    sizes = target_sizes(case, measurements)
    ranked = [] if measurements.tissue_height is None else _rank(case, measurements, sizes)
    parts = tuple(part for part in ranked if not part.with_status("fail"))
    rejected = tuple(ranked[len(parts) :])
    warnings = (
        *cautions.about_parts(parts, rejected),
        *cautions.about_pose(case, pose, measurements),
        *cautions.about_prediction(case, sizes),
        *cautions.about_site(case),
    )
    return Design(case, pose, measurements, **sizes, parts=parts, rejected=rejected, warnings=warnings)


def _rank(case: Case, measurements: Measurements, sizes: dict[str, Value | None]) -> list[RankedPart]:
    crown_axis = measurements.frame.axes @ case.crown_axis
    demands = Demands(measurements, case.rules, case.retention, case.crown_thickness, crown_axis)
    cuff, diameter, height = (value.mm if value else None for value in sizes.values())
    # With nothing known about the room above, the shortest sound post is the safest.
    return rank_parts(case.stock, demands, (cuff, diameter, case.rules.post_least if height is None else height))
