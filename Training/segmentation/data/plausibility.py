"""Labels that cannot be a jaw's FDI numbers, such as another program's numbers read as ours.

It judges a jaw as a whole, so single miscounted teeth pass. `audit` finds those.
"""

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import typical_widths
from dentalscan.teeth.numbers import GINGIVA, JAWS, SLOTS, is_primary, slot_of

_LARGEST_RADIUS = 10.0  # mm: the mean distance of a crown's surface from its centre; a molar's is about 5
_WHOLE_CROWN = 40.0  # square millimetres
_FEWEST_TEETH = 8  # with fewer, the widths say too little
_WORST_MISFIT = 0.16  # the mean of |log(width / typical width)|, a common scale aside


def check_labels(jaw: Segmentation) -> None:
    """Raise DentalScanError, naming the cause, for labels that make no sense."""
    areas = np.bincount(jaw.labels, jaw.mesh.areas)
    teeth = [tooth for tooth in jaw.teeth if areas[tooth.number] >= _WHOLE_CROWN]
    for tooth in teeth:
        faces = jaw.labels == tooth.number
        radius = np.average(
            np.linalg.norm(jaw.mesh.centroids[faces] - tooth.centroid, axis=1), weights=jaw.mesh.areas[faces]
        )
        if radius > _LARGEST_RADIUS:
            raise DentalScanError(f"its label {tooth.number} is spread too widely to be a single tooth")
    teeth = [tooth for tooth in teeth if not is_primary(tooth.number)]
    if len(teeth) < _FEWEST_TEETH:
        return
    advice = "check that the labels are FDI numbers, or Universal ones in the array Label"
    # Numbers that run the wrong way round fit the average arch only when the jaw is turned over.
    if unit(jaw.mesh.area_vectors[jaw.labels != GINGIVA].sum(axis=0)) @ jaw.pose[2, :3] < 0:
        raise DentalScanError(f"its numbers swap left and right, or are the other jaw's; {advice}")
    slots, widths = np.array([slot_of(tooth.number) for tooth in teeth]), np.array([tooth.size[0] for tooth in teeth])
    own = _misfit(widths, typical_widths(jaw.jaw)[slots])
    others = (typical_widths(name)[np.clip(slots + shift, 0, SLOTS - 1)] for name in JAWS for shift in range(-2, 3))
    if own > _WORST_MISFIT / 2 and min(_misfit(widths, typical) for typical in others) < own - _WORST_MISFIT / 3:
        raise DentalScanError(f"its crowns' widths fit their numbers only if all are shifted along the arch; {advice}")


def _misfit(widths: np.ndarray, typical: np.ndarray) -> float:
    ratios = np.log(widths / typical)
    return float(np.abs(ratios - np.median(ratios)).mean())
