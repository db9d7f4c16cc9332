"""The stages that take a mesh to numbered teeth."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.mesh.repair import repair
from dentalscan.mesh.topology import subdivide
from dentalscan.process.threads import one_thread_per_operation
from dentalscan.progress import Progress, no_progress
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.frames import downsample_for, face_budget, standard_form
from dentalscan.segmentation.crosstooth.model import SegmentationModel
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.stages.borders import refine
from dentalscan.segmentation.stages.confidence import Regressors, jaw_features, probability, side_features
from dentalscan.segmentation.stages.doubt import Beliefs, alternatives, doubt_warnings
from dentalscan.segmentation.stages.labelling import Labelling, Pin, label_teeth, turned_round
from dentalscan.segmentation.stages.orientation import Orientation, find_orientation
from dentalscan.segmentation.stages.primary import primary_by_size
from dentalscan.teeth.arch import pose_from_labels, teeth_in
from dentalscan.teeth.numbers import GINGIVA, Jaw, successor

# Mirroring turns a scan inside out, and so do some exporters. The shape cannot tell which happened.
_UNMIRRORED_IF_INSIDE_OUT = 0.5
_CONTRADICTED = -3.9  # log-odds for the jaw given: one in fifty
_EXTRA_TOOTH = 40.0  # square millimetres
_FEW_PIXELS = 2**21  # With more, as in the paper's 96 views, single operations are long enough to share out.
_SPARSE = 0.3  # of its budget of faces. On a sparser mesh the networks do better if it is subdivided.
_LARGEST_AREA = 60_000.0  # square millimetres; a cast on a tall base has a third of it


@dataclass(frozen=True)
class Inference:
    """A segmentation, the labelling of the downsampled mesh behind it, and what its confidences were computed from."""

    segmentation: Segmentation
    labelling: Labelling
    features: Regressors


def segment_mesh(
    model: SegmentationModel, mesh: Mesh, jaw: Jaw | None = None, pin: Pin | None = None, report: Progress = no_progress
) -> Segmentation:
    """`segment` for a model in hand and a checked mesh in millimetres."""
    return predict(model, mesh, jaw, pin, report).segmentation


def predict(
    model: SegmentationModel, mesh: Mesh, jaw: Jaw | None = None, pin: Pin | None = None, report: Progress = no_progress
) -> Inference:
    """`segment_mesh`, with what calibration needs."""
    is_large = model.config.views * model.config.image_size**2 > _FEW_PIXELS
    with nullcontext() if is_large else one_thread_per_operation():
        return _segment(model, mesh, jaw, pin, report)


def _segment(model: SegmentationModel, mesh: Mesh, jaw: Jaw | None, pin: Pin | None, report: Progress) -> Inference:
    report("Repairing", 0.1)
    clean, index = repair(mesh)
    _check_surface(clean)
    clean, placement, reordered = standard_form(clean)
    pin = pin and (pin[0], transform_points(placement, pin[1]))
    copy = _working_copy(model, clean, report)
    is_inside_out = False
    if copy.orientation.inverted > 0:
        turned = _working_copy(model, clean.inside_out(), no_progress)
        if is_inside_out := turned.orientation.inverted < copy.orientation.inverted:
            copy = turned
    if copy.orientation.both_jaws > 0:
        raise DentalScanError("it seems to hold both jaws; export the upper and the lower as separate files")

    report("Finding teeth", 0.5)
    labelling = label_teeth(model, copy.coarse, copy.orientation.rotation, jaw, pin)
    report("Refining borders", 0.8)
    numbers = labelling.numbers
    if pin is not None:  # It may be a primary tooth's.
        numbers = np.where(numbers == successor(pin[0]), pin[0], numbers)
    labels = numbers[refine(copy.fine, copy.coarse, copy.owners, labelling.probabilities)]
    labels = np.append(labels[reordered], GINGIVA)[index]

    present = teeth_in(labels)
    features = Regressors(
        labelling.features,
        jaw_features(abs(labelling.evidence.upper), len(present)),
        side_features(copy.orientation.agreement, len(present)),
    )
    beliefs = _beliefs(
        model.config, copy.coarse, labelling, features, [n for n in present if pin is None or n != pin[0]]
    )
    beliefs = replace(beliefs, jaw=1.0 if jaw else beliefs.jaw, side=1.0 if pin else beliefs.side)
    warnings = doubt_warnings(beliefs, labelling.jaw)
    other_side = cache(lambda: turned_round(model, copy.coarse, labelling, jaw))
    if is_inside_out and pin is None:
        beliefs = replace(beliefs, side=beliefs.side * _UNMIRRORED_IF_INSIDE_OUT)
        other_side = cache(dict)  # Other numbers would not mend a mirrored scan.
        warnings.append(
            "Its faces are inside out, as those of a mirrored scan are. If it was mirrored, left and right are "
            "swapped: check one tooth's side against the patient's record."
        )
    if jaw and labelling.evidence.upper * (1 if jaw == "upper" else -1) < _CONTRADICTED:
        warnings.insert(0, f"Numbered as the {jaw} jaw, as given, but it looks like the other.")
    if labelling.unnumbered_area > _EXTRA_TOOTH:
        warnings.append("Something shaped like a tooth has no place in the numbering. Check for an extra tooth.")
    others = alternatives(beliefs, present, labelling.next_best, other_side)
    pose = pose_from_labels(copy.coarse, labelling.labels, labelling.jaw) @ placement
    report("Done", 1.0)
    result = Segmentation(mesh, labels, labelling.jaw, pose, beliefs.confidence, tuple(warnings), alternatives=others)
    return Inference(result, labelling, features)


def _beliefs(
    config: ModelConfig, coarse: Mesh, labelling: Labelling, features: Regressors, teeth: list[int]
) -> Beliefs:
    slots = dict(zip(labelling.numbers[1:].tolist(), probability(features.slots, config.calibration), strict=True))
    primary = primary_by_size(coarse, labelling.labels, labelling.jaw)
    return Beliefs(
        float(probability(features.jaw, config.jaw_calibration)),
        float(probability(features.side, config.side_calibration)),
        {number: float(slots[number]) for number in teeth},
        {number: probability for number, probability in primary.items() if number in teeth},
    )


def _check_surface(mesh: Mesh) -> None:
    if len(mesh.vertices) > 1.5 * len(mesh.faces):
        raise DentalScanError("its triangles do not join up, so this does not look like a scan of a jaw")
    if (area := mesh.areas.sum()) > _LARGEST_AREA:
        raise DentalScanError(
            f"with {area / 100:.0f} square centimetres of surface, this does not look like a scan of a jaw"
        )


@dataclass(frozen=True)
class _WorkingCopy:
    fine: Mesh
    coarse: Mesh
    owners: np.ndarray
    orientation: Orientation


def _working_copy(model: SegmentationModel, fine: Mesh, report: Progress) -> _WorkingCopy:
    report("Downsampling", 0.15)
    coarse, owners = downsample_for(model.config, fine)
    if len(fine.faces) < _SPARSE * face_budget(fine, model.config):
        coarse = subdivide(fine)
    if len(coarse.faces) > 3 * model.config.faces:
        raise DentalScanError("its triangles are too tangled to simplify; repair the mesh, or export it again")
    report("Finding the pose", 0.4)
    return _WorkingCopy(fine, coarse, owners, find_orientation(model, coarse))
