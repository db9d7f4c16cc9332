"""Designing abutments in a scene."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import slicer
from numpy.typing import ArrayLike
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from DentalAbutmentLib import display, following
from DentalAbutmentLib.nodes import DesignNodes, design_nodes, designs_in
from dentalscan.abutment.design import Design
from dentalscan.abutment.implant.given import position_sources, source_files
from dentalscan.abutment.implant.position import source_at
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.output import write_design
from dentalscan.abutment.pipeline import as_asked, named_teeth
from dentalscan.abutment.pose import entered_pose
from dentalscan.abutment.prescription import prescribe
from dentalscan.abutment.scans import Scans, input_files
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.scene import jobs
from dentalscan.scene.application import _
from dentalscan.scene.jobs import Progress
from dentalscan.scene.labels import read_labels
from dentalscan.scene.logic import Logic, study_steps
from dentalscan.scene.models import file_space, file_stem, landmarks, ras_to, world_mesh
from dentalscan.scene.segmenting import segmentation_steps
from dentalscan.scene.task import Steps
from dentalscan.segmentation.pipeline import segment
from dentalscan.segmentation.teeth import Jaw
from dentalscan.study import AbutmentJob, Study


class DentalAbutmentLogic(Logic):
    """Points and directions are in world RAS, and teeth are FDI numbers.

    Example::

        logic = DentalAbutmentLogic()
        lower, upper = logic.load_scan("lower.stl"), logic.load_scan("upper.stl")
        nodes = logic.design(lower, 36, "OSSTEM", "R", antagonist=upper)
        print(logic.result(nodes).summary)
    """

    def __init__(self, scene: Any = None) -> None:
        super().__init__(scene)
        following.watch_designs(self.scene)

    def design(
        self,
        modelNode: Any,
        tooth: int | Sequence[int] | Literal["all"] | None = None,
        system: str | None = None,
        series: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> Any:
        """Segment if needed, design, and return the result nodes. `design_steps` lists the options.

        With no `tooth`, the scan must have one implant or gap. Several teeth, or "all", give a list of result nodes.
        An earlier design for the same tooth is replaced.
        """
        return self.start(self.design_steps(modelNode, tooth, system, series, **options)).wait(progress)

    def design_steps(
        self,
        modelNode: Any,
        tooth: int | Sequence[int] | Literal["all"] | None = None,
        system: str | None = None,
        series: str | None = None,
        *,
        antagonist: Any = None,
        tissue_scan: Any = None,
        retention: str | None = None,
        crown_material: str | None = None,
        catalogue: PathLike | None = None,
        rules: PathLike | None = None,
        weights: PathLike | None = None,
        segmentation_weights: PathLike | None = None,
        jaw: Jaw | None = None,
        device: str = "auto",
        **position: Any,
    ) -> Steps[Any]:
        """`antagonist` and `tissue_scan` are model nodes. The rest are as for `dentalscan.design_abutment`.

        `position` is its `scan_body`, `scan_body_axis`, `implant_positions`, `healing_abutment`, `probe`, `platform`
        and `axis`. A laboratory's file is in the coordinates of the scan's own file.
        """
        prescription = prescribe(named_teeth(tooth), system, series, retention, crown_material, catalogue, rules)
        sources = position_sources(prescription.teeth, **position)
        companions = {role: node for role, node in (("antagonist", antagonist), ("tissue_scan", tissue_scan)) if node}
        if modelNode in companions.values():
            raise DentalScanError(_("The antagonist and the tissue scan must be other models than the scan"))
        try:
            segmentation = read_labels(modelNode)
        except DentalScanError:
            yield from segmentation_steps(modelNode, jaw=jaw, weights=segmentation_weights, device=device)
            segmentation = read_labels(modelNode)
        segmentation = segment(segmentation, jaw=jaw)
        if isinstance(sources, RecordedPositions):
            sources = sources.transformed(_file_to_world(modelNode))

        meshes = {role: world_mesh(node) for role, node in companions.items()}
        files = source_files(sources, position) | {"catalogue": catalogue, "rules": rules, "weights": weights}
        scans = Scans(segmentation, **meshes, inputs=input_files(scan=segmentation, **meshes, **files))

        def state() -> list[Any]:
            places = [landmarks(model).tolist() for model in (modelNode, *companions.values())]
            return [*places, read_labels(modelNode).labels.tobytes()]

        before = state()
        designs = yield partial(jobs.design, scans, prescription, sources, weights=weights, device=device)
        if state() != before:
            raise DentalScanError(_("The scans were changed while the abutment was being designed; try again"))
        result = as_asked(designs, tooth)
        lists = {"catalogue": catalogue and os.path.abspath(catalogue), "rules": rules and os.path.abspath(rules)}
        made = [design_nodes(modelNode, design.tooth) for design in designs]
        for nodes, design in zip(made, designs, strict=True):
            following.adopt(nodes, design, source_at(sources, design.tooth), lists, companions)
        following.update_neighbours(modelNode)
        display.outline_in_sections(made[0])
        display.show_sections(made[0], designs[0], height=30.0)
        return made if isinstance(result, tuple) else made[0]

    def design_cases(
        self, cases: PathLike | Iterable[PathLike], out: PathLike, *, progress: Progress | None = None, **options: Any
    ) -> Study:
        """Do what `dentalscan abutment` does with a CSV list of cases, or with folders and files."""
        return self.start(self.design_cases_steps(cases, out, **options)).wait(progress)

    def design_cases_steps(
        self, cases: PathLike | Iterable[PathLike], out: PathLike, *, workers: int | None = None, **options: Any
    ) -> Steps[Study]:
        """`options` are those of `AbutmentJob`, and a list's columns override them. Points are in each file's axes."""
        return study_steps(AbutmentJob(**options), cases, out, workers)

    def designs(self, modelNode: Any) -> dict[int, DesignNodes]:
        """The designs on a scan by tooth, for instance in a scene that was reopened."""
        return {nodes.tooth: nodes for nodes in designs_in(self.scene) if nodes.scan is modelNode}

    def result(self, nodes: DesignNodes) -> Design:
        """The sizes, measurements and ranked parts for the scene as it is now."""
        return following.current_design(nodes)

    def move_implant(self, nodes: DesignNodes, platform: ArrayLike, axis: ArrayLike) -> Design:
        """Do what dragging the implant line does. `axis` is a direction towards the crown."""
        display.show_implant(nodes, entered_pose(platform, axis))
        return self.result(nodes)

    def clear_implant(self, nodes: DesignNodes) -> None:
        """Empty the implant line, ready for two new points."""
        display.show_implant(nodes, None)
        following.watch_designs(self.scene)

    def choose_part(self, nodes: DesignNodes, rank: int) -> None:
        """Choose another of the parts that fit, for the preview and the report. The best is 0."""
        design = self.result(nodes).choose(rank)
        nodes.parameters.SetParameter("preferred_part", design.parts[rank].part.label)
        display.show_design(nodes, design)

    def save_report(self, nodes: DesignNodes | Sequence[DesignNodes], folder: PathLike) -> list[Path]:
        """Write the JSON file of each design on one scan, and their one report, and return them."""
        chosen = [nodes] if isinstance(nodes, DesignNodes) else list(nodes)
        if len({each.scan for each in chosen}) != 1:
            raise DentalScanError(_("A report covers the designs of one scan"))
        return write_design([self.result(each) for each in chosen], Path(folder), file_stem(chosen[0].scan))


def _file_to_world(model: Any) -> np.ndarray:
    """The 4 x 4 matrix from the coordinates of a model's file to world RAS."""
    to_world = vtkMatrix4x4()
    if parent := model.GetParentTransformNode():
        parent.GetMatrixTransformToWorld(to_world)
    return slicer.util.arrayFromVTKMatrix(to_world) @ ras_to(file_space(model))
