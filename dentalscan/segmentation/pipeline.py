"""From a scan to numbered teeth. Torch is imported only when the networks have to run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.io.reading import as_mesh
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.units import MILLIMETRES
from dentalscan.progress import Progress, no_progress
from dentalscan.segmentation.labelled import check_agrees, read_scan_or_labelled
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import JAWS, Jaw, jaw_of


def segment(
    scan: PathLike | Mesh | Segmentation,
    *,
    jaw: str | None = None,
    weights: PathLike | None = None,
    device: str = "auto",
    units: str | None = None,
    pin: tuple[int, Sequence[float] | np.ndarray] | None = None,
    ignore_labels: bool = False,
    progress: Progress | None = None,
) -> Segmentation:
    """Number the teeth of one jaw, or a part of one, in any pose. The scan itself is never changed.

    Args:
        scan: A file or a mesh. A file that carries labels, or a segmentation, keeps them, and is refused if `jaw` or
            `pin` contradicts them.
        jaw: "upper" or "lower". It is recognised from the shape if left out.
        units: The unit of the scan's coordinates, if that is not millimetres.
        pin: An FDI number and a point on that tooth, in those coordinates. The other numbers follow it.
        ignore_labels: Predict new labels even for a scan that has some.
        progress: Told each stage's name and the share done, as the stage starts.

    Raises DentalScanError on bad input.

    Example::

        result = segment("lower.ply")
        print(result.jaw, [tooth.number for tooth in result.teeth], result.missing)
    """
    report = progress or no_progress
    known_jaw = _known_jaw(jaw, pin)
    report("Reading", 0.0)
    given = _read(scan, units, ignore_labels)
    pinned = None if pin is None else (int(pin[0]), np.asarray(pin[1], float) * MILLIMETRES[units or "mm"])
    name = "" if isinstance(scan, Mesh | Segmentation) else f"{scan}: "
    if isinstance(given, Segmentation):
        try:
            check_agrees(given, known_jaw, pinned)
        except DentalScanError as error:
            raise DentalScanError(f"{name}{error}") from None
        return given

    report("Loading weights", 0.05)
    from dentalscan.devices import run_on
    from dentalscan.segmentation.crosstooth.model import load_model
    from dentalscan.segmentation.inference import segment_mesh
    from dentalscan.segmentation.stages.labelling import NoTeeth

    def predict(device: str) -> Segmentation:
        model = load_model(weights, device)
        try:
            return segment_mesh(model, given, known_jaw, pinned, report)
        except DentalScanError as error:
            doubt = f", or {weights} has had too little training" if weights and isinstance(error, NoTeeth) else ""
            raise DentalScanError(f"{name}{error}{doubt}") from error

    segmentation, warnings = run_on(device, predict)
    return replace(segmentation, warnings=(*segmentation.warnings, *warnings))


def _read(scan: PathLike | Mesh | Segmentation, units: str | None, ignore_labels: bool) -> Mesh | Segmentation:
    if isinstance(scan, Segmentation):
        return scan.mesh if ignore_labels else scan
    if isinstance(scan, Mesh) or ignore_labels:
        return as_mesh(scan, units)
    return read_scan_or_labelled(scan, units)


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
