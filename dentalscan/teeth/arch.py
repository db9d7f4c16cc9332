"""The dental arch as a row of sixteen places, filled or not."""

from dataclasses import dataclass

import numpy as np

from dentalscan.mesh.arrays import sum_by, unit
from dentalscan.mesh.mesh import Mesh, nearest_rotation, transform_points
from dentalscan.teeth.numbers import ARCH, GINGIVA, SLOTS, Jaw, slot_of

# Crown centres on the +x side of the jaw frame, central incisor first, in millimetres, from the training jaws.
_HALF_ARCH: dict[Jaw, list[tuple[float, float]]] = {
    "upper": [
        (4.4, 19.3),
        (11.4, 16.1),
        (17, 11.3),
        (19.6, 4),
        (22.2, -2.8),
        (24.2, -11.3),
        (27.7, -20.6),
        (28.5, -29.5),
    ],
    "lower": [(2.7, 16.6), (7.9, 15.1), (13.4, 12), (17.3, 5.9), (19.8, -1.1), (22.6, -10), (24.9, -20.4), (27.5, -30)],
}
# Typical mesiodistal crown widths in millimetres, central incisor first.
_HALF_WIDTHS: dict[Jaw, list[float]] = {
    "upper": [8.6, 7.0, 7.9, 7.3, 6.9, 10.4, 9.7, 8.8],
    "lower": [5.4, 6.0, 6.9, 7.2, 7.2, 11.2, 10.7, 10.3],
}
_UPRIGHT_WEIGHT = 15.0  # square millimetres: the say of each crown's facing, beside that of the centres
_PLACE_RADIUS = 3.5  # mm of the disc round a crown's place that must have been scanned
_PLACE_COVER = 0.7  # the share of that disc
_RIDGE_WITHIN = 14.0  # mm above or below a crown's centre; further surface is no ridge
_SCANT = 50.0  # square millimetres below which a cut or erupting crown's centre is not where the whole one's would be


def typical_centres(jaw: Jaw) -> np.ndarray:
    """(16, 3) crown centres of an average jaw by slot, in the jaw frame."""
    half = np.pad(np.array(_HALF_ARCH[jaw]), ((0, 0), (0, 1)))
    along_x = np.concatenate([half[::-1] * [-1, 1, 1], half])
    return along_x if jaw == "upper" else along_x[::-1]


def typical_widths(jaw: Jaw) -> np.ndarray:
    """(16,) mesiodistal crown widths by slot, in millimetres."""
    return np.array(_HALF_WIDTHS[jaw][::-1] + _HALF_WIDTHS[jaw])


def teeth_in(labels: np.ndarray) -> list[int]:
    """The tooth numbers among (F,) labels, in rising order."""
    return [number for number in np.flatnonzero(np.bincount(labels)).tolist() if number != GINGIVA]


def is_inside_out(mesh: Mesh, labels: np.ndarray) -> bool:
    """Whether the normals of the numbered crowns point inwards."""
    return sum(mesh.bulge(labels == number) for number in teeth_in(labels)) < 0


def crown_centres(mesh: Mesh, labels: np.ndarray) -> dict[int, np.ndarray]:
    """The centre of area of each numbered tooth."""
    weights = mesh.areas + 1e-12
    area = np.bincount(labels, weights)
    moment = sum_by(labels, mesh.centroids * weights[:, None], len(area))
    return {int(number): moment[number] / area[number] for number in np.flatnonzero(area) if number != GINGIVA}


def pose_from_labels(mesh: Mesh, labels: np.ndarray, jaw: Jaw) -> np.ndarray:
    """The rigid 4 x 4 matrix that lays the numbered crowns, upright, on the average arch. Winding is outward."""
    known = crown_centres(mesh, labels)
    centres = np.array(list(known.values()))
    typical = typical_centres(jaw)[[slot_of(number) for number in known]]
    weights = np.minimum(np.bincount(labels, mesh.areas + 1e-12)[list(known)] / _SCANT, 1)
    upwards = weights @ unit(sum_by(labels, mesh.area_vectors, labels.max() + 1)[list(known)])
    middle, typical_middle = (np.average(points, axis=0, weights=weights) for points in (centres, typical))
    # A few teeth in a row leave the roll about that row open; the way that the crowns face settles it.
    agreement = (typical - typical_middle).T * weights @ (centres - middle) + np.outer([0, 0, _UPRIGHT_WEIGHT], upwards)
    pose = np.eye(4)
    pose[:3, :3] = nearest_rotation(agreement)
    pose[:3, 3] = typical_middle - pose[:3, :3] @ middle
    return pose


