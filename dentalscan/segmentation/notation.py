"""Ways to write, name and colour a tooth. The engine itself counts in FDI."""

import colorsys

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.teeth import ARCH, GINGIVA, jaw_of

NOTATIONS = ("FDI", "Universal", "Palmer")
UNIVERSAL_GINGIVA = 33

_IN_UNIVERSAL_ORDER = (*ARCH["upper"], *ARCH["lower"][::-1])
_FDI = np.array([GINGIVA, *_IN_UNIVERSAL_ORDER, GINGIVA], np.int32)
_UNIVERSAL = np.full(49, UNIVERSAL_GINGIVA, np.int32)
_UNIVERSAL[list(_IN_UNIVERSAL_ORDER)] = np.arange(1, 33)

_SIDES = {1: "right", 2: "left", 3: "left", 4: "right"}
_KINDS = ["central incisor", "lateral incisor", "canine", "first premolar", "second premolar"]
_KINDS += ["first molar", "second molar", "third molar"]
# Hues in degrees, central incisor first. Neighbours lie far apart, and none is near the gingiva's pink.
_HUES = (205, 48, 135, 275, 24, 180, 78, 235)


def to_universal(labels: np.ndarray) -> np.ndarray:
    """Universal numbers for FDI ones, with 33 for gingiva."""
    return _UNIVERSAL[labels]


def from_universal(ids: np.ndarray) -> np.ndarray:
    """FDI numbers for Universal ones. Both 0 and 33 are gingiva."""
    return _FDI[np.asarray(ids, np.int64)]


def label(number: int, notation: str = "FDI") -> str:
    """How a tooth is written: FDI 16 is Universal 3 and Palmer UR6."""
    palmer = f"{jaw_of(number)[0]}{_SIDES[number // 10][0]}{number % 10}".upper()
    forms = {"fdi": str(number), "universal": str(_UNIVERSAL[number]), "palmer": palmer}
    if notation.lower() not in forms:
        raise DentalScanError(f"{notation!r} is not a tooth notation: use one of {', '.join(NOTATIONS)}")
    return forms[notation.lower()]


def parse_tooth(text: str, notation: str = "FDI") -> int:
    """The FDI number of a tooth written in `notation`. Palmer, and FDI with a dot as in 3.6, cannot be mistaken."""
    written = "".join(text.upper().split())
    for number in _IN_UNIVERSAL_ORDER:
        if written in (label(number, notation), label(number, "Palmer"), f"{number // 10}.{number % 10}"):
            return number
    raise DentalScanError(f"{text!r} is not a permanent tooth in {notation} notation, such as {label(36, notation)}")


def tooth_name(number: int) -> str:
    """For instance "Upper right first molar"."""
    if number == GINGIVA:
        return "Gingiva"
    jaw = jaw_of(number).capitalize()
    return f"{jaw} {_SIDES[number // 10]} {_KINDS[number % 10 - 1]}"


def _colour(number: int) -> tuple[float, float, float]:
    """A kind of tooth has one hue in every quadrant, deeper on the patient's right and paler on the left."""
    if number not in _IN_UNIVERSAL_ORDER:
        return (0.89, 0.66, 0.66)
    lightness, saturation = (0.56, 0.62) if _SIDES[number // 10] == "right" else (0.76, 0.72)
    hue = _HUES[number % 10 - 1] + (6 if jaw_of(number) == "lower" else 0)
    return colorsys.hls_to_rgb(hue / 360, lightness, saturation)


# (49, 3) RGB by FDI number. Row 0, and every row that is no tooth, is the gingiva's.
COLOURS = np.round(255 * np.array([_colour(number) for number in range(49)])).astype(np.uint8)
