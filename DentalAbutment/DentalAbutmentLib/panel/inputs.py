"""The panel's inputs, as arguments for the logic and back."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from DentalAbutmentLib.nodes import DesignNodes
from dentalscan.abutment.implant.sources.library import AXES
from dentalscan.abutment.implant.sources.probe import parse_probe
from dentalscan.abutment.measure.sections import SIDES
from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.parts.rules import load_rules
from dentalscan.abutment.words import side_name
from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _
from dentalscan.scene.mrml.nodes import find_child
from dentalscan.scene.panel.settings import fill, silently
from dentalscan.scene.panel.working import Form

if TYPE_CHECKING:
    from qt import QLineEdit, QWidget
    from slicer import vtkMRMLModelNode


_WITH_ROTATION = ("scan body", "laboratory")


class InputWidgets:
    """Reads and fills the widgets. The implant, its position and its crown are one tooth's, and the rest the jaw's."""

    def __init__(self, ui: Form) -> None:
        self._ui = ui
        self.depths = {side: getattr(ui, f"{side}Edit") for side in SIDES}
        self._frames = {"profile": ui.probeFrame, "scan body": ui.scanBodyFrame, "healing": ui.healingFrame}
        self._frames["laboratory"] = ui.laboratoryFrame
        self.problem = ""
        sources = [(_("Open funnel"), "profile"), (_("Scan body"), "scan body"), (_("Healing abutment"), "healing")]
        fill(ui.sourceBox, [*sources, (_("exocad file"), "laboratory")])
        fill(ui.scanBodyAxisBox, [(_("Axis…"), ""), *((axis, axis) for axis in AXES)])
        fill(ui.retentionBox, [(_("The safer one"), ""), (_("Cement"), "cement"), (_("Screw"), "screw")])
        self._read_lists()
        for path in (ui.cataloguePath, ui.rulesPath):
            path.connect("currentPathChanged(QString)", self._read_lists)
        for side, field in self.depths.items():
            field.connect("textChanged(QString)", self._clearing_others(side))
        self.position_widgets = [ui.sourceBox, ui.scanBodyPath, ui.scanBodyAxisBox, ui.laboratoryPath, ui.interfacePath]
        self.position_widgets += [ui.healingDiameterSpin, ui.healingHeightSpin, *self.depths.values()]
        self.implant_widgets = [ui.implantBox, ui.retentionBox, ui.materialBox]

    def show(self, tooth: int | None) -> None:
        """Show the fields that the chosen source of the position needs."""
        ui, source = self._ui, self._ui.sourceBox.currentData
        for name, frame in self._frames.items():
            frame.visible = name == source
        needs_tissue = source != "profile" or ui.tissueSelector.currentNode() is not None
        ui.tissueSelector.visible = ui.tissueSelectorLabel.visible = needs_tissue
        ui.interfaceFrame.visible = source in _WITH_ROTATION
        for side in SIDES:
            getattr(ui, f"{side}Label").text = side_name(side, tooth) if tooth else side

    def scans(self) -> dict[str, vtkMRMLModelNode | None]:
        """The jaw's other scans."""
        ui = self._ui
        return {"antagonist": ui.antagonistSelector.currentNode(), "tissue_scan": ui.tissueSelector.currentNode()}

    def files(self) -> dict[str, str | None]:
        """The clinic's own catalogue, rules and weights."""
        paths = {
            "catalogue": self._ui.cataloguePath,
            "rules": self._ui.rulesPath,
            "weights": self._ui.abutmentWeightsPath,
        }
        return {name: widget.currentPath or None for name, widget in paths.items()}

    def implant(self) -> dict[str, str | None]:
        """The implant and its crown."""
        ui = self._ui
        system, series = json.loads(ui.implantBox.currentData)
        crown = {"retention": ui.retentionBox.currentData or None, "crown_material": ui.materialBox.currentData}
        return {"system": system, "series": series} | crown

    def position(self) -> dict[str, Any]:
        """What shows the implant's position. `require_complete` says whether that is complete."""
        ui = self._ui
        probe = next(((side, field.text) for side, field in self.depths.items() if field.text.strip()), None)
        sources: dict[str, dict[str, Any]] = {
            "profile": {"probe": probe},
            "scan body": {
                "scan_body": ui.scanBodyPath.currentPath,
                "scan_body_axis": ui.scanBodyAxisBox.currentData or None,
            },
            "healing": {"healing_abutment": (ui.healingDiameterSpin.value, ui.healingHeightSpin.value)},
            "laboratory": {"implant_positions": ui.laboratoryPath.currentPath},
        }
        source = ui.sourceBox.currentData
        return sources[source] | (
            {"interface": ui.interfacePath.currentPath or None} if source in _WITH_ROTATION else {}
        )

    def jaw_values(self, nodes: DesignNodes) -> list[tuple[QWidget, object]]:
        """Each of the jaw's widgets with the value that a design was made from."""
        ui, request = self._ui, nodes.read("request")
        return [
            (ui.cataloguePath, request["catalogue"] or ""),
            (ui.rulesPath, request["rules"] or ""),
            (ui.antagonistSelector, nodes.companions.get("antagonist")),
            (ui.tissueSelector, nodes.companions.get("tissue_scan")),
        ]

    def own_values(self, nodes: DesignNodes) -> list[tuple[QWidget, object]]:
        """Likewise the widgets of one implant. A probe depth no longer holds once the implant has been moved."""
        ui, request, paths = self._ui, nodes.read("request"), nodes.read("paths") or {}
        diameter, height = request["healing_abutment"] or (0.0, 0.0)
        side, depth = (not nodes.is_moved and request.get("probe")) or (None, 0.0)
        if find_child(nodes.parameters, "scan body"):
            source = "scan body"
        elif request["healing_abutment"]:
            source = "healing"
        else:
            source = "laboratory" if paths.get("implant_positions") else "profile"
        return [
            (ui.implantBox, implant_value(*map(nodes.parameters.GetParameter, ("system", "series")))),
            (ui.retentionBox, request["retention"] or ""),
            (ui.materialBox, request["crown_material"]),
            (ui.sourceBox, source),
            (ui.scanBodyPath, paths.get("scan_body", "")),
            (ui.scanBodyAxisBox, paths.get("scan_body_axis", "")),
            (ui.laboratoryPath, paths.get("implant_positions", "")),
            (ui.interfacePath, paths.get("interface", "")),
            (ui.healingDiameterSpin, diameter),
            (ui.healingHeightSpin, height),
            *((field, _typed(field, depth) if name == side else "") for name, field in self.depths.items()),
        ]

    def _clearing_others(self, side: str) -> Callable[[str], None]:
        """One side's depth is used, so no other may stand in the panel."""

        def clear(text: str) -> None:
            for other in self.depths.keys() - {side} if text else ():
                with silently(self.depths[other]):
                    self.depths[other].text = ""

        return clear

    def _read_lists(self) -> None:
        """Offer the catalogue's implants and the rules' materials. A half-typed path is no cause for a dialog."""
        ui, self.problem = self._ui, ""
        try:
            systems = load_catalogue(ui.cataloguePath.currentPath or None).series
            materials = load_rules(ui.rulesPath.currentPath or None).crown_thickness
        except DentalScanError as error:
            self.problem = str(error)
            return
        names = [(system, series) for system, each in systems.items() for series in each]
        # No implant is the default, since a part for another connection does not fit.
        implants = [(" ".join(name), implant_value(*name)) for name in names]
        fill(ui.implantBox, [(_("Implant…"), implant_value(None, None)), *implants])
        fill(ui.materialBox, [(material, material) for material in materials])


def _typed(field: QLineEdit, depth: float) -> str:
    """A depth as the user is typing it, such as "2,0", or else in short."""
    with contextlib.suppress(DentalScanError):
        if parse_probe(("buccal", field.text)).mm == depth:
            return field.text
    return f"{depth:g}"


def implant_value(system: str | None, series: str | None) -> str:
    """What the list of implants keeps for one."""
    return json.dumps([system or None, series or None])


def require_complete(position: dict[str, Any]) -> dict[str, Any]:
    """Return the source of a position, or ask for what it lacks."""
    if position.get("scan_body") == "":
        raise DentalScanError(_("Choose the scan body's library file"))
    if position.get("implant_positions") == "":
        raise DentalScanError(_("Choose the laboratory's .constructionInfo file"))
    if 0 in position.get("healing_abutment", ()):
        raise DentalScanError(_("Give the healing abutment's diameter and height"))
    return position
