"""An abutment design: the sizes that a site calls for and the stock parts that fit it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dentalscan.abutment import warnings
from dentalscan.abutment.case import Case
from dentalscan.abutment.measure.measurement import Measurements, measure
from dentalscan.abutment.parts import shapes
from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.demands import Demands
from dentalscan.abutment.parts.ranking import RankedPart, Ranking, nearest_part, rank_parts, safer_retention
from dentalscan.abutment.parts.rules import Retention
from dentalscan.abutment.parts.screw_access import ScrewAccess, screw_access
from dentalscan.abutment.pose import ImplantPose, check_in_gap
from dentalscan.abutment.restoration.custom.abutment import design_custom
from dentalscan.abutment.restoration.custom.emergence import Base
from dentalscan.abutment.restoration.custom.settings import CustomSettings
from dentalscan.abutment.restoration.restoration import Restoration
from dentalscan.abutment.sizing import target_sizes, usual_platform
from dentalscan.abutment.values import Source, Value
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

_RIM_ERROR = 0.15  # mm by which the rim's height may be wrong
_PROBED_RIM_ERROR = 0.35  # mm: a funnel's axis is rougher than that of hardware
_TISSUE_HEIGHTS = (-3.0, 12.0)  # mm: beyond these, the platform is in the air or deep in the bone


@dataclass(frozen=True, eq=False)
class Design:
    """One implant's sizes and parts.

    `parts` fail no check and `rejected` fail at least one. Both are ranked for the `retention`, which is the
    prescribed one or else the safer, and both are empty without a position or a system. `choice` is the user's.
    """

    case: Case
    pose: ImplantPose | None
    measurements: Measurements
    transgingival: Value | None
    diameter: Value
    height: Value | None
    retention: Retention | None
    screw_access: ScrewAccess | None
    parts: tuple[RankedPart, ...]
    rejected: tuple[RankedPart, ...]
    site_warnings: tuple[str, ...]
    demands: Demands | None
    choice: Part | None = None

    @property
    def tooth(self) -> int:
        """The site's FDI number."""
        return self.case.site.tooth

    @property
    def chosen(self) -> RankedPart | None:
        """The part that the user chose, or else the first."""
        return next((ranked for ranked in self.parts if ranked.part == self.choice), next(iter(self.parts), None))

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the reader must know about this case, the chosen part first."""
        instead = warnings.about_custom(self.restoration) if self.rejected and not self.parts else ()
        return (*warnings.about_part(self.chosen), *self.site_warnings[:1], *instead, *self.site_warnings[1:])

    @cached_property
    def restoration(self) -> Restoration:
        """The proposed crown and the custom abutment under it, which are worked out when first asked for."""
        case, pose, demands = self.case, self.pose, self.demands
        if case.crown.problem or not (pose and demands and self.retention):
            return Restoration(self.tooth, case.crown, problem=case.crown.problem or self._unknown)
        prescription = case.prescription
        channel, interface = prescription.rules.screw_channel / 2, prescription.interface
        platform = prescription.platform_diameter or usual_platform(self.tooth)
        base = Base.of(interface, channel) if interface else Base(platform / 2, 0.0, channel)
        try:
            void = interface.placed(pose, self.measurements.frame) if interface else None
            attempt = design_custom(demands, case.crown, self.retention, base, void, case.settings)
        except DentalScanError as error:
            return Restoration(self.tooth, case.crown, problem=str(error))
        problem = "; ".join(check.reason for check in attempt.failures)
        return Restoration(self.tooth, case.crown, attempt, demands, problem or None)

    @property
    def height_source(self) -> Source:
        """The source of every height above the platform."""
        return _height_source(self.pose)

    @property
    def nearest_part(self) -> Part | None:
        """The stock part nearest SSA3D's estimate. It has passed no check and is no recommendation."""
        if not (predicted := self.case.prediction):
            return None
        sizes = predicted.transgingival.mm, predicted.diameter.mm, predicted.height.mm
        return nearest_part(self.case.prescription.stock, sizes)

    @property
    def nearest_size(self) -> tuple[float, float, float] | None:
        """The transgingival height, diameter and height of `nearest_part`."""
        return (part.transgingival, part.diameter, part.height) if (part := self.nearest_part) else None

    @property
    def summary(self) -> str:
        """The answer in one line."""
        if self.chosen:
            return self.chosen.part.label
        if self.rejected:
            return "No stock part fits"
        return (
            "Measured only: no implant system was named" if self.demands else f"No part is recommended: {self._unknown}"
        )

    @property
    def _unknown(self) -> str:
        """What stands in the way of any abutment."""
        if self.pose:
            return "the rim was not seen where it may be lowest"
        funnel = self.case.seen and self.case.seen.funnel
        return f"the implant's {'depth is needed' if funnel else 'position is unknown'}"

    @property
    def is_edited(self) -> bool:
        """Whether it holds a person's choice of part or settings."""
        return self.choice is not None or not self.case.settings.is_default

    def edited(self, settings: CustomSettings | None = None, crown_motion: np.ndarray | None = None) -> "Design":
        """The design with other settings for the custom abutment, or with its crown moved by a 4 x 4 matrix."""
        case = replace(self.case, settings=settings or self.case.settings)
        if crown_motion is None:
            return replace(self, case=case)
        return replace(design_at(case.with_crown_moved(crown_motion), self.pose), choice=self.choice)

    def choose(self, rank: int) -> "Design":
        """The design with another of its `parts` as the chosen one. The best is 0."""
        if not 0 <= rank < len(self.parts):
            raise DentalScanError(f"{len(self.parts)} parts fit; there is no rank {rank}")
        return replace(self, choice=self.parts[rank].part)

    def part_mesh(self, part: Part) -> Mesh:
        """A true-size preview on the implant, in the scan's coordinates. It has no connection and cannot be milled."""
        if self.pose is None:
            raise DentalScanError("a part cannot be placed without the implant's position")
        frame = self.measurements.frame
        return shapes.part_mesh(part, frame, frame.axes @ self.case.crown_axis)


