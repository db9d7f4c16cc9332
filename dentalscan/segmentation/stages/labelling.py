"""Numbered teeth on a downsampled mesh: CrossTooth's evidence, clustered into crowns and numbered along the arch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.crosstooth.frames import rotated, snapped_rotation
from dentalscan.segmentation.crosstooth.model import SegmentationModel
from dentalscan.segmentation.stages.borders import without_islands
from dentalscan.segmentation.stages.confidence import slot_features
from dentalscan.segmentation.stages.evidence import gather_evidence
from dentalscan.segmentation.stages.instances import Crowns, Evidence, find_crowns, share_faces
from dentalscan.segmentation.stages.numbering import (
    LEFT_OUT,
    WHOLE_ARCH,
    Numbering,
    beside_closed_gap,
    next_best,
    number_crowns,
)
from dentalscan.segmentation.stages.remnants import find_remnants
from dentalscan.teeth.arch import pose_from_labels, teeth_in
from dentalscan.teeth.numbers import ARCH, GINGIVA, SLOTS, Jaw, slot_of

Pin = tuple[int, np.ndarray]
_HALF_TURN = np.diag([-1.0, -1, 1])
_PIN_REACH = 8.0  # mm from a pin to the nearest tooth
_CLEARLY_BETTER = 3.0  # log-odds by which the turned numbering must win
_WELL_POSED = 15.0  # degrees between the pose in which the network looked and the one that its teeth show
_MOST_REPOSES = 2
_FEWEST_TO_POSE = 3  # teeth
_LEAST_TOOTH_AREA = 40.0  # square millimetres of the largest crown; less is no jaw with teeth
_REMNANT_SHARE = 0.9  # the probability that a remnant's faces are given


class NoTeeth(DentalScanError):
    """The network sees no tooth."""

    def __init__(self) -> None:
        super().__init__("no teeth found: this does not look like a scan of a jaw with teeth")


@dataclass(frozen=True)
class Labelling:
    """(F, L) probabilities of the (L,) FDI `numbers`, gingiva first, and what they rest on.

    `features` has a row of `slot_features` for each tooth, and `crown_of` the index of its crown, or for a remnant
    that of the crown beside it. `rotation` is the pose in which the network looked.
    """

    probabilities: np.ndarray
    numbers: np.ndarray
    features: np.ndarray
    crown_of: np.ndarray
    jaw: Jaw
    rotation: np.ndarray
    evidence: Evidence
    crowns: Crowns
    numbering: Numbering

    @cached_property
    def labels(self) -> np.ndarray:
        """(F,) the likeliest numbers."""
        return self.numbers[self.probabilities.argmax(axis=1)]

    @property
    def unnumbered_area(self) -> float:
        """The area of the largest crown that was left without a number."""
        return float(self.crowns.areas[self.numbering.slots == LEFT_OUT].max(initial=0))

    @property
    def sureness(self) -> float:
        """The median tooth face's probability of being one."""
        gum = self.evidence.probabilities[:, 0]
        return float(np.median(1 - gum[gum < 0.5]))

    def next_best(self, number: int) -> dict[int, int]:
        """Each tooth's number if this one takes its second likeliest slot."""
        teeth = self.numbers[1:]
        crown = int(self.crown_of[teeth == number][0])
        shifts = (next_best(self.crowns, self.jaw, self.numbering, crown) - self.numbering.slots)[self.crown_of]
        slots = [slot_of(tooth) for tooth in teeth.tolist()] + shifts
        if slots.min() < 0 or slots.max() >= SLOTS:  # A remnant would be pushed off the arch.
            return {}
        return dict(zip(teeth.tolist(), np.take(ARCH[self.jaw], slots).tolist(), strict=True))


def label_teeth(
    model: SegmentationModel, mesh: Mesh, rotation: np.ndarray, jaw: Jaw | None, pin: Pin | None = None
) -> Labelling:
    """Label a mesh that `rotation` takes roughly into the jaw frame, and again while its teeth show a better pose."""
    look = look_from(model, mesh, rotation, jaw, pin)
    if pin is not None and len(look.numbers) < WHOLE_ARCH:
        # A short row of teeth can be taken the wrong way round, which the pin may reveal.
        turned = look_from(model, mesh, _HALF_TURN @ rotation, jaw, pin)
        look = turned if turned.numbering.score > look.numbering.score + _CLEARLY_BETTER else look
    for _ in range(_MOST_REPOSES):
        fitted = pose_from_labels(mesh, look.labels, look.jaw)[:3, :3]
        error = np.degrees(Rotation.from_matrix(fitted @ look.rotation.T).magnitude())
        if len(look.numbers[1:]) < _FEWEST_TO_POSE or error < _WELL_POSED:
            break
        look = look_from(model, mesh, snapped_rotation(fitted), jaw, pin)
    if look.sureness < model.config.least_sureness:
        raise NoTeeth
    return look


