"""Scans like those that implant patients bring, drawn at random from a labelled full arch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import teeth_in
from dentalscan.teeth.numbers import (
    ARCH,
    TO_PRIMARY,
    is_anterior,
    is_primary,
    slot_of,
    successor,
    successors,
    tooth_type,
)
from Training.segmentation.data import dentition
from Training.segmentation.data.children import with_primary_teeth
from Training.simulation import defects
from Training.simulation.crowns import with_milk_molars
from Training.simulation.extraction import close_gap, drift, erase, extract, partly_erupted, prepare_stump
from Training.simulation.hardware import add_hardware
from Training.simulation.sites import KINDS, UnsuitableSite, simulate_site

_FEWEST_TEETH = 3


def in_jaw_frame(jaw: Segmentation) -> Segmentation:
    """The jaw moved so that its pose is the identity."""
    return replace(jaw, mesh=jaw.mesh.transformed(jaw.pose), pose=np.eye(4))


def draw_variant(jaw: Segmentation, rng: np.random.Generator, donors: Sequence[Segmentation] = ()) -> Segmentation:
    """A random mix of other crowns, lost teeth, dental work, cropping and scanning faults, densely meshed.

    The result is in the jaw frame, as the `donors` of grafted crowns must be.
    """
    primary = {successor(number) for number in _numbers(jaw) if is_primary(number)}
    jaw = in_jaw_frame(replace(jaw, labels=successors(jaw.labels)))
    if not primary and rng.random() < 0.25:
        jaw = _with_grafts(jaw, donors, rng)
    if not primary and rng.random() < 0.14:
        jaw = _with_closed_gaps(jaw, rng)
    elif not primary and rng.random() < 0.02:
        jaw, primary = _with_shrunken_molars(jaw, rng)
    elif not primary and rng.random() < 0.09:
        jaw, primary = with_primary_teeth(jaw, donors, rng)
    jaw = _as_scanned(_with_dental_history(_with_other_forms(jaw, rng), rng), rng)
    return replace(jaw, labels=jaw.labels + TO_PRIMARY * np.isin(jaw.labels, list(primary)))


def _with_grafts(jaw: Segmentation, donors: Sequence[Segmentation], rng: np.random.Generator) -> Segmentation:
    """Some or all of the crowns shaped like one other patient's."""
    alike = [donor for donor in donors if donor.jaw == jaw.jaw]
    if not alike:
        return jaw
    donor, share = alike[rng.integers(len(alike))], rng.uniform(0.3, 1.2)
    for number in sorted(set(_numbers(jaw)) & set(_numbers(donor))):
        if rng.random() < share:
            jaw = dentition.graft(jaw, number, donor, number)
    return jaw


