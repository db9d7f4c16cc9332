"""The panel's Result: the recommendation and this case's warnings, with the details folded below."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from DentalAbutmentLib.nodes import DesignNodes
from dentalscan.scene.application import _
from dentalscan.scene.mrml.nodes import table_rows
from dentalscan.scene.mrml.teeth import full_name
from dentalscan.scene.panel.settings import fill
from dentalscan.scene.panel.working import Form

if TYPE_CHECKING:
    from qt import QLabel


_MARGINS_PIXELS = 28  # of a section, with a scroll bar beside it


def show_result(ui: Form, designs: Mapping[int, DesignNodes], nodes: DesignNodes | None, notation: str) -> None:
    """Show one of a jaw's designs, or none."""
    record = (nodes and nodes.read("record")) or {}
    text = nodes.parameters.GetParameter if nodes else lambda _name: ""
    ui.resultFrame.visible = nodes is not None
    fill(ui.toothBox, [(full_name(tooth, notation), tooth) for tooth in sorted(designs)], nodes and nodes.tooth)
    ui.exportButton.enabled = ui.sectionsButton.enabled = bool(record)
    ui.foundButton.enabled = bool(nodes and nodes.is_moved)
    implant = f"{text('system')} {text('series')}: " if text("system") and not text("part") else ""
    ui.summaryLabel.text = implant + text("summary") if record else _("No result")
    warnings = [f"⚠ {warning}" for warning in record.get("warnings", ())]
    ui.warningsLabel.text = "\n".join(warnings) if record else text("problem")
    ui.warningsLabel.visible = bool(ui.warningsLabel.text)
    show_whole(ui, ui.valuesLabel, html_table(table_rows(nodes.table)) if nodes and record and nodes.table else "")
    show_whole(ui, ui.checksLabel, html_table(nodes.read("checks")) if nodes and record else "")
    show_whole(ui, ui.notesLabel, "\n".join(record.get("notes", ())))
    labels = [row[0] for row in table_rows(nodes.parts)] if nodes and nodes.parts else []
    fill(ui.partBox, [(label, label) for label in labels], chosen=text("part"))


def show_whole(ui: Form, label: QLabel, text: str) -> None:
    """Set a wrapping label in a folding section, which would otherwise cut its last lines off."""
    if text != label.text:
        label.minimumHeight = 0
        label.text = text
        label.minimumHeight = max(label.heightForWidth(ui.applyButton.parentWidget().width - _MARGINS_PIXELS), 0)


def html_table(rows: Iterable[Sequence[str]]) -> str:
    """Rows of plain text, for a label."""
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return '<table cellspacing="4">' + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"
