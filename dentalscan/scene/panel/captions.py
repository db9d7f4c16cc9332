"""Labels in a view that never overlap. Slicer draws each of a markup's labels on its point, whatever else is there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from vtkmodules.vtkRenderingAnnotation import vtkLeaderActor2D
from vtkmodules.vtkRenderingCore import vtkTextActor

from dentalscan.mesh.arrays import unit

if TYPE_CHECKING:
    from vtkmodules.vtkRenderingCore import vtkRenderer


_FONT_POINTS = 14
_GAP_PIXELS = 3
_ARROW_PIXELS = 7
_DISTANCES_PIXELS = np.r_[0:60:5, 60:240:15]
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_OFFSETS = (_DISTANCES_PIXELS[:, None, None] * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]).reshape(-1, 2)
_CLEARANCE_PIXELS = 16
_OUTWARD_PREFERENCE = 0.5
_SIDEWAYS = np.array([1.0, 2.5])  # An implant stands upright in its sections, so there is more room at its sides.
_DARK, _GREY, _HIGHLIGHT = (0.1, 0.1, 0.15), (0.7, 0.7, 0.7), (1.0, 0.85, 0.1)


@dataclass(frozen=True, eq=False)
class Caption:
    """A text for a world point. It stands on the point if it can, unless it is to stay `beside` it.

    With a `start`, it is a length's, and a line is drawn from there to the point. A `fixed` one's point is no
    world point, but fractions of the view's width and height, and 0.
    """

    text: str
    point: np.ndarray
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    chosen: bool = False
    beside: bool = False
    start: np.ndarray | None = None
    fixed: bool = False


def spread(anchors: np.ndarray, sizes: np.ndarray, beside: np.ndarray, view: np.ndarray) -> np.ndarray:
    """(N, 2) centres for boxes of (N, 2) `sizes`, in pixels: each as near its anchor as the boxes before it allow.

    They stay inside a `view` of (width, height), move outwards by preference, and leave the `beside` anchors clear.
    """
    centres, extents = anchors[beside], np.full((beside.sum(), 2), 2.0 * _CLEARANCE_PIXELS)
    for anchor, size, aside in zip(anchors, sizes, beside, strict=True):
        places = np.clip(anchor + _OFFSETS, size / 2, view - size / 2)
        overlaps = (np.abs(places[:, None] - centres) < (size + extents) / 2 + _GAP_PIXELS).all(axis=2).sum(axis=1)
        moves = places - anchor
        cost = np.linalg.norm(moves * (_SIDEWAYS if aside else 1), axis=1) - _OUTWARD_PREFERENCE * moves @ unit(
            anchor - anchors.mean(axis=0)
        )
        centres = np.vstack([centres, places[np.lexsort((cost, overlaps))[0]]])
        extents = np.vstack([extents, size])
    return centres[beside.sum() :]


class CaptionLayer:
    """Draws captions over one view, and lays them out again for each frame.

    `project` gives the (N, 2) pixels of (N, 3) world points, and NaN for those that the view cannot show.
    """

    def __init__(self, renderer: vtkRenderer, project: Callable[[np.ndarray], np.ndarray]) -> None:
        self._renderer, self._project = renderer, project
        self._captions: Sequence[Caption] = ()
        self._actors: list[tuple[vtkTextActor, vtkLeaderActor2D, vtkLeaderActor2D]] = []
        self._observer = renderer.AddObserver("StartEvent", self._lay_out)
        # The corners of each text as last drawn, in pixels.
        self.boxes: dict[str, np.ndarray] = {}

    def show(self, captions: Sequence[Caption]) -> None:
        """Replace the captions, from the next frame on."""
        self._captions = captions
        while len(self._actors) < len(captions):
            self._actors.append(_new_actors())
            for actor in self._actors[-1][::-1]:
                self._renderer.AddViewProp(actor)
        for caption, (text, leader, length) in zip(captions, self._actors, strict=False):
            text.SetInput(f" {caption.text} ")
            text.GetTextProperty().SetColor(_DARK if caption.chosen else caption.colour)
            text.GetTextProperty().SetBackgroundColor(_HIGHLIGHT if caption.chosen else _DARK)
            leader.GetProperty().SetColor(_GREY if caption.beside else _DARK)
            length.GetProperty().SetColor(caption.colour)

    def remove(self) -> None:
        """Take the layer out of its view."""
        self._renderer.RemoveObserver(self._observer)
        for actors in self._actors:
            for actor in actors:
                self._renderer.RemoveViewProp(actor)

    def _lay_out(self, *_event: object) -> None:
        view = np.array(self._renderer.GetSize(), float)
        points = np.array([caption.point for caption in self._captions]).reshape(-1, 3)
        fixed = np.array([caption.fixed for caption in self._captions], bool)
        anchors = np.where(fixed[:, None], points[:, :2] * view, self._project(points))
        shown = np.flatnonzero(((anchors >= 0) & (anchors <= view)).all(axis=1)).tolist()
        for index, actors in enumerate(self._actors):
            for actor in actors:
                actor.SetVisibility(index in shown)
        sizes = np.zeros((len(shown), 2))
        for index, size in zip(shown, sizes, strict=True):
            self._actors[index][0].GetSize(self._renderer, size)  # type: ignore[arg-type]
        beside = np.array([self._captions[index].beside for index in shown], bool)
        self.boxes = {}
        for index, size, centre in zip(shown, sizes, spread(anchors[shown], sizes, beside, view), strict=True):
            caption, (text, leader, length) = self._captions[index], self._actors[index]
            low, high = centre - size / 2, centre + size / 2
            text.SetPosition(*low.round())
            _draw(leader, anchors[index] if caption.fixed else np.clip(anchors[index], low, high), anchors[index])
            _draw(
                length,
                anchors[index] if caption.start is None else self._project(caption.start[None])[0],
                anchors[index],
            )
            self.boxes[caption.text] = np.array([low, high])


def _draw(line: vtkLeaderActor2D, start: np.ndarray, end: np.ndarray) -> None:
    line.SetVisibility(bool(np.linalg.norm(end - start) >= 1))
    line.GetPositionCoordinate().SetValue(*start)
    line.GetPosition2Coordinate().SetValue(*end)


def _new_actors() -> tuple[vtkTextActor, vtkLeaderActor2D, vtkLeaderActor2D]:
    text, leader, length = vtkTextActor(), vtkLeaderActor2D(), vtkLeaderActor2D()
    text.GetTextProperty().SetFontSize(_FONT_POINTS)
    text.GetTextProperty().SetBold(True)
    text.GetTextProperty().SetBackgroundOpacity(0.85)
    leader.SetArrowPlacementToNone()
    length.SetMaximumArrowSize(_ARROW_PIXELS)
    length.SetMinimumArrowSize(_ARROW_PIXELS)
    length.GetProperty().SetLineWidth(2)
    for line in (leader, length):
        line.GetPositionCoordinate().SetCoordinateSystemToViewport()
        line.GetPosition2Coordinate().SetCoordinateSystemToViewport()
    for actor in (text, leader, length):
        actor.PickableOff()
    return text, leader, length