def look_from(
    model: SegmentationModel, mesh: Mesh, rotation: np.ndarray, jaw: Jaw | None, pin: Pin | None = None
) -> Labelling:
    """The teeth found on a mesh under one rotation."""
    evidence = gather_evidence(model, rotated(mesh, rotation), jaw)
    jaw = evidence.jaw
    crowns, numbering = _numbered(mesh, evidence, jaw, pin)
    kept = np.flatnonzero(numbering.slots != LEFT_OUT)
    probabilities, slots = share_faces(evidence, crowns, kept), numbering.slots[kept]
    crown_of, certainty = kept.tolist(), [1.0] * len(kept)
    beside_gap = beside_closed_gap(crowns.centres[kept], slots, jaw)
    for slot, faces in find_remnants(mesh, evidence.probabilities, slots).items():
        probabilities = np.pad(probabilities, ((0, 0), (0, 1)))
        probabilities[faces] *= 1 - _REMNANT_SHARE
        probabilities[faces, -1] = _REMNANT_SHARE
        # Its number is right only if its neighbour's is.
        crown_of.append(crown_of[np.abs(slots - slot).argmin()])
        certainty.append(float(evidence.probabilities[faces, slot + 1].mean()))
        slots, beside_gap = np.append(slots, slot), np.append(beside_gap, False)
    probabilities = without_islands(mesh, probabilities)
    network = crowns.probabilities[np.arange(len(numbering.slots)), numbering.slots]
    if pin is not None:  # The network knows nothing of the pin, so its dissent is no cause for doubt.
        network = np.maximum(network, numbering.confidence)
    features = slot_features(
        slots,
        numbering.confidence[crown_of] * certainty,
        network[crown_of] * certainty,
        np.bincount(probabilities.argmax(axis=1), mesh.areas, probabilities.shape[1])[1:],
        beside_gap,
        None if pin is None else slot_of(pin[0]),
    )
    numbers = np.array([GINGIVA, *np.take(ARCH[jaw], slots)])
    return Labelling(probabilities, numbers, features, np.array(crown_of), jaw, rotation, evidence, crowns, numbering)


def turned_round(model: SegmentationModel, mesh: Mesh, labelling: Labelling, jaw: Jaw | None) -> dict[int, int]:
    """Each tooth's number if front and back are the other way round, which puts a short row on the other side.

    It is empty unless each tooth is then one tooth again.
    """
    try:
        turned = look_from(model, mesh, _HALF_TURN @ labelling.rotation, jaw).labels
    except NoTeeth:
        return {}
    teeth = teeth_in(labelling.labels)
    moves = {number: int(np.bincount(turned[labelling.labels == number]).argmax()) for number in teeth}
    return moves if len({GINGIVA, *moves.values()}) == len(moves) + 1 else {}


def _numbered(mesh: Mesh, evidence: Evidence, jaw: Jaw, pin: Pin | None) -> tuple[Crowns, Numbering]:
    crowns = find_crowns(evidence)
    if (crowns.areas * crowns.solidity).max(initial=0) < _LEAST_TOOTH_AREA:
        raise NoTeeth
    if pin is None:
        return crowns, number_crowns(crowns, jaw)
    return crowns, number_crowns(crowns, jaw, (_pinned_crown(mesh, evidence, crowns, pin), slot_of(pin[0])))


def _pinned_crown(mesh: Mesh, evidence: Evidence, crowns: Crowns, pin: Pin) -> int:
    distance = np.where(evidence.probabilities[:, 0] < 0.5, np.linalg.norm(mesh.centroids - pin[1], axis=1), np.inf)
    if not distance.min() < _PIN_REACH:
        raise DentalScanError(
            f"the point pinned as {pin[0]} is {distance.min():.0f} mm from the nearest tooth; put it on the crown"
        )
    vote = np.median(evidence.votes[np.argsort(distance)[:5]], axis=0)
    return int(np.linalg.norm(crowns.centres - vote, axis=1).argmin())
