"""Tooth numbers and their order along the arch."""

from typing import TYPE_CHECKING, Literal, TypeVar

from dentalscan.errors import DentalScanError

if TYPE_CHECKING:  # The command imports this module before it has read its arguments.
    import numpy as np

Jaw = Literal["upper", "lower"]
JAWS: tuple[Jaw, Jaw] = ("upper", "lower")
GINGIVA = 0

# FDI numbers from the patient's right third molar to the left one. A tooth's index here is its slot.
ARCH: dict[Jaw, tuple[int, ...]] = {
    "upper": (*range(18, 10, -1), *range(21, 29)),
    "lower": (*range(48, 40, -1), *range(31, 39)),
}
SLOTS = 16
# The primary teeth in the same order. Each shares the slot of the permanent tooth that replaces it.
PRIMARY: dict[Jaw, tuple[int, ...]] = {
    "upper": (*range(55, 50, -1), *range(61, 66)),
    "lower": (*range(85, 80, -1), *range(71, 76)),
}
TO_PRIMARY = 40  # a primary tooth's number less its successor's
LABELS = 86  # the length of a table that is indexed by label
THIRD_MOLARS = (18, 28, 38, 48)
_CANINE = 3
_Numbers = TypeVar("_Numbers", int, "np.ndarray")


def jaw_of(number: int) -> Jaw:
    """The jaw that an FDI number belongs to."""
    for jaw in JAWS:
        if number in ARCH[jaw] or number in PRIMARY[jaw]:
            return jaw
    raise DentalScanError(
        f"{number} is not an FDI tooth number (11-18, 21-28, 31-38 or 41-48, or 51-55, 61-65, 71-75 or 81-85 for "
        "primary teeth)"
    )


def is_primary(number: int) -> bool:
    """Whether a number is a primary (milk) tooth's."""
    return any(number in teeth for teeth in PRIMARY.values())


def tooth_type(number: _Numbers) -> _Numbers:
    """An FDI number's second digit: from 1 for a central incisor to 8 for a third molar, and 0 for the gingiva."""
    return number % 10


def is_anterior(number: int) -> bool:
    """Whether a tooth is an incisor or a canine."""
    return tooth_type(number) <= _CANINE


def successor(number: int) -> int:
    """The permanent tooth that replaces a primary one. Any other label stays as it is."""
    return number - TO_PRIMARY if is_primary(number) else number


def successors(labels: "np.ndarray") -> "np.ndarray":
    """`successor` of each label."""
    return labels - TO_PRIMARY * (labels > max(ARCH["lower"]))


def slot_of(number: int) -> int:
    """A tooth's place along its arch, from 0 at the patient's right to 15 at the left."""
    return ARCH[jaw_of(number)].index(successor(number))


def in_slot(number: int, jaw: Jaw, slot: int) -> int:
    """The number of the tooth in a slot: a primary one if `number` is, and if that slot has one."""
    permanent = ARCH[jaw][slot]
    return permanent + TO_PRIMARY if is_primary(number) and is_primary(permanent + TO_PRIMARY) else permanent


def contralateral(number: int) -> int:
    """The same tooth on the other side of the jaw."""
    return in_slot(number, jaw_of(number), SLOTS - 1 - slot_of(number))


def in_other_jaw(number: int) -> int:
    """The number of a tooth whose scan is taken as the other jaw. Turning a jaw over swaps its sides: 46 becomes 26."""
    return in_slot(number, JAWS[jaw_of(number) == "upper"], SLOTS - 1 - slot_of(number))
