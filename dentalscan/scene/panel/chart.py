"""The tooth chart: both arches as rows of buttons, with the patient's right on the left."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

import qt

from dentalscan.scene.application import _
from dentalscan.scene.mrml.teeth import Status, full_name, status_text
from dentalscan.teeth.notation import COLOURS, label
from dentalscan.teeth.numbers import ARCH, JAWS, SLOTS, successor

if TYPE_CHECKING:
    from qt import QPushButton, QWidget


# Each status has a mark as well as a colour.
_MARKS = {"present": "●", "doubtful": "?", "missing": "✕", None: ""}
_STYLES = {
    "present": "color: black; background: {colour}; border: 1px solid gray",
    "doubtful": "color: black; background: {colour}; border: 2px solid red",
    "missing": "color: palette(window-text); background: transparent; border: 1px dashed gray",
    None: "color: gray; background: transparent; border: none",
}


class ToothChart:
    """Fills an empty widget. `clicked` is called with an FDI number.

    `buttons` are by permanent number. A primary tooth takes its successor's button, unless that is there too.
    """

    def __init__(self, frame: QWidget, clicked: Callable[[int], None]) -> None:
        self.selected: int | None = None
        self.buttons: dict[int, QPushButton] = {}
        self._shown: object = None
        self._primary: dict[int, int] = {}
        grid = qt.QGridLayout(frame)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(1)
        grid.setColumnMinimumWidth(SLOTS // 2, 5)
        for row, jaw in enumerate(JAWS):
            for slot, number in enumerate(ARCH[jaw]):
                button = self.buttons[number] = qt.QPushButton()
                button.checkable = True
                button.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
                button.connect("clicked()", lambda number=number: clicked(self._primary.get(number) or number))
                grid.addWidget(button, row, slot + (slot >= SLOTS // 2))
        grid.setVerticalSpacing(2)
        legend = qt.QHBoxLayout()
        legend.addWidget(qt.QLabel(_("Patient's right")))
        legend.addStretch(1)
        legend.addWidget(qt.QLabel(_("? doubtful   ✕ missing")))
        legend.addStretch(1)
        legend.addWidget(qt.QLabel(_("Patient's left")))
        grid.addLayout(legend, len(JAWS), 0, 1, SLOTS + 1)

    def show(self, statuses: Mapping[int, Status], notation: str, clickable: tuple[int, ...]) -> None:
        """Mark the teeth. A place without a status was not scanned."""
        if self._shown == (statuses, notation, clickable):
            return
        self._shown = statuses, notation, clickable
        self._primary = {successor(number): number for number in statuses if successor(number) not in statuses}
        for permanent, button in self.buttons.items():
            number = self._primary.get(permanent, permanent)
            status = statuses.get(number)
            style = _STYLES[status].format(colour="#{:02x}{:02x}{:02x}".format(*COLOURS[number]))
            button.text = f"{label(number, notation)}\n{_MARKS[status]}"
            button.toolTip = f"{full_name(number, notation)}: {status_text(status)}"
            button.accessibleName = button.toolTip
            button.enabled = permanent in clickable
            button.styleSheet = (
                f"QPushButton {{ {style}; border-radius: 4px; padding: 0; font-size: 11px; min-width: 0 }}"
                "QPushButton:checked { color: black; background: #ffd91a; border: 2px solid black; font-weight: bold }"
            )
        self.select(self.selected if successor(self.selected or 0) in clickable else None)

    def select(self, number: int | None, others: Collection[int] = ()) -> None:
        """Make one tooth the chosen one, or none, and light it up with any `others`."""
        self.selected = number
        for tooth, button in self.buttons.items():
            button.checked = tooth == successor(number or 0) or tooth in others
