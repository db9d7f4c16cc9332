"""From a scan to numbered teeth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import torch
from scipy.special import expit

from dentalscan.errors import DentalScanError
from dentalscan.mesh.downsampling import downsample_with_owners
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.mesh.reading import as_mesh
from dentalscan.mesh.repair import repair
from dentalscan.mesh.units import MILLIMETRES
from dentalscan.segmentation.arch import pose_from_labels
from dentalscan.segmentation.borders import refine
from dentalscan.segmentation.confidence import calibrated
from dentalscan.segmentation.frames import face_budget, standard_form
from dentalscan.segmentation.labelling import Labelling, NoTeeth, Pin, label_teeth
from dentalscan.segmentation.networks.model import Model, load_model
from dentalscan.segmentation.pose import Bearing, find_bearing
from dentalscan.segmentation.result import DOUBTFUL_BELOW, Segmentation
from dentalscan.segmentation.teeth import GINGIVA, JAWS, Jaw, jaw_of

Progress = Callable[[str, float], None]
_LARGEST_AREA = 60_000.0  # square millimetres; a cast on a tall base has a third of it


def segment(
    scan: str | PathLike[str] | Mesh,
    *,
    jaw: str | None = None,
    weights: str | PathLike[str] | None = None,
    device: str = "auto",
    units: str | None = None,
    pin: tuple[int, Sequence[float] | np.ndarray] | None = None,
    progress: Progress | None = None,
) -> Segmentation:
    """Number the teeth of one jaw, or a part of one, in any pose. The scan itself is never changed.

    `jaw` is "upper" or "lower", and is recognised from shape if left out. `units` is that of the scan's coordinates
    if not millimetres. `pin` is an FDI number and a point on that tooth, in those coordinates; the others follow it.
    `progress` is told each stage's name and the share done as the stage starts. Raises DentalScanError on bad input.
    """
    report = progress or _quiet
    known_jaw = _known_jaw(jaw, pin)
    report("Reading", 0.0)
    mesh = as_mesh(scan, units)
    pinned = None if pin is None else (int(pin[0]), np.asarray(pin[1], float) * MILLIMETRES[units or "mm"])
    report("Loading weights", 0.05)
    model = load_model(weights, device)
    try:
        return segment_mesh(model, mesh, known_jaw, pinned, report)
    except DentalScanError as error:
        name = "" if isinstance(scan, Mesh) else f"{scan}: "
        doubt = f", or {weights} has had too little training" if weights and isinstance(error, NoTeeth) else ""
        raise DentalScanError(f"{name}{error}{doubt}") from error


def _quiet(stage: str, done: float) -> None:
    pass


@torch.inference_mode()
def segment_mesh(
    model: Model, mesh: Mesh, jaw: Jaw | None = None, pin: Pin | None = None, report: Progress = _quiet
) -> Segmentation:
    """`segment` for a model in hand and a checked mesh in millimetres."""
    report("Repairing", 0.1)
    clean, index = repair(mesh)
    _check_surface(clean)
    clean, placement, reordered = standard_form(clean)
    pin = pin and (pin[0], transform_points(placement, pin[1]))
    copy = _working_copy(model, clean, report)
    if copy.bearing.inverted > 0:
        copy = min(copy, _working_copy(model, clean.inside_out(), _quiet), key=lambda each: each.bearing.inverted)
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


def _known_jaw(jaw: str | None, pin: tuple[int, Sequence[float] | np.ndarray] | None) -> Jaw | None:
    named = next((known for known in JAWS if known == str(jaw).strip().lower()), None)
    if jaw is not None and named is None:
        raise DentalScanError(f"the jaw is upper or lower, not {jaw!r}")
    if pin is None:
        return named
    if np.shape(pin[1]) != (3,) or not np.isfinite(pin[1]).all():
        raise DentalScanError("a pin is a tooth number and a point of three coordinates")
    if named not in (None, jaw_of(pin[0])):
        raise DentalScanError(f"the pinned tooth {pin[0]} is not in the {named} jaw")
    return jaw_of(pin[0])


def _judge_jaw(given: bool, labelling: Labelling) -> tuple[float, list[str]]:
    """The chance that the jaw is right, and what the user should be told of it."""
    chance = float(expit(labelling.upper if labelling.jaw == "upper" else -labelling.upper))
    if given:
        return 1.0, [f"Numbered as the {labelling.jaw} jaw, as given, but it looks like the other."] * (chance < 0.02)
    unsure = f"Taken as the {labelling.jaw} jaw, but its shape leaves doubt. If that is wrong, give the jaw."
    return chance, [unsure] * (chance < DOUBTFUL_BELOW)
