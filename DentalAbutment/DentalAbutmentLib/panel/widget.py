"""The DentalAbutment panel: scans, teeth, implant position, result."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import qt

from DentalAbutmentLib.display import DESIGN_CHANGED, SECTION_HEIGHT
from DentalAbutmentLib.following import is_dragged, show_sections
from DentalAbutmentLib.logic import DentalAbutmentLogic
from DentalAbutmentLib.nodes import DesignNodes
from DentalAbutmentLib.panel import staging
from DentalAbutmentLib.panel.inputs import InputWidgets, implant_value, require_complete
from DentalAbutmentLib.panel.restoration import RestorationSection
from DentalAbutmentLib.panel.result import show_result
from DentalAbutmentLib.panel.revising import Revisions
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.application import _
from dentalscan.scene.background.task import Steps
from dentalscan.scene.mrml.cases import case_key, proposed_antagonist, proposed_tissue_scan, shows_scan_body
from dentalscan.scene.mrml.models import require_surface, source_of
from dentalscan.scene.mrml.nodes import placed_points
from dentalscan.scene.mrml.teeth import statuses
from dentalscan.scene.mrml.views import look_at_tooth, start_placing, stop_placing
from dentalscan.scene.panel.base import Panel
from dentalscan.scene.panel.borrowing import Properties
from dentalscan.scene.panel.captions import Caption
from dentalscan.scene.panel.chart import ToothChart
from dentalscan.scene.panel.workspace import THREE_D
from dentalscan.scene.segmenting import notation_of
from dentalscan.teeth.notation import label
from dentalscan.teeth.numbers import ARCH, GINGIVA, jaw_of

if TYPE_CHECKING:
    from qt import QWidget
    from slicer import vtkMRMLModelNode, vtkMRMLNode


_CLICK_REACH = 6.0  # mm from a missing tooth's place, within which a click on the gum chooses it


class DentalAbutmentWidget(Panel):
    """`marked` teeth have been clicked and have no design yet. The chart's `selected` tooth is the one shown."""

    LAYOUT = staging.LAYOUT
    logic: DentalAbutmentLogic

    def build(self) -> tuple[Sequence[QWidget], Sequence[QWidget]]:
        ui, self.logic = self.ui, DentalAbutmentLogic()
        staging.register_layout(self.logic.scene)
        self.chart = ToothChart(ui.chartFrame, self._on_tooth)
        self.inputs = InputWidgets(ui)
        self.revisions = Revisions(self)
        self.restoration = RestorationSection(self)
        self.marked: list[int] = []
        self._shown: tuple[DesignNodes | None, object] = None, None
        self._proposed = self._placing = False
        ui.toothBox.connect("currentIndexChanged(int)", lambda: self._on_tooth(ui.toothBox.currentData))
        ui.partBox.connect("currentIndexChanged(int)", self._on_part)
        self.on_click(ui.applyButton, self.apply)
        self.on_click(ui.placeButton, self._place)
        self.on_click(ui.foundButton, lambda: self.revisions.start(self.chosen(), self.inputs.position()))
        self.on_click(ui.sectionsButton, self.look)
        self.on_click(ui.removeButton, lambda: self.logic.remove_design(self.chosen()))
        self.on_click(ui.exportButton, self.save)
        self.on_click(ui.batchButton, self._run_batch)
        self.observers.add(self.logic.scene, [DESIGN_CHANGED], self._on_design_changed)
        patients = [ui.antagonistSelector, ui.tissueSelector, ui.exportPath]
        patients += [*self.inputs.implant_widgets, *self.inputs.position_widgets]
        return patients, [ui.cataloguePath, ui.rulesPath, ui.abutmentWeightsPath]

    @property
    def busy(self) -> bool:
        return super().busy or self.revisions.waiting

    @property
    def designs(self) -> dict[int, DesignNodes]:
        """The chosen scan's designs."""
        return self.logic.designs(self.scan)

    @property
    def nodes(self) -> DesignNodes | None:
        """The design that is shown."""
        return self.designs.get(self.chart.selected or 0)

    def preferred_scan(self, scans: Sequence[vtkMRMLModelNode]) -> vtkMRMLModelNode | None:
        designed = [scan for scan in scans if self.logic.designs(scan)]
        return super().preferred_scan([*designed, *filter(shows_scan_body, scans), *scans])

    def on_scan_chosen(self, previous: vtkMRMLModelNode | None) -> None:
        super().on_scan_chosen(previous)
        ui, inputs = self.ui, self.inputs
        self.marked, self._proposed = [], False
        self.settings.reset([ui.antagonistSelector, ui.tissueSelector, *inputs.position_widgets])
        if previous and not (self.scan and case_key(self.scan) == case_key(previous)):
            self.settings.reset([ui.exportPath, *inputs.implant_widgets])
        if self.scan and shows_scan_body(self.scan):
            self.settings.assign([(ui.sourceBox, "scan body")])

    def on_scene_replaced(self) -> None:
        self.marked, self._shown, self._proposed = [], (None, None), False
        self.revisions.forget()
        self.restoration.forget()
        system, series = self.settings.take("systemBox"), self.settings.take("seriesBox")
        if system and series:
            self.settings.assign([(self.ui.implantBox, implant_value(system, series))])

    def exit(self) -> None:
        if self._placing:
            stop_placing(self.logic.scene)
        super().exit()

    def on_revised(self, nodes: DesignNodes) -> None:
        """Keep the sections on an implant that has been found again."""
        if nodes == self.nodes:
            show_sections(nodes)

    def on_input(self) -> None:
        self.revisions.notice([self.nodes] if self.nodes else [])
        super().on_input()
        if self.inputs.problem:
            self.say(self.inputs.problem)

    def on_surface_click(self, number: int, point: np.ndarray) -> None:
        assert self.teeth is not None
        if number == GINGIVA:
            place, arch = transform_points(self.teeth.pose, point)[:2], self.teeth.arch
            distances = {tooth: np.linalg.norm(arch.centre(tooth)[:2] - place) for tooth in arch.missing}
            number = min(
                (tooth for tooth in distances if distances[tooth] < _CLICK_REACH), key=distances.__getitem__, default=0
            )
        if number and not (self.nodes and self.nodes.tooth == number):
            self._on_tooth(number)

    def show_state(self) -> None:
        ui, designs, jaws = self.ui, self.designs, self.case_jaws()
        notation = notation_of(self.scan) if self.teeth else "FDI"
        found = {number: status for _scan, jaw in jaws.values() for number, status in statuses(jaw).items()}
        self.chart.show(found, notation, tuple(number for jaw in jaws or ARCH for number in ARCH[jaw]))
        self.marked = [tooth for tooth in self.marked if tooth not in designs]
        teeth = [*designs, *self.marked]
        self.chart.select(self.chart.selected if self.chart.selected in teeth else min(teeth, default=None), teeth)
        if self.task is None:
            self._follow_design()
        if self.workspace.is_open:
            self.revisions.catch_up()
        if not designs:
            self._propose_scans()
        names = ", ".join(label(tooth, notation) for tooth in sorted(teeth))
        ui.chosenLabel.text = names if teeth else _("Click them, or let Apply find them.")
        if self._placing and (self.nodes is None or len(self.nodes.handles) == 2):
            self._placing = False
            self.say("")
        self.inputs.show(self.chart.selected)
        self.restoration.show_state(self.nodes)
        show_result(ui, designs, self.nodes, notation)
        ui.resultFrame.enabled = self.task is None
        ui.placeButton.enabled = self.task is None and self.nodes is not None
        self.revisions.agree(self.revisions.state())

    def shown_nodes(self) -> Sequence[vtkMRMLNode | None]:
        chosen = self.nodes
        parts = [node for each in self.designs.values() for node in self.restoration.shown_nodes(each, each == chosen)]
        return [*parts, chosen.implant, chosen.rim] if chosen else parts

    def staging(self) -> tuple[Properties, Mapping[str, Sequence[Caption]]]:
        (properties, captions), nodes = super().staging(), self.nodes
        own = staging.design_properties(self.designs.values(), nodes, self.ui.othersCheck.checked)
        in_3d = [*captions.get(THREE_D, ()), *(staging.handle_captions(nodes) if nodes else ())]
        if nodes and self.restoration.is_open:
            own = {**own, **self.restoration.properties(nodes)}
            if nodes.crown_handle and nodes.crown_handle in self.shown_nodes():
                in_3d += [Caption(_("Crown"), point, beside=True) for point in placed_points(nodes.crown_handle)]
        return {**properties, **own}, {THREE_D: in_3d, **staging.section_captions(nodes)}

    def look(self) -> None:
        nodes = self.nodes
        if nodes and self.teeth:
            with contextlib.suppress(DentalScanError):  # The result says what is wrong.
                show_sections(nodes, SECTION_HEIGHT)
                look_at_tooth(self.logic.scene, self.teeth, nodes.tooth, self.workspace.aspect())
        else:
            super().look()

    def apply(self) -> None:
        """Number the case's jaws where needed. Then design the marked teeth, the shown one again, or all that show."""
        if self.nodes and self.teeth and not self.marked:
            self.revisions.start(self.nodes)
        else:
            require_complete(self.inputs.position())
            self.run(self._numbering_steps, lambda outcome: self._design(*outcome))

    def _numbering_steps(self) -> Steps[tuple[vtkMRMLModelNode, list[str]]]:
        """The scan to design on, and why any other was refused. Only the numbers tell which jaw holds the implant."""
        scan = self.scan
        refusals = yield from self.logic.number_case_steps(scan, **self.network_options())
        self.refresh()
        jaws = {jaw: model for jaw, (model, _teeth) in self.case_jaws().items()} if scan is self.scan else {}
        if self.marked:
            scan = jaws.get(jaw_of(self.marked[0]), scan)
        elif len(jaws) > 1 and scan is self.guessed_scan and not shows_scan_body(scan):
            scan = yield from self.logic.implant_jaw_steps(list(jaws.values()))
        return scan, refusals

    def _design(self, scan: vtkMRMLModelNode, refusals: list[str]) -> None:
        require_surface(scan)
        marked, typed = self.marked, self.settings.values(self.inputs.position_widgets)
        self.ui.scanSelector.setCurrentNode(scan)
        self.marked = marked
        self.settings.assign(typed)
        self.refresh()
        teeth, position = list(self.marked), require_complete(self.inputs.position())
        if len(teeth) > 1:
            position.pop("probe", None)  # Each implant gets its own depth afterwards.
        options: dict[str, Any] = self.inputs.scans() | self.inputs.files() | self.inputs.implant() | position
        options |= {"jaw": self.ui.jawBox.currentData or None, "device": self.ui.deviceBox.currentData}
        asked = self.revisions.state()

        def finished(made: list[DesignNodes]) -> None:
            self.say("\n".join(refusals))
            self.chart.select(made[0].tooth)
            self._shown = made[0], None
            self.revisions.agree(asked)
            self.revisions.notice(made)  # The user may have gone on choosing meanwhile.
            self.look()

        self.run(lambda: self.logic.design_steps(self.scan, teeth or "all", **options), finished)

    def _follow_design(self) -> None:
        """The inputs show what the shown design was made from, whoever made it."""
        nodes, (before, shown) = self.nodes, self._shown
        values = None
        if nodes is None:
            if before is not None:
                self.settings.reset(self.inputs.depths.values())
        elif not self.revisions.owes(nodes):
            values = [*self.inputs.jaw_values(nodes), *self.inputs.own_values(nodes)]
            if values != shown:
                self.settings.assign(values)
        elif nodes != before:
            self.revisions.drop_own_changes(nodes)
            self.settings.assign(self.inputs.own_values(nodes))
        self._shown = nodes, values

    def _propose_scans(self) -> None:
        """Once for each scan, so that the user can choose none."""
        if self.teeth and not self._proposed:
            proposals = [
                (self.ui.antagonistSelector, proposed_antagonist),
                (self.ui.tissueSelector, proposed_tissue_scan),
            ]
            found = [(box, scan) for box, propose in proposals if (scan := box.currentNode() or propose(self.scan))]
            self._proposed = self.task is None and bool(found)
            self.settings.assign(found)

    def chosen(self) -> DesignNodes:
        """The design that is shown, for a button that needs one."""
        assert self.nodes is not None
        return self.nodes

    def _on_tooth(self, number: int) -> None:
        """Show a tooth's design. A tooth without one is marked for Apply, or unmarked."""
        if self.task is None and not self.revisions.waiting:
            with self.reporting_errors():
                self.turn_to_jaw_of(number)
                if number in self.marked:
                    self.marked.remove(number)
                elif number not in self.designs:
                    self.marked = [*(tooth for tooth in self.marked if jaw_of(tooth) == jaw_of(number)), number]
                self.chart.select(number)
                if number in self.designs:
                    self.look()
        self.refresh()

    def _on_design_changed(self, *_event: object) -> None:
        """During a drag at once, so that the captions are drawn in the same frame as the handle."""
        is_dragging = bool(self.nodes and is_dragged(self.nodes))
        self.workspace.spare_3d_view(is_dragging)
        if is_dragging:
            self.refresh()
        else:
            self.refresh_soon()

    def _on_part(self, rank: int) -> None:
        with self.reporting_errors():
            self.logic.choose_part(self.chosen(), rank)

    def _place(self) -> None:
        self.look()
        self.logic.clear_implant(self.chosen())
        start_placing(self.chosen().implant)
        self._placing = True
        self.say(_("In a section, click the platform's centre, then a point on the axis above it."))

    def save(self, exports: Sequence[str] = ()) -> None:
        """Save and open the report of the jaw's designs, with these solids where they are sound."""
        ui, source = self.ui, source_of(self.scan)
        folder = ui.exportPath.currentPath or qt.QFileDialog.getExistingDirectory(
            self.parent, _("Choose the folder for the report"), str(source.parent) if source else ""
        )
        if folder:
            designs = [nodes for _tooth, nodes in sorted(self.designs.items())]
            self.run(lambda: self.logic.save_report_steps(designs, folder, exports), self._on_saved)

    def _on_saved(self, files: list[Path]) -> None:
        self.settings.assign([(self.ui.exportPath, str(files[-1].parent))])
        self.say(_("Saved {names}").format(names=", ".join(path.name for path in files if path.suffix != ".json")))
        self.open(files[-1])

    def _run_batch(self) -> None:
        paths, options = (
            (self.ui.batchInputPath.currentPath, self.ui.batchOutputPath.currentPath),
            self.network_options(),
        )
        # How the implant shows differs from case to case, so only the list says that.
        options |= {"segmentation_weights": options["weights"]} | self.inputs.files() | self.inputs.implant()
        self.run(lambda: self.logic.design_cases_steps(*paths, **options), self.report_study)
