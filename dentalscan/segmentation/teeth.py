"""Tooth numbers and their order along the arch."""

from typing import Literal

from dentalscan.errors import DentalScanError

Jaw = Literal["upper", "lower"]
JAWS: tuple[Jaw, Jaw] = ("upper", "lower")
GINGIVA = 0

# FDI numbers from the patient's right third molar to the left one. A tooth's index here is its slot.
ARCH: dict[Jaw, tuple[int, ...]] = {
    "upper": (*range(18, 10, -1), *range(21, 29)),
    "lower": (*range(48, 40, -1), *range(31, 39)),
}
SLOTS = 16


def jaw_of(number: int) -> Jaw:
    """The jaw that a permanent tooth's FDI number belongs to."""
    for jaw in JAWS:
        if number in ARCH[jaw]:
            return jaw
    raise DentalScanError(f"{number} is not an FDI tooth number (11-18, 21-28, 31-38 or 41-48)")


def slot_of(number: int) -> int:
    """A tooth's place along its arch, from 0 at the patient's right to 15 at the left."""
    return ARCH[jaw_of(number)].index(number)
