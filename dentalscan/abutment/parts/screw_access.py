"""Where an implant's axis would leave its crown, which is where the hole for the screw would be."""

from typing import Literal, cast

import numpy as np

from dentalscan.abutment.words import side_name
from dentalscan.teeth.numbers import is_anterior

ScrewAccess = Literal["occlusal", "incisal", "palatal", "lingual", "labial", "buccal", "proximal"]

# All lengths are in millimetres.
_EDGE_DEPTH = 0.8  # below a front tooth's tip, to which its incisal edge reaches
_OPENS_LABIALLY, _CLEAR_OF_EDGE = -0.3, -1.5  # from the edge towards the lip, where the axis passes it
_MARGINAL_RIDGE = 0.5


def screw_access(tooth: int, crown: np.ndarray, crown_axis: np.ndarray) -> ScrewAccess:
    """The surface of a crown's (R, B, 3) rings that the z axis passes through. All is in the implant's frame."""
    inner = cast(ScrewAccess, side_name("lingual", tooth))
    heights = crown @ crown_axis
    if is_anterior(tooth):
        if not crown[..., 0].min() + _MARGINAL_RIDGE < 0 < crown[..., 0].max() - _MARGINAL_RIDGE:
            return "proximal"
        past_edge = -crown[heights > heights.max() - _EDGE_DEPTH, 1].mean()
        return "labial" if past_edge > _OPENS_LABIALLY else "incisal" if past_edge > _CLEAR_OF_EDGE else inner
    # The occlusal table is bounded by each meridian's highest point. Seen along the axis, that is about an ellipse.
    table = crown[heights.argmax(0), np.arange(crown.shape[1]), :2]
    low, high = table.min(0), table.max(0)
    along, across = -(low + high) / (high - low + 2 * _MARGINAL_RIDGE)
    if np.hypot(along, across) <= 1:
        return "occlusal"
    return "proximal" if abs(along) > abs(across) else "buccal" if across > 0 else inner
