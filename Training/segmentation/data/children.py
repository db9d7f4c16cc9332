"""Primary teeth put into an adult's jaw. They carry their successors' numbers until the variant is finished."""

from collections.abc import Sequence

import numpy as np

from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import teeth_in
from dentalscan.teeth.numbers import TO_PRIMARY, contralateral, tooth_type
from Training.segmentation.data.dentition import graft, resize, widen
from Training.simulation.extraction import extract

# By position: the millimetres that a primary crown is wider than its successor, and its relative depth and height.
_PRIMARY_SHAPES = {3: (-0.8, 0.82, 0.72), 4: (0.7, 0.92, 0.72), 5: (3.0, 1.08, 0.82)}


def with_primary_teeth(
    jaw: Segmentation, donors: Sequence[Segmentation], rng: np.random.Generator
) -> tuple[Segmentation, set[int]]:
    """A child's mixed dentition, or an adult's retained second primary molars, and the numbers that became primary.

    The crowns are real primary ones where a donor has them. Otherwise a second molar is the jaw's own first molar,
    which it resembles, and the other teeth only change in size.
    """
    present, is_child = set(teeth_in(jaw.labels)), rng.random() < 0.6
    sides = rng.permutation([10, 20] if jaw.jaw == "upper" else [30, 40]).tolist()
    unerupted = present & {tens + position for tens in sides for position in (7, 8)}
    if is_child and unerupted and len(present - unerupted) > 5:
        jaw = extract(jaw, unerupted, rng)
    positions = [[3, 4, 5], [4, 5], [5]][rng.choice(3, p=[0.65, 0.1, 0.25])] if is_child else [5]
    primary = set()
    for tens in sides[: 1 + (rng.random() < (0.9 if is_child else 0.5))]:
        if {tens + position for position in range(3, 7)} <= present:
            for position in positions:
                jaw = _as_primary(jaw, tens + position, donors, rng)
                primary.add(tens + position)
    return jaw, primary


def _as_primary(
    jaw: Segmentation, number: int, donors: Sequence[Segmentation], rng: np.random.Generator
) -> Segmentation:
    wider, depth, height = _PRIMARY_SHAPES[tooth_type(number)]
    jaw = resize(widen(jaw, number, rng.normal(wider, 0.3)), number, rng.normal([1, depth, height], 0.03))
    wanted = number + TO_PRIMARY
    real = [(donor, each) for donor in donors for each in (wanted, contralateral(wanted)) if each in donor.labels]
    if real and rng.random() < 0.7:
        return graft(jaw, number, *real[rng.integers(len(real))])
    return graft(jaw, number, jaw, number + 1) if tooth_type(number) == 5 else jaw
