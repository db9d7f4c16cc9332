"""Tooth numbering and implant abutment selection on intraoral scans.

Importing this package loads nothing heavy: Slicer imports it before torch is installed.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_EXPORTS = {
    "DentalScanError": "dentalscan.errors",
    "Mesh": "dentalscan.mesh.mesh",
    "read_mesh": "dentalscan.mesh.io.reading",
    "segment": "dentalscan.segmentation.pipeline",
    "design_abutment": "dentalscan.abutment.pipeline",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'dentalscan' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