def pose_of_any_winding(mesh: Mesh, labels: np.ndarray, jaw: Jaw) -> np.ndarray:
    """`pose_from_labels` for a mesh that may be inside out."""
    return pose_from_labels(mesh.inside_out() if is_inside_out(mesh, labels) else mesh, labels, jaw)


@dataclass(frozen=True, eq=False)
class Arch:
    """(16, 3) crown `centres` by slot in the jaw frame, estimated where there is no tooth, and the missing numbers."""

    jaw: Jaw
    centres: np.ndarray
    missing: tuple[int, ...]

    def centre(self, number: int) -> np.ndarray:
        """Where the tooth's crown is or would be."""
        return self.centres[slot_of(number)]

    def axes(self, number: int) -> np.ndarray:
        """Rows of unit vectors at a tooth: mesial, buccal and occlusal. Left-handed on one side of the mouth."""
        slot = slot_of(number)
        towards_left = unit((self.centres[min(slot + 1, SLOTS - 1)] - self.centres[max(slot - 1, 0)]) * [1, 1, 0])
        buccal = np.cross([0, 0, 1], towards_left) * (1 if self.jaw == "upper" else -1)
        return np.stack([towards_left * (1 if slot < SLOTS // 2 else -1), buccal, [0, 0, 1]])


def complete_centres(known: dict[int, np.ndarray], jaw: Jaw) -> np.ndarray:
    """(16, 3) centres by slot: the known teeth's own, and the average arch bent to meet them elsewhere."""
    typical = typical_centres(jaw)
    if not known:
        return typical
    numbers = sorted(known, key=slot_of)
    slots = [slot_of(number) for number in numbers]
    shifts = np.array([known[number] for number in numbers]) - typical[slots]
    along = np.cumsum(typical_widths(jaw)) - typical_widths(jaw) / 2
    return typical + np.stack([np.interp(along, along[slots], shift) for shift in shifts.T], axis=1)


def fit_arch(mesh: Mesh, labels: np.ndarray, jaw: Jaw, pose: np.ndarray) -> Arch:
    """Place all sixteen teeth, and find those that are absent where the scan shows their place."""
    known = {number: transform_points(pose, centre) for number, centre in crown_centres(mesh, labels).items()}
    centres = complete_centres(known, jaw)
    points = transform_points(pose, mesh.centroids)
    seen_from_above = np.abs(mesh.area_vectors @ pose[2, :3])
    filled = [slot_of(number) for number in known]
    empty = [
        slot
        for slot, centre in enumerate(centres)
        if slot not in filled and _is_scanned(centre, points, seen_from_above)
    ]
    # Behind the last tooth the ridge ends at the first place that was not scanned. Surface beyond that is a base.
    first, last = min(filled, default=0), max(filled, default=SLOTS - 1)
    while first - 1 in empty:
        first -= 1
    while last + 1 in empty:
        last += 1
    return Arch(jaw, centres, tuple(ARCH[jaw][slot] for slot in empty if first <= slot <= last))


def _is_scanned(centre: np.ndarray, points: np.ndarray, seen_from_above: np.ndarray) -> bool:
    """Whether surface covers most of a disc around a crown's place, at a height where a ridge can be."""
    near = np.flatnonzero(np.abs(points[:, 0] - centre[0]) < _PLACE_RADIUS)
    offsets = points[near] - centre
    under = (np.hypot(offsets[:, 0], offsets[:, 1]) < _PLACE_RADIUS) & (np.abs(offsets[:, 2]) < _RIDGE_WITHIN)
    return bool(seen_from_above[near[under]].sum() > _PLACE_COVER * np.pi * _PLACE_RADIUS**2)
