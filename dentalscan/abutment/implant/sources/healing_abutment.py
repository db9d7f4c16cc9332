"""The implant's position from a healing abutment of known size."""

from dataclasses import dataclass

from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.errors import DentalScanError

_DIAMETERS, _HEIGHTS = (2.8, 8.6), (1.0, 12.0)  # mm
_DIAMETER_TOLERANCE = 0.35  # mm: less than the step between a maker's sizes


@dataclass(frozen=True)
class HealingAbutment:
    """Its diameter, and its height from the platform to its top, in millimetres."""

    diameter: float
    height: float

    def __post_init__(self) -> None:
        if not (_DIAMETERS[0] <= self.diameter <= _DIAMETERS[1] and _HEIGHTS[0] <= self.height <= _HEIGHTS[1]):
            limits = "{:g} to {:g} wide, {:g} to {:g} high".format(*_DIAMETERS, *_HEIGHTS)
            raise DentalScanError(f"a healing abutment of {self} is outside the limits: {limits}")

    def __str__(self) -> str:
        return f"{self.diameter:g} x {self.height:g} mm"

    def matches(self, body: Hardware) -> bool:
        """Whether a body in the scan has this diameter."""
        return abs(body.diameter - self.diameter) <= _DIAMETER_TOLERANCE

    def pose(self, body: Hardware, tooth: int) -> ImplantPose:
        """The platform lies on the body's axis, the stated height below its top."""
        if not self.matches(body):
            raise DentalScanError(
                f"the healing abutment at site {tooth} is {body.diameter:.1f} mm wide, not {self.diameter:g}; "
                "give its size as diameter x height"
            )
        platform, basis = body.frame.raised(-self.height).origin, f"a healing abutment of {self}"
        return ImplantPose(platform, body.frame.up, "healing abutment", body.residual, basis)
