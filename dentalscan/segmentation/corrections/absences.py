"""A clinician's word that a tooth is missing, taken as evidence for the numbering. It needs no network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dentalscan.mesh.mesh import transform_points
from dentalscan.segmentation.result import Segmentation, Tooth
from dentalscan.segmentation.stages.instances import Crowns
from dentalscan.segmentation.stages.numbering import LEFT_OUT, number_crowns
from dentalscan.teeth.arch import typical_widths
from dentalscan.teeth.numbers import ARCH, GINGIVA, LABELS, SLOTS, Jaw, slot_of, successor

_MOST_COST = 7.0  # log-odds: a clinician names the wrong tooth less than once in a thousand times
_TRUST = 0.5  # in the confidences, since one miscount shifts a whole row and they would count it for every tooth
_MOST_CONFIDENCE = 0.999
_SIZE_SPREAD = 0.13  # the standard deviation of the logarithm of a crown's size
_MOST_SIZE_COST = 4.0  # log-odds, since a crown may be cut or prepared
# Typical buccolingual crown widths in millimetres, central incisor first.
_HALF_DEPTHS: dict[Jaw, list[float]] = {
    "upper": [7.5, 6.6, 8.2, 9.6, 9.6, 11.6, 11.2, 10.6],
    "lower": [6.0, 6.4, 7.4, 8.0, 8.6, 10.8, 10.4, 10.0],
}


def with_teeth_absent(segmentation: Segmentation, absent: Sequence[int]) -> Segmentation:
    """Number the teeth again so that none has an `absent` number, if their sizes, spacing and confidences allow it.

    Otherwise, and whenever a number that a person entered would change, the same segmentation is returned.
    """
    if not np.isin(absent, list(segmentation.confidence)).any():
        return segmentation
    jaw, teeth = segmentation.jaw, segmentation.teeth
    numbers = np.array(ARCH[jaw])
    crowns = Crowns(
        transform_points(segmentation.pose, np.array([tooth.centroid for tooth in teeth])),
        np.bincount(segmentation.labels, segmentation.mesh.areas)[[tooth.number for tooth in teeth]],
        np.ones(len(teeth)),
        np.array([_probabilities(tooth, jaw) for tooth in teeth]),
    )
    numbering = number_crowns(crowns, jaw, absent=np.flatnonzero(np.isin(numbers, absent)).tolist())
    new = np.where(numbering.slots == LEFT_OUT, GINGIVA, numbers[numbering.slots]).tolist()
    changes = {
        tooth.number: number for tooth, number in zip(teeth, new, strict=True) if successor(tooth.number) != number
    }
    if (
        changes.keys() - segmentation.confidence.keys()
        or number_crowns(crowns, jaw).score - numbering.score > _MOST_COST
    ):
        return segmentation
    table = np.arange(LABELS)
    table[list(changes)] = list(changes.values())
    confidence = {number: value for number, value in segmentation.confidence.items() if number not in changes}
    for tooth, number, posterior in zip(teeth, new, numbering.confidence.tolist(), strict=True):
        if changes.get(tooth.number):
            confidence[number] = posterior
    moves = ", ".join(f"{old} as {number or 'no tooth'}" for old, number in changes.items())
    warning = f"To leave the named site empty, the scan's first numbering was changed: it now takes {moves}."
    labels = table[segmentation.labels].astype(segmentation.labels.dtype)
    return replace(
        segmentation, labels=labels, confidence=confidence, warnings=(*segmentation.warnings, warning), alternatives={}
    )


def _probabilities(tooth: Tooth, jaw: Jaw) -> np.ndarray:
    """(16,) by slot: the number that the tooth has, a miscount by one or two, and how well its size suits each."""
    confidence = min(tooth.confidence or 1, _MOST_CONFIDENCE)
    steps = np.abs(np.arange(SLOTS) - slot_of(tooth.number))
    numbered = np.where(steps == 0, confidence, (1 - confidence) * 5 * 0.1**steps)
    typical = np.sqrt(typical_widths(jaw) * (_HALF_DEPTHS[jaw][::-1] + _HALF_DEPTHS[jaw]))
    misfit = np.log(max(np.sqrt(tooth.size[0] * tooth.size[1]), 1) / typical) / _SIZE_SPREAD
    probabilities = numbered**_TRUST * np.exp(-np.minimum(misfit**2 / 2, _MOST_SIZE_COST))
    return probabilities / probabilities.sum()
