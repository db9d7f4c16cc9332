"""Corrections to tooth numbers. Each returns a new segmentation, in which the numbers the user set count as entered."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import ARCH, GINGIVA, SLOTS, Jaw, jaw_of, slot_of


def renumber(segmentation: Segmentation, old: int, new: int) -> Segmentation:
    """Give one tooth a number that is free. Giving it the number it has confirms that number."""
    return _move(segmentation, {old: new})


def shift(segmentation: Segmentation, first: int, last: int, places: int) -> Segmentation:
    """Move the numbers of the teeth from `first` to `last` along the arch, towards the patient's left if positive."""
    _require_teeth(segmentation, first, last)
    start, end = sorted((slot_of(first), slot_of(last)))
    if start + places < 0 or end + places >= SLOTS:
        raise DentalScanError("The teeth cannot shift that far: there is no number behind the third molar")
    arch = ARCH[segmentation.jaw]
    run = [number for number in arch[start : end + 1] if number in _present(segmentation)]
    return _move(segmentation, {number: arch[slot_of(number) + places] for number in run})


def merge(segmentation: Segmentation, source: int, into: int) -> Segmentation:
    """Make two labelled pieces one tooth, numbered `into`."""
    _require_teeth(segmentation, source, into)
    if source == into:
        raise DentalScanError("Choose two different teeth to merge")
    return _relabel(segmentation, {source: into})


def delete(segmentation: Segmentation, number: int) -> Segmentation:
    """Label as gingiva what was taken for a tooth. The scan itself keeps its surface."""
    _require_teeth(segmentation, number)
    return _relabel(segmentation, {number: GINGIVA})


def switch_jaw(segmentation: Segmentation) -> Segmentation:
    """Number the scan as the other jaw.

    Turning a lower jaw over to make it an upper one swaps its sides, so 46 becomes 26. The user has said nothing about
    single teeth, so doubtful ones stay doubtful.
    """
    jaw: Jaw = "upper" if segmentation.jaw == "lower" else "lower"
    numbers = dict(zip(ARCH[segmentation.jaw], reversed(ARCH[jaw]), strict=True))
    confidence = {numbers[number]: chance for number, chance in segmentation.confidence.items()}
    warnings = tuple(text for text in segmentation.warnings if f"{segmentation.jaw} jaw" not in text)
    return replace(_relabel(segmentation, numbers), jaw=jaw, confidence=confidence, warnings=warnings)


def require_in_jaw(segmentation: Segmentation, number: int) -> None:
    """Refuse a number from the other jaw."""
    if jaw_of(number) != segmentation.jaw:
        raise DentalScanError(f"FDI {number} is not in the {segmentation.jaw} jaw; switch the jaw first")


def _present(segmentation: Segmentation) -> set[int]:
    return set(np.flatnonzero(np.bincount(segmentation.labels)).tolist()) - {GINGIVA}


def _require_teeth(segmentation: Segmentation, *numbers: int) -> None:
    for number in set(numbers) - _present(segmentation):
        raise DentalScanError(f"No tooth on this scan is numbered FDI {number}")


def _move(segmentation: Segmentation, numbers: Mapping[int, int]) -> Segmentation:
    _require_teeth(segmentation, *numbers)
    staying = _present(segmentation) - set(numbers)
    for new in numbers.values():
        require_in_jaw(segmentation, new)
        if new in staying:
            raise DentalScanError(f"Another tooth is already FDI {new}; renumber, shift or merge that one first")
    return _relabel(segmentation, numbers)


def _relabel(segmentation: Segmentation, numbers: Mapping[int, int]) -> Segmentation:
    table = np.arange(max(ARCH["lower"]) + 1, dtype=segmentation.labels.dtype)
    table[list(numbers)] = list(numbers.values())
    touched = {*numbers, *numbers.values()}
    confidence = {number: chance for number, chance in segmentation.confidence.items() if number not in touched}
    drawn = frozenset(numbers.get(number, number) for number in segmentation.drawn) - {GINGIVA}
    return replace(segmentation, labels=table[segmentation.labels], confidence=confidence, corrected=True, drawn=drawn)
