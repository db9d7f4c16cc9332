"""The sides of a site, as dentists name them."""

from collections.abc import Iterable

from dentalscan.abutment.measure.sections import BEARINGS
from dentalscan.teeth.numbers import is_anterior, jaw_of

# What a user may write, and the side that it means.
SIDE_NAMES = {side: side for side in ("buccal", "lingual", "mesial", "distal")}
SIDE_NAMES |= {"labial": "buccal", "facial": "buccal", "palatal": "lingual"}
# The sides on the left and the right of each section.
SECTION_SIDES = {"buccolingual": ("lingual", "buccal"), "mesiodistal": ("distal", "mesial")}
_ROUND = (
    "mesial",
    "mesio{buccal}",
    "{buccal}",
    "disto{buccal}",
    "distal",
    "disto{lingual}",
    "{lingual}",
    "mesio{lingual}",
)


def side_name(side: str, tooth: int) -> str:
    """Buccal is labial at a front tooth, and lingual is palatal in the upper jaw."""
    if side == "buccal" and is_anterior(tooth):
        return "labial"
    return "palatal" if side == "lingual" and jaw_of(tooth) == "upper" else side


def bearing_name(bearing: int, tooth: int) -> str:
    """The side on which one of the rim's bearings lies, such as "mesiobuccal"."""
    name = _ROUND[round(bearing * len(_ROUND) / BEARINGS) % len(_ROUND)]
    return name.format(buccal=side_name("buccal", tooth), lingual=side_name("lingual", tooth))


def listed(items: Iterable[object]) -> str:
    """For instance "14, 15 and 16"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
