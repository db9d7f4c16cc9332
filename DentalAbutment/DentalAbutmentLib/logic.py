"""Designing abutments in a scene."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from DentalAbutmentLib import display, following
from DentalAbutmentLib.nodes import DesignNodes, design_nodes, designs_in
from dentalscan.abutment.design import Design
from dentalscan.abutment.output import write_design
from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.pose import entered_pose
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.reading import read_mesh
from dentalscan.scene import jobs
from dentalscan.scene.application import _
from dentalscan.scene.jobs import Progress
from dentalscan.scene.labels import read_labels
from dentalscan.scene.logic import Logic, study_steps
from dentalscan.scene.models import file_stem, landmarks, world_mesh
from dentalscan.scene.segmenting import segmentation_steps
from dentalscan.scene.task import Steps
from dentalscan.segmentation.teeth import Jaw, jaw_of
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
        tooth: int | None,
        system: str,
        series: str,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> DesignNodes:
        """Segment if needed, design, and return the result nodes. `design_steps` lists the options.

        With no `tooth`, the scan must have exactly one gap. An earlier design for the same tooth is replaced.
        """
        return self.start(self.design_steps(modelNode, tooth, system, series, **options)).wait(progress)

    def design_steps(
        self,
        modelNode: Any,
        tooth: int | None,
        system: str,
        series: str,
        *,
        antagonist: Any = None,
        tissue_scan: Any = None,
        platform: ArrayLike | None = None,
        axis: ArrayLike | None = None,
        scan_body: PathLike | None = None,
        healing_abutment: tuple[float, float] | None = None,
        retention: str = "cement",
        crown_material: str | None = None,
        catalogue: PathLike | None = None,
        rules: PathLike | None = None,
        weights: PathLike | None = None,
        segmentation_weights: PathLike | None = None,
        jaw: Jaw | None = None,
        device: str = "auto",
    ) -> Steps[DesignNodes]:
        """`antagonist` and `tissue_scan` are model nodes. The rest are as for `dentalscan.design_abutment`."""
        load_catalogue(catalogue).select(system, series)
        if tooth is not None:
            jaw_of(tooth)
        companions = {role: node for role, node in (("antagonist", antagonist), ("tissue_scan", tissue_scan)) if node}
        if modelNode in companions.values():
            raise DentalScanError(_("The antagonist and the tissue scan must be other models than the scan"))
        library = read_mesh(scan_body, "mm") if scan_body else None
        try:
            segmentation = read_labels(modelNode)
        except DentalScanError:
            yield from segmentation_steps(modelNode, jaw=jaw, weights=segmentation_weights, device=device)
            segmentation = read_labels(modelNode)

        request: dict[str, Any] = {"system": system, "series": series, "healing_abutment": healing_abutment}
        request |= {"retention": retention, "crown_material": crown_material}
        request |= {"catalogue": catalogue and os.path.abspath(catalogue), "rules": rules and os.path.abspath(rules)}
        options: dict[str, Any] = {role: world_mesh(node) for role, node in companions.items()}
        options |= {"tooth": tooth, "platform": platform, "axis": axis, "weights": weights, "device": device}

        def state() -> list[Any]:
            places = [landmarks(model).tolist() for model in (modelNode, *companions.values())]
            return [*places, read_labels(modelNode).labels.tobytes()]

        before = state()
        design = yield partial(jobs.design, segmentation, scan_body=library, **request, **options)
        if state() != before:
            raise DentalScanError(_("The scans were changed while the abutment was being designed; try again"))
        request["healing_abutment"] = None if healing_abutment is None else [float(mm) for mm in healing_abutment]
        nodes = design_nodes(modelNode, design.case.site.tooth)
        following.adopt(nodes, design, request | {"entered": platform is not None}, companions, library)
        display.outline_in_sections(nodes)
        display.show_sections(nodes, design, height=30.0)
        return nodes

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
        """Preview another of the parts that fit. The best is 0."""
        design = self.result(nodes)
        if not 0 <= rank < len(design.parts):
            raise DentalScanError(
                _("{count} parts fit; there is no rank {rank}").format(count=len(design.parts), rank=rank)
            )
        nodes.parameters.SetParameter("preferred_part", design.parts[rank].part.label)
        display.show_design(nodes, design)

    def save_report(self, nodes: DesignNodes, folder: PathLike) -> list[Path]:
        """Write the design's JSON file and one-page report, and return them."""
        return write_design(self.result(nodes), Path(folder), file_stem(nodes.scan))