def design_at(case: Case, pose: ImplantPose | None) -> Design:
    """Measure, size and rank for one pose. This is all that a drag of the platform or axis repeats.

    Args:
        case: An earlier design's `case`.
        pose: The implant's position, or None to measure only what does not depend on it.

    Example::

        deeper = design_at(design.case, entered_pose(design.pose.platform - design.pose.axis, design.pose.axis))
    """
    site, prescription = case.site, case.prescription
    if pose:
        check_in_gap(pose, site)
    measurements = measure(site, case.surroundings, pose, case.seen.frame if case.seen else None, case.others)
    level = float(measurements.rim.heights.min()) if measurements.rim else 0.0
    if pose and not _TISSUE_HEIGHTS[0] <= level <= _TISSUE_HEIGHTS[1]:
        place = f"{abs(level):.1f} mm {'below' if level > 0 else 'above'} the mucosa"
        raise DentalScanError(f"the platform is outside the gap at {site.tooth}: it is {place}")
    cuff, diameter, post = target_sizes(case, measurements, _height_source(pose))
    frame = measurements.frame
    access = screw_access(site.tooth, frame.local(case.crown.rings), frame.axes @ case.crown.axis) if pose else None
    retention, ranking, advice, demands = prescription.retention, Ranking(), [], None
    if access and cuff and measurements.tissue_height is not None:
        crown = prescription.crown_thickness, measurements.frame.axes @ case.crown_axis
        rim_error = _PROBED_RIM_ERROR if pose and pose.probed else _RIM_ERROR
        demands = Demands(site.tooth, measurements, prescription.rules, *crown, access, rim_error)
        # With nothing known about the room above, the shortest sound post is the safest.
        targets = cuff.mm, diameter.mm, post.mm if post else prescription.rules.post_least
        rankings = rank_parts(prescription.stock, demands, targets)
        retention = retention or safer_retention(rankings, demands)
        ranking, advice = rankings[retention], list(warnings.about_stock(rankings, retention, demands))
    site_warnings = (
        *advice,
        *warnings.about_position(case, pose, measurements),
        *warnings.about_room(case, pose, measurements, retention),
        *warnings.about_prediction(case, cuff),
        *warnings.about_numbers(case),
    )
    return Design(
        case,
        pose,
        measurements,
        cuff,
        diameter,
        post,
        retention,
        access,
        ranking.parts,
        ranking.rejected,
        site_warnings,
        demands,
    )


def _height_source(pose: ImplantPose | None) -> Source:
    """Heights above a probed platform are the probe's reading, carried round the rim."""
    return "entered" if pose and pose.probed else "measured"
