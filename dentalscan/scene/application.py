"""The desktop application, where there is one. The `slicer-core` wheel has MRML but no application."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import slicer

try:
    from slicer.i18n import tr as _
except ImportError:

    def _(text: str) -> str:
        return text


if TYPE_CHECKING:
    from slicer import vtkMRMLScene


__all__ = ["_", "default_scene", "has_application", "hold_frame", "one_frame", "process_events", "soon"]


def has_application() -> bool:
    """Whether this is Slicer itself, with Qt's event loop."""
    return hasattr(slicer, "app")


def default_scene() -> vtkMRMLScene:
    """The application's scene, or a new one."""
    return slicer.mrmlScene if has_application() else slicer.vtkMRMLScene()


def process_events() -> None:
    """Let the application repaint and answer the user."""
    if has_application():
        slicer.app.processEvents()


@contextlib.contextmanager
def one_frame() -> Iterator[None]:
    """Draw the views once at the end. Slicer otherwise draws them in the middle of changes that take a while."""
    with slicer.util.RenderBlocker() if has_application() else contextlib.nullcontext():
        yield


def hold_frame() -> None:
    """Draw the views only once the present event, such as a move of the mouse, has been dealt with by all."""
    if has_application():
        slicer.app.pauseRender()
        soon(slicer.app.resumeRender)


def soon(action: Callable[[], None]) -> None:
    """Call `action` once the application is idle, or at once if there is none."""
    if has_application():
        import qt

        qt.QTimer.singleShot(0, action)
    else:
        action()
