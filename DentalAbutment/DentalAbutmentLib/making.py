"""The steps from a scene's models to designs that are kept in it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from DentalAbutmentLib import display, edits, following
from DentalAbutmentLib.nodes import COMPANIONS, DesignNodes, design_nodes
from DentalAbutmentLib.stored import Position, store
from dentalscan.abutment.design import Design
from dentalscan.abutment.implant.given import position_sources, source_files
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.implant.sources.library import AXES, Library, upright
from dentalscan.abutment.pipeline import with_interface
from dentalscan.abutment.prescription import Prescription
from dentalscan.abutment.scans import Scans, input_files
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.io.reading import as_mesh
from dentalscan.scene.application import _, one_frame
from dentalscan.scene.background import jobs
from dentalscan.scene.background.task import Steps
from dentalscan.scene.mrml.attachment import follow_visibility
from dentalscan.scene.mrml.labels import read_labels
from dentalscan.scene.mrml.models import file_space, file_stem, landmarks, ras_to, world_mesh
from dentalscan.scene.segmenting import segmentation_steps

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode


def read_position(model: vtkMRMLModelNode, prescription: Prescription, given: Mapping[str, Any]) -> Position:
    """Check and read `design`'s keywords for the implants' positions."""
    interface = given.get("interface")
    sources = position_sources(
        prescription.teeth, **{name: value for name, value in given.items() if name != "interface"}
    )
    files = input_files(**source_files(sources, given), interface=interface)
    loaded = with_interface(prescription, interface, sources).interface
    surface = interface and upright(
        as_mesh(interface, "mm"), sources.axis if isinstance(sources, Library) else AXES["+z"]
    )
    if isinstance(sources, RecordedPositions):
        sources = sources.transformed(_file_to_world(model))
    names = "scan_body", "scan_body_axis", "implant_positions", "interface"
    paths = {name: str(given[name]) for name in names if isinstance(given.get(name), str | Path)}
    return Position(sources, files, paths, loaded, surface)


def companions_of(model: vtkMRMLModelNode, *models: vtkMRMLModelNode | None) -> dict[str, vtkMRMLModelNode]:
    """The antagonist and the tissue scan by role, where given."""
    if any(each is model for each in models):
        raise DentalScanError(_("The antagonist and the tissue scan must be other models than the scan"))
    return {role: each for role, each in zip(COMPANIONS, models, strict=True) if each}


def numbering_steps(model: vtkMRMLModelNode, **options: Any) -> Steps[None]:
    """Segment a model unless it has usable labels."""
    try:
        read_labels(model)
    except DentalScanError:
        yield from segmentation_steps(model, **options)


def finding_steps(
    model: vtkMRMLModelNode,
    prescription: Prescription,
    position: Position,
    companions: dict[str, vtkMRMLModelNode],
    files: Mapping[str, PathLike | None],
    device: str,
) -> Steps[tuple[Design, ...]]:
    """Design in the worker. `files` are the catalogue, the rules and the weights."""

    def state() -> list[object]:
        places = [each.GetScene() and landmarks(each).tolist() for each in (model, *companions.values())]
        return [*places, read_labels(model).labels.tobytes()]

    segmentation, meshes = read_labels(model), {role: world_mesh(node) for role, node in companions.items()}
    inputs = input_files(scan=segmentation, **meshes, **files) | position.files
    prescription = replace(prescription, interface=position.interface)
    before, scans = state(), Scans(segmentation, **meshes, inputs=inputs)
    designs = yield partial(jobs.design, scans, prescription, position.sources, weights=files["weights"], device=device)
    if state() != before:
        raise DentalScanError(_("The scans were changed while the abutment was being designed; try again"))
    return designs


def keeping_steps(
    model: vtkMRMLModelNode,
    designs: Sequence[Design],
    position: Position,
    companions: dict[str, vtkMRMLModelNode],
    files: Mapping[str, PathLike | None],
    keep_moves: bool = False,
    keep_choice: bool = False,
) -> Steps[list[DesignNodes]]:
    """Store and show designs, in place of any for the same teeth."""
    lists = {name: os.path.abspath(path) if (path := files[name]) else None for name in ("catalogue", "rules")}
    made = [design_nodes(model, design.tooth) for design in designs]
    with contextlib.ExitStack() as stack:
        for nodes, design in zip(made, designs, strict=True):
            stack.enter_context(following.changing(nodes))
            display.arrange(nodes)
            store(nodes, design.case, position, lists, companions)
            if not keep_choice:
                nodes.parameters.UnsetParameter("preferred_part")
                edits.forget_edits(nodes)
            following.adopt(nodes, design.case, keep_moves)
            following.show_problem(nodes, _("Measuring…"))
    try:
        yield None
        if model.GetScene():
            following.update_scan(model, whole=False)
        yield None
    finally:
        if model.GetScene():
            with one_frame():
                following.update_scan(model)
                follow_visibility(model)
    return made


def to_report(nodes: DesignNodes | Sequence[DesignNodes]) -> tuple[list[Design], str]:
    """One scan's designs and its files' stem. Their nodes are updated, so that the scene shows what the report says."""
    chosen, designs = [nodes] if isinstance(nodes, DesignNodes) else list(nodes), []
    if len({each.scan for each in chosen}) != 1:
        raise DentalScanError(_("A report covers the designs of one scan"))
    for each in chosen:
        if (design := following.update(each)) is None:
            message = _("Tooth {tooth} has no result: {problem}")
            raise DentalScanError(message.format(tooth=each.tooth, problem=each.parameters.GetParameter("problem")))
        designs.append(design)
    return designs, file_stem(chosen[0].scan)


def _file_to_world(model: vtkMRMLModelNode) -> np.ndarray:
    """The 4 x 4 matrix from the coordinates of a model's file to world RAS."""
    to_world = vtkMatrix4x4()
    if parent := model.GetParentTransformNode():
        parent.GetMatrixTransformToWorld(to_world)
    return slicer.util.arrayFromVTKMatrix(to_world) @ ras_to(file_space(model))
