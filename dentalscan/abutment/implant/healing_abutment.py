"""The implant's pose from a healing abutment of known size."""

from dentalscan.abutment.implant.hardware import Hardware
from dentalscan.abutment.pose import ImplantPose
from dentalscan.errors import DentalScanError

_DIAMETER_TOLERANCE = 0.35  # mm: less than the step between a maker's sizes


def check_size(size: tuple[float, float]) -> tuple[float, float]:
    """The diameter and height as floats, if a healing abutment could have them."""
    try:
        diameter, height = map(float, size)
    except (TypeError, ValueError):
        raise DentalScanError("a healing abutment's size is its diameter and height in mm, such as 5x4") from None
    if not (2.8 <= diameter <= 8.6 and 1 <= height <= 12):
        raise DentalScanError(
            f"a healing abutment of {diameter:g} x {height:g} mm is outside the limits: 2.8 to 8.6 wide, 1 to 12 high"
        )
    return diameter, height


def healing_abutment_pose(body: Hardware | None, size: tuple[float, float], tooth: int) -> ImplantPose:
    """The platform lies on the body's axis, the stated height below its top."""
    diameter, height = size
    if body is None:
        raise DentalScanError(
            f"no healing abutment stands clear of the gum at site {tooth}; give the platform and axis instead"
        )
    if abs(body.diameter - diameter) > _DIAMETER_TOLERANCE:
        raise DentalScanError(
            f"the healing abutment at site {tooth} is {body.diameter:.1f} mm wide, not {diameter:g}; "
            "give its size as diameter x height"
        )
    return ImplantPose(body.frame.raised(-height).origin, body.frame.up, "healing abutment", body.residual)
