"""Segmenting a model and changing the result, with undo. Both modules go through here."""

from __future__ import annotations

import contextlib
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _, one_frame
from dentalscan.scene.background import jobs
from dentalscan.scene.background.task import Steps
from dentalscan.scene.mrml.attachment import keep_attached
from dentalscan.scene.mrml.cases import case_key, other_jaw_scans
from dentalscan.scene.mrml.labels import (
    Packed,
    is_segmented,
    pack,
    packed_on,
    read_labels,
    record_of,
    unpack,
    write_labels,
)
from dentalscan.scene.mrml.models import landmarks, require_surface, source_of, world_mesh
from dentalscan.scene.mrml.nodes import memory
from dentalscan.scene.mrml.teeth import TeethNodes, show_teeth
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.notation import parse_notation

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode


# Invoked on a model when its labels and the nodes that show them have changed.
TEETH_CHANGED = 61_000
_UNDO_STEPS = 50


@dataclass
class History:
    """Earlier and later results for one model. They are not saved with the scene."""

    past: deque[Packed] = field(default_factory=lambda: deque(maxlen=_UNDO_STEPS))
    future: deque[Packed] = field(default_factory=deque)


def history(model: vtkMRMLModelNode) -> History:
    """The model's undo and redo lists, whichever panel or script made the changes."""
    return memory(model).setdefault("history", History())


def has_corrections(model: vtkMRMLModelNode) -> bool:
    """Whether the user has changed the model's result."""
    return record_of(model).get("corrected", False)


def notation_of(model: vtkMRMLModelNode) -> str:
    """The numbering in which the model's teeth are shown."""
    return record_of(model).get("notation", "FDI")


def segmentation_steps(
    model: vtkMRMLModelNode, numbering: str | None = None, discard_corrections: bool = False, **options: Any
) -> Steps[TeethNodes]:
    """Segment a model in the worker. `options` are those of `dentalscan.segment`."""
    mesh = world_mesh(model)
    numbering = parse_notation(numbering or notation_of(model))
    _protect_corrections(model, discard_corrections)
    labelled = _labelled_file(model) if options.get("pin") is None else None
    segmentation = yield partial(jobs.segment, model.GetName(), mesh, labelled=labelled, **options)
    segmentation = yield from _placed(segmentation, model)
    _protect_corrections(model, discard_corrections)
    return change(
        model, segmentation, corrected=segmentation.corrected or options.get("pin") is not None, notation=numbering
    )


def case_steps(model: vtkMRMLModelNode, **options: Any) -> Steps[list[str]]:
    """Segment those other jaw scans of the model's case that have no numbers yet. Returns why any was refused."""
    refusals = []
    for other in other_jaw_scans(model):
        try:
            if not is_segmented(other):
                yield None
                name, mesh, labelled = other.GetName(), world_mesh(other), _labelled_file(other)
                result = yield partial(jobs.segment_if_possible, name, mesh, labelled=labelled, **options)
                if isinstance(result, str):
                    raise DentalScanError(result)
                change(other, (yield from _placed(result, other)), result.corrected, notation_of(model))
                yield None
        except DentalScanError as error:
            refusals.append(str(error))
    return refusals


def change(
    model: vtkMRMLModelNode, segmentation: Segmentation, corrected: bool, notation: str | None = None
) -> TeethNodes:
    """Replace the model's result, so that `undo` brings back the one it had."""
    with contextlib.suppress(DentalScanError):  # There is nothing to go back to.
        history(model).past.append(packed_on(model))
    history(model).future.clear()
    return _store(model, segmentation, corrected, notation)


def undo(model: vtkMRMLModelNode) -> TeethNodes:
    """Go back by one correction or run."""
    return _travel(model, history(model).past, history(model).future, _("There is nothing to undo"))


def redo(model: vtkMRMLModelNode) -> TeethNodes:
    """Take back an `undo`."""
    return _travel(model, history(model).future, history(model).past, _("There is nothing to redo"))


def set_notation(model: vtkMRMLModelNode, notation: str) -> TeethNodes:
    """Show the same teeth in FDI, Universal or Palmer numbers."""
    return _store(model, read_labels(model), has_corrections(model), parse_notation(notation))


def _placed(result: Segmentation, model: vtkMRMLModelNode) -> Steps[Segmentation]:
    """A result on the model as it lies now, since the user may have moved it. Its teeth are measured a step ahead."""
    placed, place = unpack(pack(result), model), (landmarks(model).tolist(), model.GetPolyData().GetMTime())
    placed.teeth  # noqa: B018
    yield None
    require_surface(model)
    return (
        placed if place == (landmarks(model).tolist(), model.GetPolyData().GetMTime()) else unpack(pack(result), model)
    )


def _labelled_file(model: vtkMRMLModelNode) -> Path | None:
    """The file of a model that has no result yet, if its format can carry labels."""
    source = None if is_segmented(model) else source_of(model)
    return source if source and source.suffix.lower() in (".vtk", ".vtp") and source.is_file() else None


def _protect_corrections(model: vtkMRMLModelNode, discard: bool) -> None:
    if has_corrections(model) and not discard:
        message = _(
            "{name} has corrections that a new run would replace. To allow that, press Apply in Tooth Segmentation "
            "or call segment with discard_corrections=True"
        )
        raise DentalScanError(message.format(name=model.GetName()))


def _travel(model: vtkMRMLModelNode, source: deque[Packed], destination: deque[Packed], nothing: str) -> TeethNodes:
    if not source:
        raise DentalScanError(nothing)
    segmentation = unpack(source[-1], model)
    destination.append(packed_on(model))
    return _store(model, segmentation, source.pop().record["corrected"], None)


@one_frame()
def _store(model: vtkMRMLModelNode, segmentation: Segmentation, corrected: bool, notation: str | None) -> TeethNodes:
    notation = notation or notation_of(model)
    case_key(model)  # From now on it is saved with the model.
    if segmentation.corrected != corrected:
        segmentation = replace(segmentation, corrected=corrected)
    write_labels(model, segmentation, notation)
    nodes = show_teeth(model, segmentation, notation)
    keep_attached(model)
    model.InvokeEvent(TEETH_CHANGED)
    return nodes
