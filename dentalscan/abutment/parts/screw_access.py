"""Where an implant's axis would leave its crown, which is where the hole for the screw would be."""

from typing import Literal, cast

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.words import is_front_tooth, side_name
from dentalscan.segmentation.arch import typical_widths
from dentalscan.segmentation.teeth import jaw_of, slot_of

ScrewAccess = Literal["occlusal", "incisal", "palatal", "lingual", "labial", "buccal", "proximal"]

# All lengths are in millimetres.
_EDGE_HEIGHT, _TABLE_HEIGHT = 4.5, 3.0  # above the crown's centre
_SHORTEST_CROWN = 4.0
_HALF_EDGE, _HALF_TABLE = 1.0, 3.0  # from the middle of the incisal edge or the occlusal table, across the arch
_MARGINAL_RIDGE = 0.5
_PAST_EDGE, _BEHIND_EDGE = 7.0, -12.0  # degrees from the crown's lean at which the direction alone decides


def screw_access(site: Site, implant: Frame, neck_height: float, inclination: float) -> ScrewAccess:
    """The surface of a typical crown that the axis passes through.

    The crown leans `inclination` degrees to the lip. Between two teeth it stands in line with them. At a free end the
    arch is a guess, so it stands on the implant's neck, `neck_height` above the platform.
    """
    tooth, front = site.tooth, is_front_tooth(site.tooth)
    neck, axis = site.local(implant.raised(neck_height).origin), site.axes @ implant.up
    top = max(_EDGE_HEIGHT if front else _TABLE_HEIGHT, neck[2] + _SHORTEST_CROWN)
    leaving = neck + axis * (top - neck[2]) / axis[2]
    base = neck if site.gap is None else np.zeros(3)
    across = leaving[1] - base[1] - np.tan(np.radians(inclination)) * (top - base[2])
    half_width = typical_widths(jaw_of(tooth))[slot_of(tooth)] / 2
    distal, mesial = site.span if site.is_single else (neck[0] - half_width, neck[0] + half_width)
    if not distal + _MARGINAL_RIDGE < leaving[0] < mesial - _MARGINAL_RIDGE:
        return "proximal"
    if front:
        lean = np.degrees(np.arctan2(axis[1], axis[2])) - inclination
        if across > _HALF_EDGE or lean > _PAST_EDGE:
            return "labial"
        if across > -_HALF_EDGE and lean > _BEHIND_EDGE:
            return "incisal"
    elif across > -_HALF_TABLE:
        return "buccal" if across > _HALF_TABLE else "occlusal"
    return cast(ScrewAccess, side_name("lingual", tooth))
