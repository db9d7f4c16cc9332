"""A design is withdrawn as soon as the user changes one of its inputs in the panel, and then made again."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from DentalAbutmentLib.nodes import DesignNodes
from DentalAbutmentLib.panel.inputs import require_complete
from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _
from dentalscan.scene.background.task import Steps

if TYPE_CHECKING:
    from DentalAbutmentLib.panel.widget import DentalAbutmentWidget

_PAUSE_MILLISECONDS = 400  # for the next keystroke or turn of the wheel


@dataclass(frozen=True)
class InputState:
    """The panel's inputs: those of all the `jaw`'s implants, and the shown one's `implant` and `position`."""

    jaw: dict[str, Any]
    implant: dict[str, Any]
    position: dict[str, Any]


class Revisions:
    """Each withdrawn design keeps the changes that it still owes, so a failed run is tried again at the next change."""

    def __init__(self, panel: "DentalAbutmentWidget") -> None:
        self._panel = panel
        self._known: InputState | None = None
        self._owed: dict[DesignNodes, dict[str, Any]] = {}
        self._refused: set[DesignNodes] = set()
        self._timer = panel.new_timer(_PAUSE_MILLISECONDS, self._run)

    @property
    def waiting(self) -> bool:
        """Whether a run is about to start."""
        return self._timer.active

    def owes(self, nodes: DesignNodes) -> bool:
        """Whether a design has yet to take in a change."""
        return nodes in self._owed

    def state(self) -> InputState:
        """The inputs as they are now."""
        inputs = self._panel.inputs
        return InputState(inputs.scans() | inputs.files(), inputs.implant(), inputs.position())

    def agree(self, state: InputState) -> None:
        """Note the inputs that the shown design has, or owes."""
        self._known = state

    def forget(self) -> None:
        """The scene has gone."""
        self._known, self._owed, self._refused = None, {}, set()
        self._timer.stop()

    def notice(self, shown: Sequence[DesignNodes]) -> None:
        """Withdraw the designs that the inputs no longer describe."""
        before, now = self._known, self.state()
        if before is None or now == before:
            return
        self._known = now
        for nodes in self._panel.designs.values():
            changes = dict(now.jaw) if now.jaw != before.jaw else {}
            if nodes in shown and (now.implant, now.position) != (before.implant, before.position):
                changes |= now.implant | ({"position": now.position} if now.position != before.position else {})
            if changes:
                self._owe(nodes, changes)
                self._timer.start()

    def catch_up(self) -> None:
        """Make those designs again that were left waiting when a scan changed."""
        for nodes in self._panel.designs.values():
            if nodes.read("postponed"):
                self._owe(nodes, {})
                self._timer.start()

    def start(self, nodes: DesignNodes, position: dict[str, Any] | None = None) -> None:
        """Make a design again now, with the inputs as they are. Unless a `position` is given, the implant stays."""
        now = self.state()
        self._owe(nodes, now.jaw | now.implant | ({"position": position} if position else {}))
        self._run()

    def drop_own_changes(self, nodes: DesignNodes) -> None:
        """Keep only what a design owes to the jaw's inputs, since the panel no longer shows the rest."""
        self._owed[nodes] = {name: value for name, value in self._owed[nodes].items() if name in self.state().jaw}

    def _owe(self, nodes: DesignNodes, changes: dict[str, Any]) -> None:
        self._owed[nodes] = self._owed.get(nodes, {}) | changes
        self._refused.discard(nodes)
        self._panel.logic.withdraw(nodes, _("An input has changed. If no new result follows, press Apply."))

    def _run(self) -> None:
        panel = self._panel
        due = [nodes for nodes in panel.designs.values() if nodes in self._owed and nodes not in self._refused]
        if due and panel.task:
            self._timer.start()
        elif due:
            job = due[0], self._owed[due[0]]
            panel.run(partial(self._steps, *job), partial(self._end, *job), partial(self._end, *job))

    def _steps(self, nodes: DesignNodes, changes: dict[str, Any]) -> Steps[None]:
        panel = self._panel
        require_complete(changes.get("position", {}))
        options = {"weights": panel.inputs.files()["weights"], "device": panel.ui.deviceBox.currentData} | changes
        yield from panel.logic.revise_steps(nodes, **options)

    def _end(self, nodes: DesignNodes, changes: dict[str, Any], error: DentalScanError | None) -> None:
        if nodes.parameters.GetScene() is None:
            del self._owed[nodes]
        elif self._owed[nodes] is not changes:  # The user has changed more meanwhile.
            self._owe(nodes, {})
        elif error:
            self._refused.add(nodes)
            self._panel.logic.withdraw(nodes, str(error))
        else:
            del self._owed[nodes]
            self._panel.on_revised(nodes)
        if self._owed.keys() - self._refused:
            self._timer.start()
