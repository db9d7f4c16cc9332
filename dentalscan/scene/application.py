"""The desktop application, where there is one. The `slicer-core` wheel has MRML but no application."""

from typing import Any

import slicer

try:
    from slicer.i18n import tr as _
except ImportError:

    def _(text: str) -> str:
        return text


__all__ = ["_", "default_scene", "has_application", "process_events"]


def has_application() -> bool:
    """Whether this is Slicer itself, with Qt's event loop."""
    return hasattr(slicer, "app")


def default_scene() -> Any:
    """The application's scene, or a new one."""
    return slicer.mrmlScene if has_application() else slicer.vtkMRMLScene()


def process_events() -> None:
    """Let the application repaint and answer the user."""
    if has_application():
        slicer.app.processEvents()
