"""Designing abutments in a scene."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from DentalAbutmentLib import display, edits, following, making, restoring
from DentalAbutmentLib.nodes import COMPANIONS, DesignNodes, designs_in
from DentalAbutmentLib.stored import PRESCRIBED, as_first_asked, stored_position
from dentalscan.abutment.design import Design
from dentalscan.abutment.output import write_design
from dentalscan.abutment.pipeline import as_asked, named_teeth
from dentalscan.abutment.pose import entered_pose
from dentalscan.abutment.prescription import prescribe
from dentalscan.files.paths import PathLike
from dentalscan.progress import Progress
from dentalscan.scene.background import jobs
from dentalscan.scene.background.task import Steps
from dentalscan.scene.logic import Logic, study_steps
from dentalscan.scene.mrml.labels import read_labels
from dentalscan.scene.segmenting import case_steps
from dentalscan.segmentation.pipeline import segment
from dentalscan.study import AbutmentJob, Study
from dentalscan.teeth.numbers import Jaw

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode, vtkMRMLScene


class DentalAbutmentLogic(Logic):
    """Points and directions are in world RAS, and teeth are FDI numbers.

    Example::

        logic = DentalAbutmentLogic()
        lower, upper = logic.load_scan("lower.stl"), logic.load_scan("upper.stl")
        nodes = logic.design(lower, 36, "OSSTEM", "R", antagonist=upper)
        print(logic.result(nodes).summary)
    """

    def __init__(self, scene: vtkMRMLScene | None = None) -> None:
        super().__init__(scene)
        following.watch_designs(self.scene)
        restoring.watch_handles(self.scene)

    def design(
        self,
        modelNode: vtkMRMLModelNode,
        tooth: int | Sequence[int] | Literal["all"] | None = None,
        system: str | None = None,
        series: str | None = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> DesignNodes | list[DesignNodes]:
        """Segment if needed, design, and return the result nodes. An earlier design for the same tooth is replaced.

        Args:
            modelNode: The jaw with the implant.
            tooth: An FDI number, or None if the scan has one implant or gap. Several numbers, or "all", give a list.
            system, series: The implant's connection, as the catalogue names it. Without them, no part is ranked.
            options: Those of `design_steps`.

        Example::

            nodes = logic.design(lower, 46, "OSSTEM", "R", antagonist=upper, probe="lingual:3")
        """
        made = self.start(self.design_steps(modelNode, tooth, system, series, **options)).wait(progress)
        first = made[0] if isinstance(made, list) else made
        display.outline_in_sections(first)
        following.show_sections(first, display.SECTION_HEIGHT)
        return made

    def design_steps(
        self,
        modelNode: vtkMRMLModelNode,
        tooth: int | Sequence[int] | Literal["all"] | None = None,
        system: str | None = None,
        series: str | None = None,
        *,
        antagonist: vtkMRMLModelNode | None = None,
        tissue_scan: vtkMRMLModelNode | None = None,
        retention: str | None = None,
        crown_material: str | None = None,
        catalogue: PathLike | None = None,
        rules: PathLike | None = None,
        weights: PathLike | None = None,
        segmentation_weights: PathLike | None = None,
        jaw: Jaw | None = None,
        device: str = "auto",
        **position: Any,
    ) -> Steps[DesignNodes | list[DesignNodes]]:
        """`antagonist` and `tissue_scan` are model nodes. The rest are as for `dentalscan.design_abutment`.

        `position` is its `scan_body`, `scan_body_axis`, `implant_positions`, `healing_abutment`, `probe`, `platform`,
        `axis` and `interface`. A laboratory's file is in the coordinates of the scan's own file.
        """
        prescription = prescribe(named_teeth(tooth), system, series, retention, crown_material, catalogue, rules)
        given = making.read_position(modelNode, prescription, position)
        companions = making.companions_of(modelNode, antagonist, tissue_scan)
        yield from making.numbering_steps(modelNode, jaw=jaw, weights=segmentation_weights, device=device)
        segment(read_labels(modelNode), jaw=jaw)  # It refuses a jaw that contradicts the labels.
        files = {"catalogue": catalogue, "rules": rules, "weights": weights}
        designs = yield from making.finding_steps(modelNode, prescription, given, companions, files, device)
        single = isinstance(as_asked(designs, tooth), Design)
        made = yield from making.keeping_steps(modelNode, designs, given, companions, files)
        return made[0] if single else made

    def revise(self, nodes: DesignNodes, *, progress: Progress | None = None, **changes: Any) -> None:
        """Make a design again with some of its inputs changed.

        Args:
            changes: Those of `revise_steps`.

        Example::

            logic.revise(nodes, retention="screw")
        """
        self.start(self.revise_steps(nodes, **changes)).wait(progress)

    def revise_steps(
        self,
        nodes: DesignNodes,
        *,
        position: Mapping[str, Any] | None = None,
        weights: PathLike | None = None,
        device: str = "auto",
        **changes: Any,
    ) -> Steps[None]:
        """`changes` are any of `design`'s scans, implant, crown, catalogue and rules.

        The implant stays where it is, unless `position` holds `design`'s keywords for a new source of it.
        """
        scan, request = nodes.scan, nodes.read("request")
        inputs = {name: request[name] for name in PRESCRIBED} | dict.fromkeys(COMPANIONS) | nodes.companions
        if unknown := changes.keys() - inputs.keys():
            raise TypeError(f"revise does not take {', '.join(sorted(unknown))}")
        inputs |= changes
        prescription = prescribe([nodes.tooth], *(inputs[name] for name in PRESCRIBED))
        given = stored_position(nodes) if position is None else making.read_position(scan, prescription, position)
        companions = making.companions_of(scan, *(inputs[role] for role in COMPANIONS))
        files = {"catalogue": inputs["catalogue"], "rules": inputs["rules"], "weights": weights}
        designs = yield from making.finding_steps(scan, prescription, given, companions, files, device)
        if nodes.parameters.GetScene():
            designs = tuple(replace(design, case=as_first_asked(nodes, design.case)) for design in designs)
            yield from making.keeping_steps(
                scan, designs, given, companions, files, keep_moves=position is None, keep_choice=True
            )

    def number_case_steps(
        self, modelNode: vtkMRMLModelNode, *, jaw: Jaw | None = None, **options: Any
    ) -> Steps[list[str]]:
        """Number the model and the other jaws of its case where needed. Returns why any of those others was refused."""
        yield from making.numbering_steps(modelNode, jaw=jaw, **options)
        return (yield from case_steps(modelNode, **options))

    def implant_jaw_steps(self, scans: Sequence[vtkMRMLModelNode]) -> Steps[vtkMRMLModelNode]:
        """The one of some numbered scans that is likeliest to hold the implant."""
        return scans[(yield partial(jobs.implant_jaw, [read_labels(scan) for scan in scans]))]

    def withdraw(self, nodes: DesignNodes, reason: str) -> None:
        """Take a design's values away until it is made again."""
        following.withdraw(nodes, reason)

    def remove_design(self, nodes: DesignNodes) -> None:
        """Delete a design and its nodes."""
        following.remove_design(nodes)

    def design_cases(
        self, cases: PathLike | Iterable[PathLike], out: PathLike, *, progress: Progress | None = None, **options: Any
    ) -> Study:
        """Do what `dentalscan abutment` does. Nothing is added to the scene.

        Args:
            cases: CSV lists of cases, folders or scans.
            out: The folder for the results.
            options: Those of `design_cases_steps`.

        Example::

            study = logic.design_cases("cases.csv", "reports", system="OSSTEM", series="R")
        """
        return self.start(self.design_cases_steps(cases, out, **options)).wait(progress)

    def design_cases_steps(
        self, cases: PathLike | Iterable[PathLike], out: PathLike, *, workers: int | None = None, **options: Any
    ) -> Steps[Study]:
        """`options` are those of `AbutmentJob`, and a list's columns override them. Points are in each file's axes."""
        return study_steps(AbutmentJob(**options), cases, out, workers)

    def designs(self, modelNode: vtkMRMLModelNode) -> dict[int, DesignNodes]:
        """The designs on a scan by tooth, for instance in a scene that was reopened."""
        return {nodes.tooth: nodes for nodes in designs_in(self.scene) if nodes.scan is modelNode}

    def result(self, nodes: DesignNodes) -> Design:
        """The sizes, measurements and ranked parts for the scene as it is now."""
        return following.current_design(nodes)

    def move_implant(self, nodes: DesignNodes, platform: ArrayLike, axis: ArrayLike) -> Design:
        """Do what dragging the implant line does.

        Args:
            platform: The platform's centre.
            axis: The direction towards the crown.

        Example::

            pose = logic.result(nodes).pose
            deeper = logic.move_implant(nodes, pose.platform - pose.axis, pose.axis)
        """
        with following.changing(nodes):
            display.show_implant(nodes, entered_pose(platform, axis))
            following.update_scan(nodes.scan)
            if nodes.read("record"):
                following.show_sections(nodes)
        return self.result(nodes)

    def clear_implant(self, nodes: DesignNodes) -> None:
        """Empty the implant line, ready for two new points."""
        display.show_implant(nodes, None)
        following.watch_designs(self.scene)

    def choose_part(self, nodes: DesignNodes, rank: int) -> None:
        """Choose another of the parts that fit, for the preview and the report. The best is 0."""
        design = self.result(nodes).choose(rank)
        nodes.parameters.SetParameter("preferred_part", design.parts[rank].part.label)
        following.update(nodes)

    def show_restoration(self, nodes: DesignNodes) -> None:
        """Add the crown, the custom abutment and their handles to the scene. From then on they follow every change."""
        restoring.show(nodes)

    def edit_abutment(self, nodes: DesignNodes, **settings: Any) -> None:
        """Set the custom abutment's `depths`, `profile`, `taper`, `chamfer` or `margin`, as in `CustomSettings`."""
        restoring.edit(nodes, **settings)

    def move_crown(self, nodes: DesignNodes, motion: ArrayLike) -> None:
        """Move the crown from its proposed place by a 4 x 4 matrix."""
        restoring.move_crown(nodes, np.array(motion, float))

    def reset_restoration(self, nodes: DesignNodes) -> None:
        """Go back to the crown and the custom abutment as they were proposed."""
        edits.forget_edits(nodes)
        restoring.show(nodes)

    def save_report(
        self, nodes: DesignNodes | Sequence[DesignNodes], folder: PathLike, exports: Iterable[str] = ()
    ) -> list[Path]:
        """Write the JSON file of each design, any solids, and one report.

        Args:
            nodes: One design, or several on one scan.
            exports: Any of "crown", "abutment" and "healing".

        Example::

            files = logic.save_report(nodes, "reports", ["crown"])
        """
        designs, stem = making.to_report(nodes)
        return write_design(designs, Path(folder), stem, exports)

    def save_report_steps(
        self, nodes: DesignNodes | Sequence[DesignNodes], folder: PathLike, exports: Iterable[str] = ()
    ) -> Steps[list[Path]]:
        """The same, in the worker."""
        designs, stem = making.to_report(nodes)
        return (yield partial(jobs.report, designs, Path(folder), stem, tuple(exports)))
