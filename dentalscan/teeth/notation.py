"""Ways to write, name and colour a tooth. The engine itself counts in FDI."""

import colorsys
from string import ascii_uppercase

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.teeth.numbers import (
    ARCH,
    GINGIVA,
    LABELS,
    PRIMARY,
    is_primary,
    jaw_of,
    successor,
    successors,
    tooth_type,
)

NOTATIONS = ("FDI", "Universal", "Palmer")
UNIVERSAL_GINGIVA = 33

_IN_UNIVERSAL_ORDER = (*ARCH["upper"], *ARCH["lower"][::-1])
_PRIMARY_IN_UNIVERSAL_ORDER = (*PRIMARY["upper"], *PRIMARY["lower"][::-1])
_FDI = np.array([GINGIVA, *_IN_UNIVERSAL_ORDER, GINGIVA], np.int32)
_UNIVERSAL = np.full(LABELS, UNIVERSAL_GINGIVA, np.int32)
_UNIVERSAL[list(_IN_UNIVERSAL_ORDER)] = np.arange(1, 33)

_SIDES = {1: "right", 2: "left", 3: "left", 4: "right", 5: "right", 6: "left", 7: "left", 8: "right"}
_KINDS = ["central incisor", "lateral incisor", "canine", "first premolar", "second premolar"]
_KINDS += ["first molar", "second molar", "third molar"]
_PRIMARY_KINDS = [*_KINDS[:3], "first molar", "second molar"]
# Hues in degrees, central incisor first. Neighbours lie far apart, and none is near the gingiva's pink.
_HUES = (205, 48, 135, 275, 24, 180, 78, 235)


def to_universal(labels: np.ndarray) -> np.ndarray:
    """Universal numbers for FDI ones, with 33 for gingiva. A primary tooth has a letter, so it gets its successor's."""
    return _UNIVERSAL[successors(labels)]


def from_universal(ids: np.ndarray) -> np.ndarray:
    """FDI numbers for Universal ones. Both 0 and 33 are gingiva."""
    return _FDI[np.asarray(ids, np.int64)]


def parse_notation(text: str) -> str:
    """One of NOTATIONS, written in any letter case."""
    for notation in NOTATIONS:
        if notation.lower() == text.lower():
            return notation
    raise DentalScanError(f"{text!r} is not a tooth notation: use one of {', '.join(NOTATIONS)}")


def label(number: int, notation: str = "FDI") -> str:
    """How a tooth is written: FDI 16 is Universal 3 and Palmer UR6, and the primary 55 is A and URE."""
    quadrant = f"{jaw_of(number)[0]}{_SIDES[number // 10][0]}".upper()
    forms = {"fdi": str(number), "universal": str(_UNIVERSAL[number]), "palmer": f"{quadrant}{tooth_type(number)}"}
    if is_primary(number):
        forms["universal"] = ascii_uppercase[_PRIMARY_IN_UNIVERSAL_ORDER.index(number)]
        forms["palmer"] = f"{quadrant}{ascii_uppercase[tooth_type(number) - 1]}"
    return forms[parse_notation(notation).lower()]


def with_alternative(number: int, alternative: int | None, notation: str = "FDI") -> str:
    """For instance "14 or 15", or "14" if there is no alternative."""
    return " or ".join(label(each, notation) for each in (number, alternative) if each)


def parse_tooth(text: str, notation: str = "FDI") -> int:
    """The FDI number of a tooth written in `notation`. Palmer, and FDI with a dot as in 3.6, cannot be mistaken."""
    written = "".join(text.upper().split())
    for number in (*_IN_UNIVERSAL_ORDER, *_PRIMARY_IN_UNIVERSAL_ORDER):
        if written in (label(number, notation), label(number, "Palmer"), f"{number // 10}.{tooth_type(number)}"):
            return number
    raise DentalScanError(f"{text!r} is not a tooth in {notation} notation, such as {label(36, notation)}")


def tooth_name(number: int) -> str:
    """For instance "Upper right first molar"."""
    if number == GINGIVA:
        return "Gingiva"
    jaw = jaw_of(number).capitalize()
    kind = f"primary {_PRIMARY_KINDS[tooth_type(number) - 1]}" if is_primary(number) else _KINDS[tooth_type(number) - 1]
    return f"{jaw} {_SIDES[number // 10]} {kind}"


def _colour(number: int) -> tuple[float, float, float]:
    """A kind of tooth has one hue in every quadrant, deeper on the patient's right and paler on the left. A primary
    tooth has its successor's, greyed."""
    if successor(number) not in _IN_UNIVERSAL_ORDER:
        return (0.89, 0.66, 0.66)
    lightness, saturation = (0.56, 0.62) if _SIDES[number // 10] == "right" else (0.76, 0.72)
    hue = _HUES[tooth_type(number) - 1] + (6 if jaw_of(number) == "lower" else 0)
    return colorsys.hls_to_rgb(hue / 360, lightness, saturation / 2 if is_primary(number) else saturation)


# (86, 3) RGB by FDI number. Row 0, and every row that is no tooth, is the gingiva's.
COLOURS = np.round(255 * np.array([_colour(number) for number in range(LABELS)])).astype(np.uint8)
