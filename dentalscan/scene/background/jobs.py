"""What runs in the worker process. Importing this loads no torch, so Slicer can name these functions."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.mesh import Mesh
from dentalscan.progress import Progress
from dentalscan.segmentation.labelled import check_agrees, read_labelled
from dentalscan.segmentation.result import Segmentation

if TYPE_CHECKING:
    from dentalscan.abutment.design import Design
    from dentalscan.abutment.implant.position import PositionSources
    from dentalscan.abutment.prescription import Prescription
    from dentalscan.abutment.scans import Scans
    from dentalscan.study import Study
    from dentalscan.study.job import Job

_SCALE = "scale it to millimetres with a transform"


def segment(name: str, mesh: Mesh, progress: Progress, labelled: Path | None = None, **options: Any) -> Segmentation:
    """Segment the mesh of the model called `name`, unless the file `labelled` has labels for the same triangles."""
    progress("Loading the networks", 0.0)
    from dentalscan.segmentation import pipeline

    try:
        if labelled and (given := read_labelled(labelled)) and len(given.labels) == len(mesh.faces):
            check_agrees(given, options.get("jaw"), None)
            return given
        return pipeline.segment(mesh, progress=progress, **options)
    except DentalScanError as error:
        raise DentalScanError(f"{name}: {_advising(error, _SCALE)}") from None


def segment_if_possible(name: str, mesh: Mesh, progress: Progress, **options: Any) -> Segmentation | str:
    """Segment another scan of a case. A refusal is returned, so that it does not stop the rest."""
    try:
        return segment(name, mesh, lambda stage, fraction: progress(f"{name}: {stage}", fraction), **options)
    except DentalScanError as error:
        return str(error)


def read(paths: Sequence[Path], progress: Progress) -> list[Mesh]:
    """Read scan files."""
    meshes = []
    for index, path in enumerate(paths):
        progress(f"Reading {path.name}", index / len(paths))
        try:
            meshes.append(read_mesh(path))
        except DentalScanError as error:
            raise DentalScanError(_advising(error, f"drag it into Slicer and {_SCALE}")) from None
    return meshes


def design(
    scans: Scans,
    prescription: Prescription,
    sources: PositionSources,
    progress: Progress,
    weights: PathLike | None,
    device: str,
) -> tuple[Design, ...]:
    """Design the abutments of a segmented scan. The `weights` and the `device` are SSA3D's."""
    from dentalscan.abutment.pipeline import design_implants, ssa3d_predictor

    return design_implants(scans, prescription, sources, ssa3d_predictor(prescription, weights, device), progress)


def implant_jaw(jaws: Sequence[Segmentation], progress: Progress) -> int:
    """The index of the first jaw that shows an implant, or else of the first with a gap, or else 0."""
    from dentalscan.abutment.implant.locating import locate
    from dentalscan.abutment.site.gap import find_gaps

    progress("Looking for implants", 0.0)
    for index, jaw in enumerate(jaws):
        with contextlib.suppress(DentalScanError):  # It has no implant and not just one gap.
            if locate(jaw, (), None).sightings:
                return index
    return next((index for index, jaw in enumerate(jaws) if find_gaps(jaw)), 0)


def report(
    designs: Sequence[Design], folder: Path, stem: str, exports: Sequence[str], progress: Progress
) -> list[Path]:
    """Write designs' files."""
    from dentalscan.abutment.output import write_design

    progress("Writing the report", 0.0)
    return write_design(designs, folder, stem, exports)


def study(job: Job, inputs: Sequence[PathLike], out: PathLike, workers: int | None, progress: Progress) -> Study:
    """Run a batch."""
    from dentalscan.study import run_study

    def count(done: int, total: int, _outcome: object) -> None:
        progress(f"{done} of {total} scans", done / max(total, 1))

    return run_study(job, inputs, out, workers=workers, progress=count)


def _advising(error: DentalScanError, advice: str) -> str:
    """A message whose advice about units is Slicer's, not the command's."""
    return re.sub(r"give its unit.*", advice, str(error))
