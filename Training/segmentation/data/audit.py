"""Numbers that contradict their crown's shape, such as a molar labelled 5 by counting across a closed gap.

It uses no network, so it can also say whether a network's mistake is the label's.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import multivariate_t

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import tooth_type

_KINDS = {1: "an incisor", 2: "an incisor", 3: "a canine", 4: "a premolar", 5: "a premolar", 6: "a molar", 7: "a molar"}
_DEPTHS = (1.0, 2.0, 3.0, 4.5)  # mm below the tip, down to which a crown is measured
_WHOLE_CROWN = 40.0  # square millimetres; smaller ones are cut or erupting, and say little
_FOLDS = 10
_FEWEST = 8  # crowns of each number to learn from
_SUSPECT = 6.0  # log-odds


@dataclass(frozen=True)
class Suspect:
    """A tooth, the kind that it is shaped like, and the log-odds for that kind over its number's."""

    scan: str
    number: int
    kind: str
    odds: float


def find_suspects(jaws: Iterable[tuple[str, str, Segmentation]]) -> list[Suspect]:
    """Judge each crown of (scan, patient, jaw) triples by the shapes and numbers of other patients' crowns."""
    crowns = [
        (scan, zlib.crc32(patient.encode()) % _FOLDS, number, _shape(jaw, number))
        for scan, patient, jaw in jaws
        for number in np.flatnonzero(np.bincount(jaw.labels, jaw.mesh.areas) >= _WHOLE_CROWN).tolist()
        if number
    ]
    if not crowns:
        raise DentalScanError("there is no crown to audit")
    scans, folds, numbers, shapes = map(np.array, zip(*crowns, strict=True))
    positions, upper = np.minimum(tooth_type(numbers), 7), numbers < 30
    shapes = (shapes - shapes.mean(axis=0)) / (shapes.std(axis=0) + 1e-9)
    fits = np.zeros((len(crowns), len(_KINDS)))
    for fold, is_upper in set(zip(folds, upper, strict=True)):
        judged, known = (upper == is_upper) & (folds == fold), (upper == is_upper) & (folds != fold)
        fits[judged] = _fits(shapes[known], positions[known], shapes[judged])
    kinds = np.array(list(_KINDS.values()))
    odds = fits.max(axis=1) - np.where(kinds == kinds[positions - 1, None], fits, -np.inf).max(axis=1)
    return [
        Suspect(str(scans[row]), int(numbers[row]), str(kinds[fits[row].argmax()]), float(odds[row]))
        for row in np.flatnonzero(odds > _SUSPECT)
    ]


def _shape(jaw: Segmentation, number: int) -> list[float]:
    """A crown's areas, and its spread, lean and flatness down to each depth."""
    faces = jaw.labels == number
    axes, areas = jaw.arch.axes(number) @ jaw.pose[:3, :3], jaw.mesh.areas[faces] + 1e-9
    points, upwards = jaw.mesh.centroids[faces] @ axes.T, jaw.mesh.face_normals[faces] @ axes[2]
    points -= np.average(points, axis=0, weights=areas)
    shape = np.log([areas.sum(), areas @ upwards.clip(0) + 1, areas @ (upwards > 0.7) + 1]).tolist()
    for depth in _DEPTHS:
        top = points[:, 2] > points[:, 2].max() - depth
        spread = np.cov(points[top, :2].T, aweights=areas[top], bias=True) + 0.05 * np.eye(2)
        shape += np.log([*np.linalg.eigvalsh(spread), spread[0, 0], areas[top].sum()]).tolist()
        shape += [np.average(values[top], weights=areas[top]) for values in (points[:, 1], upwards)]
    return shape


def _fits(known: np.ndarray, positions: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """(N, 7) log-densities of shapes at each position. The tails are heavy, since some known numbers are wrong too."""
    groups = [known[positions == position] for position in _KINDS]
    if min(map(len, groups)) < _FEWEST:
        raise DentalScanError("too few patients to learn the crowns' shapes from; an audit needs about ten for a jaw")
    common = np.cov(np.concatenate([group - group.mean(axis=0) for group in groups]).T)
    floor = 0.003 * np.eye(len(common))
    laws = (multivariate_t(group.mean(axis=0), (common + np.cov(group.T)) / 2 + floor, df=8) for group in groups)
    return np.column_stack([law.logpdf(shapes) for law in laws])
