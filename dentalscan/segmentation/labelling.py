"""Numbered teeth on a downsampled mesh: CrossTooth's evidence, clustered into crowns and numbered along the arch."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.process.threads import side_by_side
from dentalscan.segmentation.arch import pose_from_labels
from dentalscan.segmentation.borders import without_islands
from dentalscan.segmentation.frames import class_numbers, classes_of, rotated
from dentalscan.segmentation.instances import Crowns, Evidence, find_crowns, share_faces
from dentalscan.segmentation.networks.model import Model, to_device
from dentalscan.segmentation.numbering import LEFT_OUT, Numbering, number_crowns
from dentalscan.segmentation.remnants import find_remnants
from dentalscan.segmentation.teeth import GINGIVA, Jaw
from dentalscan.segmentation.views import cameras

Pin = tuple[int, np.ndarray]
_MIRROR = np.diag([-1.0, 1, 1, 1])
_PIN_REACH = 8.0  # mm
_WELL_POSED = 15.0  # degrees
_LEAST_TOOTH_AREA = 40.0  # square millimetres


class NoTeeth(DentalScanError):
    """The network sees no tooth."""

    def __init__(self) -> None:
        super().__init__("no teeth found: this does not look like a scan of a jaw with teeth")


@dataclass(frozen=True)
class Labelling:
    """(F, L) chances of the (L,) FDI `numbers`, gingiva first; their confidence; the area of the largest tooth left
    unnumbered; the numbering's score; the jaw numbered; the log-odds that the shape is an upper's; and the median tooth
    face's chance of being one."""

    chances: np.ndarray
    numbers: np.ndarray
    confidence: np.ndarray
    unnumbered_area: float
    score: float
    jaw: Jaw
    upper: float
    sureness: float

    @property
    def labels(self) -> np.ndarray:
        """(F,) the likeliest numbers."""
        return self.numbers[self.chances.argmax(axis=1)]


@dataclass(frozen=True)
class _Look:
    """The teeth found on a mesh under one rotation."""

    rotation: np.ndarray
    labelling: Labelling


def label_teeth(model: Model, mesh: Mesh, rotation: np.ndarray, jaw: Jaw | None, pin: Pin | None = None) -> Labelling:
    """Label a mesh that `rotation` takes roughly into the jaw frame, and again while its teeth show a better pose."""

    def look_from(rotation: np.ndarray) -> _Look:
        evidence = gather_evidence(model, rotated(mesh, rotation))
        return _Look(rotation, _labelled(mesh, evidence, jaw, pin))

    look = look_from(rotation)
    if pin is not None and len(look.labelling.numbers) < 10:
        # A short row of teeth can be taken the wrong way round, which the pin may reveal.
        turned = look_from(np.diag([-1.0, -1, 1]) @ rotation)
        look = turned if turned.labelling.score > look.labelling.score + 3 else look
    for _ in range(2):
        fitted = pose_from_labels(mesh, look.labelling.labels, look.labelling.jaw)[:3, :3]
        error = np.degrees(Rotation.from_matrix(fitted @ look.rotation.T).magnitude())
        if len(look.labelling.numbers) < 4 or error < _WELL_POSED:
            break
        look = look_from(fitted)
    labelling = look.labelling
    if labelling.sureness < model.config.least_sureness:
        raise NoTeeth
    return labelling


def gather_evidence(model: Model, mesh: Mesh) -> Evidence:
    """CrossTooth's mean answer for a mesh in the centred jaw frame and for its mirror image.

    More passes in slightly other poses number no more teeth right, even on validation jaws whose numbers are uncertain.
    """
    answers = side_by_side(lambda mirrored: _answer(model, mesh, mirrored), [False, True])
    chances, offsets, upper = ((one + other) / 2 for one, other in zip(*answers, strict=True))
    upper = np.average(upper, weights=1.001 - chances[:, 0])
    return Evidence(chances, mesh.centroids + offsets, float(upper), mesh.areas)


@torch.inference_mode()
def _answer(model: Model, mesh: Mesh, mirrored: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One pass: each face's class probabilities, its step to the crown's centre, and its log-odds of an upper jaw."""
    inputs, _ = model.crosstooth.inputs(mesh.transformed(_MIRROR) if mirrored else mesh, cameras(model.config.views))
    outputs = model.crosstooth(to_device(inputs, model.device))
    chances, offsets = outputs.classes.softmax(dim=1).cpu().numpy(), outputs.offsets.cpu().numpy()
    if mirrored:
        chances, offsets = np.roll(chances[:, ::-1], 1, axis=1), offsets * [-1, 1, 1]
    return chances, offsets, outputs.upper.cpu().numpy()


def _labelled(mesh: Mesh, evidence: Evidence, jaw: Jaw | None, pin: Pin | None) -> Labelling:
    jaw = jaw or ("upper" if evidence.upper > 0 else "lower")
    crowns, numbering = _numbered(mesh, evidence, jaw, pin)
    sureness = float(np.median(1 - evidence.chances[evidence.chances[:, 0] < 0.5, 0]))
    kept = np.flatnonzero(numbering.places != LEFT_OUT)
    chances = share_faces(evidence, crowns, kept)
    places, confidence = numbering.places[kept], numbering.confidence[kept]
    for place, faces in find_remnants(mesh, evidence.chances, places).items():
        chances = np.pad(chances, ((0, 0), (0, 1)))
        chances[faces] *= 0.1
        chances[faces, -1] = 0.9
        # Its number is right only if its neighbour's is.
        chance = confidence[np.abs(places - place).argmin()] * evidence.chances[faces, place + 1].mean()
        places, confidence = np.append(places, place), np.append(confidence, chance)
    return Labelling(
        without_islands(mesh, chances),
        np.array([GINGIVA, *class_numbers(jaw)[places + 1]]),
        np.array([1, *confidence]),
        float(np.delete(crowns.areas, kept).max(initial=0)),
        numbering.score,
        jaw,
        evidence.upper,
        sureness,
    )


def _numbered(mesh: Mesh, evidence: Evidence, jaw: Jaw, pin: Pin | None) -> tuple[Crowns, Numbering]:
    crowns = find_crowns(evidence)
    if (crowns.areas * crowns.solidity).max(initial=0) < _LEAST_TOOTH_AREA:
        raise NoTeeth
    if pin is None:
        return crowns, number_crowns(crowns, jaw)
    place = int(classes_of(np.array(pin[0]), jaw)) - 1
    return crowns, number_crowns(crowns, jaw, (_pinned_crown(mesh, evidence, crowns, pin), place))


def _pinned_crown(mesh: Mesh, evidence: Evidence, crowns: Crowns, pin: Pin) -> int:
    distance = np.where(evidence.chances[:, 0] < 0.5, np.linalg.norm(mesh.centroids - pin[1], axis=1), np.inf)
    if not distance.min() < _PIN_REACH:
        raise DentalScanError(
            f"the point pinned as {pin[0]} is {distance.min():.0f} mm from the nearest tooth; put it on the crown"
        )
    vote = np.median(evidence.votes[np.argsort(distance)[:5]], axis=0)
    return int(np.linalg.norm(crowns.centres - vote, axis=1).argmin())
