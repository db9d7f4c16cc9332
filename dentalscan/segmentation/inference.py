"""The stages that take a mesh to numbered teeth."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from dentalscan.errors import DentalScanError
from dentalscan.mesh.downsampling import downsample_with_owners
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.mesh.repair import repair
from dentalscan.process.threads import one_thread_per_operation
from dentalscan.segmentation.arch import pose_from_labels
from dentalscan.segmentation.borders import refine
from dentalscan.segmentation.confidence import calibrated
from dentalscan.segmentation.frames import face_budget, standard_form
from dentalscan.segmentation.labelling import Labelling, Pin, label_teeth
from dentalscan.segmentation.networks.model import Model
from dentalscan.segmentation.pose import Bearing, find_bearing
from dentalscan.segmentation.result import DOUBTFUL_BELOW, Segmentation
from dentalscan.segmentation.teeth import GINGIVA, Jaw

Progress = Callable[[str, float], None]
# Mirroring turns a scan inside out, and so do some exporters. The shape cannot tell which happened.
_MOST_IF_INSIDE_OUT = 0.5
_FEW_PIXELS = 2**21  # With more, as in the paper's 96 views, single operations are long enough to share out.
_LARGEST_AREA = 60_000.0  # square millimetres; a cast on a tall base has a third of it


def _quiet(stage: str, done: float) -> None:
    pass


def segment_mesh(
    model: Model, mesh: Mesh, jaw: Jaw | None = None, pin: Pin | None = None, report: Progress = _quiet
) -> Segmentation:
    """`segment` for a model in hand and a checked mesh in millimetres."""
    is_large = model.config.views * model.config.image_size**2 > _FEW_PIXELS
    with nullcontext() if is_large else one_thread_per_operation():
        return _segment(model, mesh, jaw, pin, report)


def _segment(model: Model, mesh: Mesh, jaw: Jaw | None, pin: Pin | None, report: Progress) -> Segmentation:
    report("Repairing", 0.1)
    clean, index = repair(mesh)
    _check_surface(clean)
    clean, placement, reordered = standard_form(clean)
    pin = pin and (pin[0], transform_points(placement, pin[1]))
    copy = _working_copy(model, clean, report)
    is_inside_out = False
    if copy.bearing.inverted > 0:
        turned = _working_copy(model, clean.inside_out(), _quiet)
        if is_inside_out := turned.bearing.inverted < copy.bearing.inverted:
            copy = turned
    if copy.bearing.both_jaws > 0:
        raise DentalScanError("it seems to hold both jaws; export the upper and the lower as separate files")

    report("Finding teeth", 0.5)
    labelling = label_teeth(model, copy.coarse, copy.bearing.rotation, jaw, pin)
    jaw_chance, warnings = _judge_jaw(jaw is not None, labelling)
    report("Refining borders", 0.8)
    labels = labelling.numbers[refine(copy.fine, copy.coarse, copy.owners, labelling.chances)]
    labels = np.append(labels[reordered], GINGIVA)[index]

    present = np.bincount(labels, minlength=49) > 0
    posteriors = {
        int(number): float(chance * jaw_chance)
        for number, chance in zip(labelling.numbers[1:], labelling.confidence[1:], strict=True)
        if present[number] and (pin is None or number != pin[0])
    }
    confidence = calibrated(posteriors, copy.coarse, labelling.labels, model.config.calibration)
    if is_inside_out and pin is None:
        confidence = {number: min(chance, _MOST_IF_INSIDE_OUT) for number, chance in confidence.items()}
        warnings.append(
            "Its faces are inside out, as those of a mirrored scan are. If it was mirrored, left and right are "
            "swapped: check one tooth's side against the patient's record."
        )
    if labelling.unnumbered_area > 40:
        warnings.append("Something shaped like a tooth has no place in the numbering. Check for an extra tooth.")
    pose = pose_from_labels(copy.coarse, labelling.labels, labelling.jaw) @ placement
    report("Done", 1.0)
    return Segmentation(mesh, labels, labelling.jaw, pose, confidence, tuple(warnings))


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
    bearing: Bearing


def _working_copy(model: Model, fine: Mesh, report: Progress) -> _WorkingCopy:
    report("Downsampling", 0.15)
    coarse, owners = downsample_with_owners(fine, face_budget(fine, model.config), model.config.concave_weight)
    if len(coarse.faces) > 3 * model.config.faces:
        raise DentalScanError("its triangles are too tangled to simplify; repair the mesh, or export it again")
    report("Finding the pose", 0.4)
    return _WorkingCopy(fine, coarse, owners, find_bearing(model, coarse))


def _judge_jaw(given: bool, labelling: Labelling) -> tuple[float, list[str]]:
    """The chance that the jaw is right, and what the user should be told of it."""
    chance = float(expit(labelling.upper if labelling.jaw == "upper" else -labelling.upper))
    if given:
        return 1.0, [f"Numbered as the {labelling.jaw} jaw, as given, but it looks like the other."] * (chance < 0.02)
    unsure = f"Taken as the {labelling.jaw} jaw, but its shape leaves doubt. If that is wrong, give the jaw."
    return chance, [unsure] * (chance < DOUBTFUL_BELOW)
