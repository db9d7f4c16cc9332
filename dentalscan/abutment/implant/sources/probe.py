"""The implant's position from an open funnel and the depth that a clinician read from a periodontal probe."""

import re
from dataclasses import dataclass

from dentalscan.abutment.implant.funnel import Funnel
from dentalscan.abutment.measure.sections import SIDES
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.words import SIDE_NAMES, side_name
from dentalscan.errors import DentalScanError

_DEPTHS = (0.0, 12.0)  # mm
_READ_WITHIN = 0.5  # mm: a probe is marked in whole millimetres


@dataclass(frozen=True)
class Probe:
    """The platform lies `mm` below the rim on one `side`: buccal, lingual, mesial or distal."""

    side: str
    mm: float

    def pose(self, funnel: Funnel, tooth: int) -> ImplantPose:
        """The point of the funnel's axis at that depth."""
        bearing, side = SIDES[self.side], side_name(self.side, tooth)
        if not funnel.rim.seen[bearing]:
            raise DentalScanError(f"the {side} rim at site {tooth} is not in the scan; probe on another side")
        least = float(funnel.rim.heights[bearing])
        if self.mm < least - _READ_WITHIN:
            raise DentalScanError(
                f"the funnel at site {tooth} is open to {least:.1f} mm below its {side} rim, so the platform cannot be "
                f"{self.mm:.3g} mm below it; probe again, down to the platform"
            )
        platform, basis = (
            funnel.frame.raised(least - self.mm).origin,
            f"a probe depth of {self.mm:.3g} mm at the {side} rim",
        )
        return ImplantPose(platform, funnel.frame.up, "entered", basis=basis, probed=True)


def parse_probe(given: str | tuple[str, float] | Probe) -> Probe:
    """A probe depth from "lingual:3", "Palatal 2,5 mm" or ("buccal", 3)."""
    if isinstance(given, Probe):
        given = given.side, given.mm
    text = given if isinstance(given, str) else ":".join(map(str, given))
    match = re.fullmatch(r"\s*([a-z]+)\s*[:= ]\s*(\d+(?:[.,]\d+)?)\s*(?:mm)?\s*", text.lower())
    if not match or match[1] not in SIDE_NAMES:
        raise DentalScanError(f"{text!r} is not a side ({', '.join(SIDE_NAMES)}) and a depth in mm, such as lingual:3")
    if not _DEPTHS[0] < (depth := float(match[2].replace(",", "."))) <= _DEPTHS[1]:
        raise DentalScanError(
            f"a probe depth of {depth:g} mm is not above {_DEPTHS[0]:g} and at most {_DEPTHS[1]:g} mm"
        )
    return Probe(SIDE_NAMES[match[1]], depth)
