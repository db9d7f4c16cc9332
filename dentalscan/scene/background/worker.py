"""The worker process, which keeps torch, its memory and its crashes out of the application."""

import functools
import shutil
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.process.child import Child, ChildError
from dentalscan.scene.application import _, has_application

# Packages that the worker needs in another version than Slicer's own. See `dependencies`.
PRIVATE_PACKAGES = Path(sysconfig.get_path("purelib")) / "dentalscan-worker"
# Slicer adds module folders to sys.path only, so the worker is told where the package is.
_PACKAGE_PARENT = next(folder.parent for folder in Path(__file__).resolve().parents if folder.name == "dentalscan")


class WorkerError(ChildError):
    """The worker failed for a reason other than bad input. `log` is the end of what it printed."""


class Worker(Child):
    """A child process under Slicer's own Python, whose failures come with advice for a user of Slicer."""

    def __init__(self) -> None:
        super().__init__([str(PRIVATE_PACKAGES), str(_PACKAGE_PARENT)], {"OPENBLAS_NUM_THREADS": "1"})

    def python(self) -> str:
        python = shutil.which("PythonSlicer") if has_application() else super().python()
        if not python:
            raise WorkerError(_("PythonSlicer was not found; reinstall 3D Slicer"), "")
        return python

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        if self.busy:
            raise DentalScanError(_("DentalScan is busy with another job; wait for it or cancel it"))
        super().submit(function, *arguments, **options)

    def result(self) -> Any:
        try:
            return super().result()
        except ChildError as error:
            raise WorkerError(_explain(str(error), error.code), error.log, error.code) from None


@functools.cache
def shared_worker() -> Worker:
    """The one worker that both modules and the console use, so that torch loads once."""
    return Worker()


def _explain(cause: str, code: int | None) -> str:
    if code is not None:
        return _("The worker process ended with code {code}: {cause}").format(code=code, cause=cause)
    if cause.startswith(("ImportError", "ModuleNotFoundError")) or "DLL" in cause:
        advice = _("Open the PyTorch Utils module, uninstall PyTorch, restart Slicer and try again.")
        return _("A Python package is damaged or missing ({cause}). {advice}").format(cause=cause, advice=advice)
    if "CUDA" in cause:
        return _("The graphics card failed ({cause}). Set Device to CPU and try again.").format(cause=cause)
    return _("The computation failed ({cause})").format(cause=cause)
