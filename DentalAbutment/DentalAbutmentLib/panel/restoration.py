"""The panel's section for the crown and the custom abutment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from DentalAbutmentLib.edits import settings_of
from DentalAbutmentLib.nodes import DesignNodes
from DentalAbutmentLib.panel.result import html_table, show_whole
from dentalscan.abutment.restoration.custom.settings import CHAMFER_RANGE, DEPTH_RANGE, DEPTHS, TAPER_RANGE
from dentalscan.abutment.restoration.restoration import SOLIDS
from dentalscan.abutment.words import side_name
from dentalscan.scene.application import _, one_frame
from dentalscan.scene.panel.borrowing import Properties
from dentalscan.scene.panel.settings import fill, silently

if TYPE_CHECKING:
    from slicer import vtkMRMLNode

    from DentalAbutmentLib.panel.widget import DentalAbutmentWidget

_TICKS = 20  # to the millimetre or degree
_SEE_THROUGH = 0.45


class RestorationSection:
    """It shows the settings of the design that is shown, and edits them at once."""

    def __init__(self, panel: DentalAbutmentWidget) -> None:
        self._panel, self._ui = panel, (ui := panel.ui)
        self._offered: set[DesignNodes] = set()
        ranges = dict.fromkeys(DEPTHS, DEPTH_RANGE) | {"taper": TAPER_RANGE, "chamfer": CHAMFER_RANGE}
        self._sliders = {name: getattr(ui, f"{name}Slider") for name in ranges}
        for name, slider in self._sliders.items():
            slider.setRange(*(round(_TICKS * limit) for limit in ranges[name]))
            slider.connect("valueChanged(int)", lambda _value, name=name: self._on_slider(name))
        fill(ui.profileBox, [(_("Concave"), "concave"), (_("Straight"), "straight"), (_("Convex"), "convex")])
        fill(ui.abutmentBox, [(_("Custom abutment"), "custom"), (_("Stock part"), "stock")])
        crowns = [(_("Crown with clearance"), "clearance"), (_("See-through crown"), "faded"), (_("No crown"), "")]
        fill(ui.crownBox, crowns)
        ui.profileBox.connect("currentIndexChanged(int)", lambda: self._edit(profile=ui.profileBox.currentData))
        for box in (ui.abutmentBox, ui.crownBox):
            box.connect("currentIndexChanged(int)", panel.refresh)
        ui.restorationSection.connect("contentsCollapsed(bool)", panel.refresh_soon)
        panel.on_click(ui.proposalButton, lambda: panel.logic.reset_restoration(panel.chosen()))
        panel.on_click(ui.solidsButton, lambda: panel.save(SOLIDS))

    @property
    def is_open(self) -> bool:
        """Whether the views show the crown and the custom abutment."""
        return not self._ui.restorationSection.collapsed

    def forget(self) -> None:
        """The scene has gone."""
        self._offered.clear()
        self._ui.restorationSection.collapsed = True

    def show_state(self, nodes: DesignNodes | None) -> None:
        """Show a design's settings and how its custom abutment came out. It opens itself if no stock part fits."""
        ui, record = self._ui, nodes and nodes.read("record")
        if nodes is None:
            return
        if record and record.get("nearest_rejected") and not record["parts"] and nodes not in self._offered:
            self._offered.add(nodes)
            ui.restorationSection.collapsed = False
        if not self.is_open:
            return
        if record and not nodes.read("restored"):
            self._panel.logic.show_restoration(nodes)
        settings, outcome = settings_of(nodes), nodes.read("restoration")
        values = DEPTHS | dict(settings.depths) | {"taper": settings.taper, "chamfer": settings.chamfer}
        for name, slider in self._sliders.items():
            with silently(slider):
                slider.value = round(_TICKS * values[name])
            title = (
                side_name(name, nodes.tooth) if name in DEPTHS else {"taper": _("taper"), "chamfer": _("chamfer")}[name]
            )
            # Until a depth is set, the margin may lie deeper than its slider, or where it was drawn.
            automatic = name in DEPTHS and (name not in settings.depths or settings.margin is not None)
            amount = f"{values[name]:g}°" if name == "taper" else f"{values[name]:g}"
            getattr(ui, f"{name}Value").text = title if automatic else f"{title} {amount}"
        with silently(ui.profileBox):
            ui.profileBox.currentIndex = ui.profileBox.findData(settings.profile)
        ui.solidsButton.enabled = bool(outcome)
        show_whole(ui, ui.customLabel, _verdict(outcome) if outcome else "")
        show_whole(
            ui, ui.customValuesLabel, html_table(outcome["rows"]) + html_table(outcome["checks"]) if outcome else ""
        )

    def shown_nodes(self, nodes: DesignNodes, is_chosen: bool) -> list[vtkMRMLNode | None]:
        """What stands on an implant in the views, with its handles if it is the chosen one."""
        if not self.is_open:
            return [nodes.preview]
        custom, crown = self._ui.abutmentBox.currentData == "custom", bool(self._ui.crownBox.currentData)
        handles = is_chosen and nodes.read("record")
        return [
            nodes.custom if custom else nodes.preview,
            *([nodes.crown] if crown else []),
            *([nodes.margin] if handles and custom else []),
            *([nodes.crown_handle] if handles and crown else []),
        ]

    def properties(self, nodes: DesignNodes) -> Properties:
        """How the chosen implant's crown is drawn."""
        wanted: dict[tuple[vtkMRMLNode, str], object] = {}
        if nodes.crown and self._ui.crownBox.currentData == "faded":
            display = nodes.crown.GetDisplayNode()
            wanted |= {(display, "Opacity"): _SEE_THROUGH, (display, "ScalarVisibility"): False}
        if nodes.crown_handle:
            wanted[nodes.crown_handle.GetDisplayNode(), "PointLabelsVisibility"] = False
        return wanted

    def _on_slider(self, name: str) -> None:
        values = {each: slider.value / _TICKS for each, slider in self._sliders.items()}
        self._edit(**{"depths": {side: values[side] for side in DEPTHS}} if name in DEPTHS else {name: values[name]})

    def _edit(self, **changes: Any) -> None:
        with self._panel.reporting_errors(), one_frame():
            self._panel.logic.edit_abutment(self._panel.chosen(), **changes)
            self._panel.refresh()


def _verdict(outcome: dict[str, Any]) -> str:
    if outcome["problem"]:
        return _("No custom abutment is sound: {problem}.").format(problem=outcome["problem"].rstrip("."))
    connection = _("It is built on the interface.") if outcome["connected"] else _("It has no connection.")
    warnings = [f"⚠ {reason[:1].upper()}{reason[1:]}." for status, reason in outcome["checks"] if status == "warn"]
    return "\n".join([f"{_('The custom abutment meets its limits.')} {connection}", *warnings])
