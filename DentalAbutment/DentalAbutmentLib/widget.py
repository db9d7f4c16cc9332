"""The DentalAbutment panel."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from DentalAbutmentLib.display import DESIGN_CHANGED, show_sections
from DentalAbutmentLib.following import placed_pose
from DentalAbutmentLib.logic import DentalAbutmentLogic
from DentalAbutmentLib.nodes import DesignNodes
from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.parts.rules import load_rules
from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _
from dentalscan.scene.chart import ToothChart
from dentalscan.scene.labels import read_labels
from dentalscan.scene.nodes import table_rows
from dentalscan.scene.panel import Panel
from dentalscan.scene.segmenting import notation_of
from dentalscan.scene.settings import fill
from dentalscan.scene.teeth import full_name, statuses
from dentalscan.scene.views import look_at_tooth, start_placing
from dentalscan.segmentation.teeth import ARCH


class DentalAbutmentWidget(Panel):
    logic: DentalAbutmentLogic

    def build(self) -> Sequence[Any]:
        ui, self.logic = self.ui, DentalAbutmentLogic()
        self.chart = ToothChart(ui.chartFrame, self._on_tooth)
        self._series: dict[str, tuple[str, ...]] = {}
        sources = [(_("Open emergence profile"), "profile"), (_("Scan body"), "scan body")]
        fill(ui.sourceBox, [*sources, (_("Healing abutment"), "healing"), (_("Two points that I place"), "points")])
        fill(ui.retentionBox, [(_("The safer one"), ""), (_("Cement"), "cement"), (_("Screw"), "screw")])
        self._read_lists()
        for path in (ui.cataloguePath, ui.rulesPath):
            path.connect("currentPathChanged(QString)", self._read_lists)
        ui.systemBox.connect("currentIndexChanged(int)", self._list_series)
        ui.partBox.connect("currentIndexChanged(int)", self._on_part)
        self.on_click(ui.applyButton, self.apply)
        self.on_click(ui.placeButton, lambda: self._place(self._chosen()))
        self.on_click(ui.sectionsButton, lambda: self._look(self._chosen()))
        self.on_click(ui.exportButton, self._export)
        self.on_click(ui.batchButton, self._run_batch)
        self.addObserver(self.logic.scene, DESIGN_CHANGED, self._on_design_changed)
        return [
            *(ui.antagonistSelector, ui.tissueSelector, ui.cataloguePath, ui.rulesPath, ui.systemBox, ui.seriesBox),
            *(ui.sourceBox, ui.scanBodyPath, ui.healingDiameterSpin, ui.healingHeightSpin, ui.retentionBox),
            *(ui.materialBox, ui.abutmentWeightsPath, ui.exportPath),
        ]

    def show_state(self) -> None:
        ui, teeth = self.ui, self.teeth
        notation = notation_of(self.scan) if teeth else "FDI"
        self.chart.show(
            statuses(teeth) if teeth else {}, notation, ARCH[teeth.jaw] if teeth else sum(ARCH.values(), ())
        )
        if self.chart.selected is None:
            self.chart.select(next(iter(self.logic.designs(self.scan)), None))
        tooth = self.chart.selected
        ui.chosenLabel.text = (
            full_name(tooth, notation) if tooth else _("Click the tooth, unless there is only one gap.")
        )
        ui.scanBodyFrame.visible = ui.sourceBox.currentData == "scan body"
        ui.healingFrame.visible = ui.sourceBox.currentData == "healing"
        self._show_design()

    def apply(self) -> None:
        """Design for the chosen scan, tooth and implant."""
        ui, options = self.ui, self._options() | self._evidence()
        if not (options["system"] and options["series"]):
            raise DentalScanError(_("Choose the implant's system and series"))
        options |= {"antagonist": ui.antagonistSelector.currentNode(), "tissue_scan": ui.tissueSelector.currentNode()}
        self.run(lambda: self.logic.design_steps(self.scan, self.chart.selected, **options), self._on_result)

    @property
    def _nodes(self) -> DesignNodes | None:
        return self.logic.designs(self.scan).get(self.chart.selected or 0)

    def _chosen(self) -> DesignNodes:
        assert self._nodes is not None
        return self._nodes

    def _options(self) -> dict[str, Any]:
        ui, options = self.ui, self.network_options()
        options |= {"segmentation_weights": options["weights"], "weights": ui.abutmentWeightsPath.currentPath or None}
        options |= {"system": ui.systemBox.currentData or None, "series": ui.seriesBox.currentData or None}
        options |= {"retention": ui.retentionBox.currentData or None, "crown_material": ui.materialBox.currentData}
        options |= {"catalogue": ui.cataloguePath.currentPath or None, "rules": ui.rulesPath.currentPath or None}
        return options

    def _evidence(self) -> dict[str, Any]:
        ui, source = self.ui, self.ui.sourceBox.currentData
        if source == "healing":
            return {"healing_abutment": (ui.healingDiameterSpin.value, ui.healingHeightSpin.value)}
        if source == "scan body":
            if not ui.scanBodyPath.currentPath:
                raise DentalScanError(_("Choose the scan body's library file"))
            return {"scan_body": ui.scanBodyPath.currentPath}
        pose = placed_pose(self._nodes) if source == "points" and self._nodes else None
        return {"platform": pose.platform, "axis": pose.axis} if pose else {}

    def _read_lists(self) -> None:
        """Offer the catalogue's systems and the rules' materials. A half-typed path is no cause for a dialog."""
        ui = self.ui
        try:
            self._series = load_catalogue(ui.cataloguePath.currentPath or None).series
            materials = load_rules(ui.rulesPath.currentPath or None).crown_thickness
        except DentalScanError as error:
            ui.statusLabel.text = str(error)
            return
        ui.statusLabel.text = ""
        fill(ui.systemBox, _choices(_("System"), self._series))
        fill(ui.materialBox, [(material, material) for material in materials])
        self._list_series()

    def _list_series(self) -> None:
        fill(self.ui.seriesBox, _choices(_("Series"), self._series.get(self.ui.systemBox.currentData, ())))

    def _show_design(self) -> None:
        ui, nodes = self.ui, self._nodes
        record = nodes and nodes.read("record")
        ui.designSection.enabled = nodes is not None and self.task is None
        ui.sectionsButton.enabled = bool(record)
        ui.exportButton.enabled = bool(record and ui.exportPath.currentPath)
        text = nodes.parameters.GetParameter if nodes else lambda _name: ""
        implant = "" if text("part") else f"{text('system')} {text('series')}: "
        ui.summaryLabel.text = implant + text("summary") if record else text("problem")
        ui.warningsLabel.text = "\n".join(f"⚠ {warning}" for warning in record["warnings"]) if record else ""
        ui.valuesLabel.text = _table(table_rows(nodes.table)) if nodes and record and nodes.table else ""
        ui.checksLabel.text = _table(nodes.read("checks")) if nodes else ""
        labels = [row[0] for row in table_rows(nodes.parts)] if nodes and nodes.parts else []
        fill(ui.partBox, [(label, label) for label in labels], chosen=text("part"))

    def _on_design_changed(self, *_event: object) -> None:
        if self.task is None and self._nodes and self._nodes.read("method") == "entered":
            # Apply must not throw away points that the user has moved.
            self.ui.sourceBox.currentIndex = self.ui.sourceBox.findData("points")
        self._show_design()

    def _on_result(self, nodes: DesignNodes) -> None:
        self.chart.select(nodes.tooth)
        self._look(nodes)
        if self.ui.sourceBox.currentData == "points" and nodes.read("method") != "entered":
            self._place(nodes)

    def _on_tooth(self, number: int) -> None:
        if self.teeth:
            with self.reporting_errors():
                look_at_tooth(self.logic.scene, read_labels(self.scan), number)
        self.refresh()

    def _on_part(self, rank: int) -> None:
        with self.reporting_errors():
            self.logic.choose_part(self._chosen(), rank)

    def _look(self, nodes: DesignNodes) -> None:
        design = self.logic.result(nodes)
        show_sections(nodes, design, height=30.0)
        look_at_tooth(self.logic.scene, design.case.segmentation, nodes.tooth)

    def _place(self, nodes: DesignNodes) -> None:
        self.logic.clear_implant(nodes)
        start_placing(nodes.implant)
        self.ui.statusLabel.text = _("In a section, click the platform's centre, then a point on the axis above it.")

    def _export(self) -> None:
        files = self.logic.save_report(self._chosen(), self.ui.exportPath.currentPath)
        self.open(next(path for path in files if path.suffix == ".html"))

    def _run_batch(self) -> None:
        paths = self.ui.batchInputPath.currentPath, self.ui.batchOutputPath.currentPath
        # How the implant shows differs from case to case, so only the list says that.
        self.run(lambda: self.logic.design_cases_steps(*paths, **self._options()), self.report_study)


def _choices(prompt: str, names: Iterable[str]) -> list[tuple[str, str]]:
    """No implant is the default, since a part for another connection does not fit."""
    return [(f"{prompt}…", ""), *((name, name) for name in names)]


def _table(rows: Iterable[Sequence[str]]) -> str:
    cells = ("".join(f"<td>{escape(cell)}&nbsp;&nbsp;</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"