def _with_other_forms(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    front = [number for number in _numbers(jaw) if is_anterior(number)]
    if rng.random() < 0.1 and len(_numbers(jaw)) > _FEWEST_TEETH:
        for number in rng.permutation(front)[: rng.integers(1, 4)].tolist():
            jaw = dentition.with_diastemas(jaw, number, rng)
    if rng.random() < 0.12:
        jaw = dentition.rotate(jaw, int(rng.choice(_numbers(jaw))), rng.normal(0, 15))
    if rng.random() < 0.15:
        jaw = dentition.with_cingula(jaw, front, rng)
    if rng.random() < 0.2:
        jaw = dentition.wear(jaw, _numbers(jaw), rng)
    if rng.random() < 0.15:
        numbers = _numbers(jaw)
        late = [numbers[0], numbers[-1], *(number for number in numbers if tooth_type(number) in (3, 5))]
        for number in dict.fromkeys(rng.permutation(late)[: rng.integers(1, 5)].tolist()):
            jaw = partly_erupted(jaw, number, rng)
    return dentition.with_faint_gum_line(jaw, rng) if rng.random() < 0.25 else jaw


def _with_dental_history(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    if rng.random() < 0.4:
        jaw = _with_gaps(jaw, rng)
    if rng.random() < 0.08:
        jaw = _with_implant(jaw, rng)
    if rng.random() < 0.14:
        prepare = prepare_stump if rng.random() < 0.5 else dentition.prepare_with_shoulder
        for number in rng.permutation(_numbers(jaw))[: rng.integers(1, 4)]:
            jaw = prepare(jaw, int(number), rng)
    return jaw


def _as_scanned(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    gaps, cropped = jaw.missing, rng.random() < 0.4
    if cropped:
        jaw = _cropped(jaw, rng)
    based = rng.random() < 0.27
    if rng.random() < (0.7 if based else 0.3):
        jaw = defects.trim(jaw, rng.uniform(1, 8), rng.uniform(0, 0.4 if based else 1.3), rng)
    if based:
        jaw = defects.add_base(jaw, rng)
    for gap in gaps:
        if gap in jaw.missing and rng.random() < 0.3:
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
    return 1.0 + 3 * any(map(is_primary, _numbers(jaw))) + (slots[-1] - slots[0] >= len(slots))


def _numbers(jaw: Segmentation) -> list[int]:
    return sorted(teeth_in(jaw.labels), key=slot_of)


def _with_closed_gaps(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Mostly first premolars, and mostly on both sides, as orthodontists take them."""
    position = rng.choice([4, 5, 2, 3], p=[0.66, 0.1, 0.14, 0.1])
    for slot in rng.permutation([8 - position, 7 + position])[: 1 + (rng.random() < 0.6)]:
        if set(ARCH[jaw.jaw][slot - 1 : slot + 2]) <= set(_numbers(jaw)):
            jaw = close_gap(jaw, ARCH[jaw.jaw][slot], rng)
    return jaw


def _with_shrunken_molars(jaw: Segmentation, rng: np.random.Generator) -> tuple[Segmentation, set[int]]:
    """Second primary molars made of the first permanent ones, which keeps every fissure, and their numbers."""
    primary = set()
    for quadrant in rng.permutation([1, 2] if jaw.jaw == "upper" else [3, 4])[: 1 + (rng.random() < 0.75)].tolist():
        if {10 * quadrant + position for position in range(3, 8)} <= set(_numbers(jaw)):
            jaw = with_milk_molars(jaw, quadrant, rng)
            primary.add(10 * quadrant + 5)
    return jaw, primary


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
    """Single teeth, or spans of up to eight; back teeth more often than front ones."""
    numbers = _numbers(jaw)
    odds = np.array([1.0 + (tooth_type(number) >= 5) + (tooth_type(number) == 6) for number in numbers])
    longest = rng.choice([1, 5, 8], p=[0.6, 0.3, 0.1])
    starts = rng.choice(len(numbers), rng.integers(1, 4), p=odds / odds.sum())
    spans = [
        numbers[max(0, start - length // 2) :][:length] for start in starts for length in [rng.integers(longest) + 1]
    ]
    lost = list(dict.fromkeys(number for span in spans for number in span))[
        : min(10, max(0, len(numbers) - _FEWEST_TEETH))
    ]
    if not lost:
        return jaw
    width = float(jaw.extent(lost[0])[0])
    if rng.random() < 0.2:
        return erase(jaw, lost, patched=rng.random() < 0.7)
    jaw = extract(jaw, lost, rng)
    if longest == 1 and tooth_type(lost[0]) > 1 and rng.random() < 0.35:
        jaw = drift(jaw, lost[0], width * rng.uniform(0.1, 0.55), width)
    for neighbour, towards_gap in ((lost[0] + 1, rng.uniform(0, 25)), (lost[0] - 1, -rng.uniform(0, 10))):
        if neighbour in _numbers(jaw) and rng.random() < 0.4:
            jaw = dentition.tip(jaw, neighbour, towards_gap)
    return jaw


def _cropped(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """A quadrant, a sextant or any other stretch that shows a few teeth."""
    for _ in range(5):
        length = rng.uniform(2, 10)
        first = rng.uniform(-2.5, 17.5 - length)
        if rng.random() < 0.4:
            end = rng.uniform(4, 9.5)
            first, length = (-2, end + 2) if rng.random() < 0.5 else (15 - end, end + 2)
        part = defects.crop(jaw, first, first + length, rng) if rng.random() < 0.68 else defects.cut(jaw, rng)
        if len(_numbers(part)) >= 2:
            return part
    return jaw
