"""Scans like those that implant patients bring, drawn at random from a labelled full arch."""

from dataclasses import replace

import numpy as np

from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import ARCH, GINGIVA, slot_of
from Training.simulation import defects
from Training.simulation.crowns import with_milk_molars
from Training.simulation.extraction import close_gap, drift, erase, extract, prepare_stump
from Training.simulation.hardware import add_hardware
from Training.simulation.sites import KINDS, UnsuitableSite, simulate_site

_FEWEST_TEETH = 3
_MILK_MOLAR = 10.5, 13.0  # mm from mesial to distal


def in_jaw_frame(jaw: Segmentation) -> Segmentation:
    """The jaw moved so that its pose is the identity."""
    return replace(jaw, mesh=jaw.mesh.transformed(jaw.pose), pose=np.eye(4))


def draw_variant(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """A random mix of lost teeth, dental work, cropping and scanning faults, densely meshed, in the jaw frame."""
    jaw = in_jaw_frame(jaw)
    if rng.random() < 0.14:
        jaw = _with_closed_gaps(jaw, rng)
    elif rng.random() < 0.07 and not _has_milk_molar(jaw):
        jaw = _as_a_child(jaw, rng)
    if rng.random() < 0.4:
        jaw = _with_gaps(jaw, rng)
    if rng.random() < 0.08:
        jaw = _with_implant(jaw, rng)
    if rng.random() < 0.12:
        for number in rng.permutation(_numbers(jaw))[: rng.integers(1, 4)]:
            jaw = prepare_stump(jaw, int(number), rng)
    gaps, cropped = jaw.missing, rng.random() < 0.4
    if cropped:
        jaw = _cropped(jaw, rng)
    based = rng.random() < 0.27
    if rng.random() < (0.7 if based else 0.3):
        jaw = defects.trim(jaw, rng.uniform(1, 8), rng.uniform(0, 0.4 if based else 1.3), rng)
    if based:
        jaw = defects.add_base(jaw, rng)
    for gap in gaps:
        if gap % 10 < 8 and gap in jaw.missing and rng.random() < 0.3:
            jaw = add_hardware(jaw, gap, rng)
    if rng.random() < 0.12:
        jaw = defects.add_debris(jaw, rng)
    jaw = defects.rescan(jaw, rng)
    if rng.random() < 0.07:
        jaw = defects.add_brackets(jaw, rng)
    return defects.punch_holes(jaw, rng) if rng.random() < 0.12 else jaw


def rarity(jaw: Segmentation) -> float:
    """How often to draw a jaw, relative to a usual one. Numbering goes wrong on milk molars and missing teeth."""
    slots = [slot_of(number) for number in _numbers(jaw)]
    return 1.0 + 3 * _has_milk_molar(jaw) + (slots[-1] - slots[0] >= len(slots))


def _has_milk_molar(jaw: Segmentation) -> bool:
    return any(tooth.number % 10 == 5 and _MILK_MOLAR[0] < tooth.size[0] < _MILK_MOLAR[1] for tooth in jaw.teeth)


def _numbers(jaw: Segmentation) -> list[int]:
    return sorted((int(number) for number in np.unique(jaw.labels) if number != GINGIVA), key=slot_of)


def _with_closed_gaps(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Mostly first premolars, and mostly on both sides, as orthodontists take them."""
    position = rng.choice([4, 5, 2, 3], p=[0.66, 0.1, 0.14, 0.1])
    for slot in rng.permutation([8 - position, 7 + position])[: 1 + (rng.random() < 0.6)]:
        if set(ARCH[jaw.jaw][slot - 1 : slot + 2]) <= set(_numbers(jaw)):
            jaw = close_gap(jaw, ARCH[jaw.jaw][slot], rng)
    return jaw


def _as_a_child(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    for quadrant in rng.permutation([1, 2] if jaw.jaw == "upper" else [3, 4])[: 1 + (rng.random() < 0.75)].tolist():
        if {10 * quadrant + position for position in range(3, 8)} <= set(_numbers(jaw)):
            jaw = with_milk_molars(jaw, quadrant, rng)
    return jaw


def _with_implant(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """One of the abutment simulator's sites, where an implant fits."""
    if len(_numbers(jaw)) <= _FEWEST_TEETH:
        return jaw
    try:
        return simulate_site(
            jaw, int(rng.choice(_numbers(jaw))), KINDS[rng.integers(len(KINDS))], rng, spacing=0.4
        ).segmentation
    except UnsuitableSite:
        return jaw


def _with_gaps(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Single teeth, or spans of up to five; back teeth more often than front ones."""
    numbers = _numbers(jaw)
    odds = np.array([1.0 + (number % 10 >= 5) + (number % 10 == 6) for number in numbers])
    longest = 5 if rng.random() < 0.4 else 1
    starts = rng.choice(len(numbers), rng.integers(1, 4), p=odds / odds.sum())
    spans = [
        numbers[max(0, start - length // 2) :][:length] for start in starts for length in [rng.integers(longest) + 1]
    ]
    lost = list(dict.fromkeys(number for span in spans for number in span))[
        : min(10, max(0, len(numbers) - _FEWEST_TEETH))
    ]
    if not lost:
        return jaw
    width = next(tooth.size[0] for tooth in jaw.teeth if tooth.number == lost[0])
    if rng.random() < 0.2:
        return erase(jaw, lost, patched=rng.random() < 0.7)
    jaw = extract(jaw, lost, rng)
    if longest == 1 and lost[0] % 10 > 1 and rng.random() < 0.35:
        jaw = drift(jaw, lost[0], width * rng.uniform(0.1, 0.55), width)
    return jaw


def _cropped(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """A quadrant, a sextant or any other stretch that shows a few teeth."""
    for _ in range(5):
        length = rng.uniform(3.5, 10)
        first = rng.uniform(-2.5, 17.5 - length)
        if rng.random() < 0.4:
            end = rng.uniform(4, 9.5)
            first, length = (-2, end + 2) if rng.random() < 0.5 else (15 - end, end + 2)
        part = defects.crop(jaw, first, first + length, rng) if rng.random() < 0.68 else defects.cut(jaw, rng)
        if len(_numbers(part)) >= _FEWEST_TEETH:
            return part
    return jaw
