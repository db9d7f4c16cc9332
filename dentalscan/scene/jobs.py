"""What runs in the worker process. Importing this loads no torch, so Slicer can name these functions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation

if TYPE_CHECKING:
    from dentalscan.abutment.design import Design
    from dentalscan.study import Study

Progress = Callable[[str, float], None]


def segment(name: str, mesh: Mesh, progress: Progress, **options: Any) -> Segmentation:
    """Segment the mesh of the model called `name`."""
    progress("Loading the networks", 0.0)
    from dentalscan.segmentation import pipeline

    try:
        return pipeline.segment(mesh, progress=progress, **options)
    except DentalScanError as error:
        advice = " to the command. In Slicer, scale it to millimetres with a transform" * ("--units" in str(error))
        raise DentalScanError(f"{name}: {error}{advice}") from None


def design(*arguments: Any, progress: Progress, **options: Any) -> "Design":
    """Design an abutment on a segmented scan."""
    from dentalscan.abutment.pipeline import design_abutment

    return design_abutment(*arguments, progress=progress, **options)


def study(*arguments: Any, progress: Progress, **options: Any) -> "Study":
    """Run a batch."""
    from dentalscan.study import run_study

    def report(done: int, total: int, _outcome: object) -> None:
        progress(f"{done} of {total} scans", done / max(total, 1))

    return run_study(*arguments, progress=report, **options)
