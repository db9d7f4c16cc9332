"""Corrections to tooth numbers. Each returns a new segmentation, in which the numbers the user set count as entered."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import pose_of_any_winding, teeth_in
from dentalscan.teeth.numbers import (
    ARCH,
    GINGIVA,
    LABELS,
    PRIMARY,
    SLOTS,
    Jaw,
    in_other_jaw,
    in_slot,
    jaw_of,
    slot_of,
)


def renumber(segmentation: Segmentation, old: int, new: int) -> Segmentation:
    """Give one tooth a number that is free. Giving it the number it has confirms that number."""
    return _move(segmentation, {old: new})


def take_alternative(segmentation: Segmentation, number: int) -> Segmentation:
    """Give a doubtful tooth its `alternative`, and the teeth that must follow it theirs, even in the other jaw."""
    _require_teeth(segmentation, number)
    new = segmentation.alternative(number)
    if new is None:
        raise DentalScanError(f"FDI {number} has no alternative to take; renumber or shift it instead")
    moves = segmentation.alternatives[number]
    taken, jaw = _relabel(segmentation, moves), jaw_of(new)
    # A warning of a doubt that is now settled would name the old numbers, jaw or side.
    settled = [f" {old} as {to}" for old, to in moves.items()]
    if not taken.confidence:
        settled += [f"{segmentation.jaw} jaw", "sure of the side"]
    warnings = tuple(text for text in taken.warnings if not any(words in text for words in settled))
    return replace(taken, jaw=jaw, pose=pose_of_any_winding(taken.mesh, taken.labels, jaw), warnings=warnings)


def shift(segmentation: Segmentation, first: int, last: int, places: int) -> Segmentation:
    """Move the numbers of the teeth from `first` to `last` along the arch, towards the patient's left if positive."""
    _require_teeth(segmentation, first, last)
    start, end = sorted((slot_of(first), slot_of(last)))
    if start + places < 0 or end + places >= SLOTS:
        raise DentalScanError("The teeth cannot shift that far: there is no number behind the third molar")
    run = [number for number in sorted(_present(segmentation)) if start <= slot_of(number) <= end]
    return _move(segmentation, {number: in_slot(number, segmentation.jaw, slot_of(number) + places) for number in run})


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
    numbers = {number: in_other_jaw(number) for number in (*ARCH[segmentation.jaw], *PRIMARY[segmentation.jaw])}
    confidence = {numbers[number]: probability for number, probability in segmentation.confidence.items()}
    warnings = tuple(text for text in segmentation.warnings if f"{segmentation.jaw} jaw" not in text)
    return replace(_relabel(segmentation, numbers), jaw=jaw, confidence=confidence, warnings=warnings, alternatives={})


def require_in_jaw(segmentation: Segmentation, number: int) -> None:
    """Refuse a number from the other jaw."""
    if jaw_of(number) != segmentation.jaw:
        raise DentalScanError(f"FDI {number} is not in the {segmentation.jaw} jaw; switch the jaw first")


def _present(segmentation: Segmentation) -> set[int]:
    return set(teeth_in(segmentation.labels))


def _require_teeth(segmentation: Segmentation, *numbers: int) -> None:
    for number in set(numbers) - _present(segmentation):
        raise DentalScanError(f"No tooth on this scan is numbered FDI {number}")


def _move(segmentation: Segmentation, numbers: Mapping[int, int]) -> Segmentation:
    _require_teeth(segmentation, *numbers)
    staying = _present(segmentation) - set(numbers)
    if len(set(numbers.values())) < len(numbers):
        raise DentalScanError("A primary tooth and its successor would get one number; renumber one of them first")
    for new in numbers.values():
        require_in_jaw(segmentation, new)
        if new in staying:
            raise DentalScanError(f"Another tooth is already FDI {new}; renumber, shift or merge that one first")
    return _relabel(segmentation, numbers)


def _relabel(segmentation: Segmentation, numbers: Mapping[int, int]) -> Segmentation:
    table = np.arange(LABELS, dtype=segmentation.labels.dtype)
    table[list(numbers)] = list(numbers.values())
    touched = {*numbers, *numbers.values()}
    confidence = {
        number: probability for number, probability in segmentation.confidence.items() if number not in touched
    }
    drawn = frozenset(numbers.get(number, number) for number in segmentation.drawn) - {GINGIVA}
    return replace(segmentation, labels=table[segmentation.labels], confidence=confidence, corrected=True, drawn=drawn)
