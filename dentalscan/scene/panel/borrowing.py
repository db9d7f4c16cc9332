"""Changing the user's layout and display settings for a while, and putting them back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slicer import vtkMRMLNode


# A value for each (node, name), where the node has the methods Get<name> and Set<name>.
Properties = Mapping[tuple["vtkMRMLNode", str], object]


class Borrowed:
    """Properties of nodes that a module holds while it is open. One that the user changes meanwhile stays theirs."""

    def __init__(self) -> None:
        self._own: dict[tuple[vtkMRMLNode, str], object] = {}
        self._held: Properties = {}

    def hold(self, wanted: Properties) -> None:
        """Set these properties, and give back every other."""
        held, self._held = self._held, dict(wanted)
        for key in held.keys() - wanted.keys():
            own = self._own.pop(key)
            if key[0].GetScene() and _get(*key) == held[key]:
                _set(*key, own)
        for key, value in wanted.items():
            if key not in held or held[key] != value:
                self._own.setdefault(key, _get(*key))
                _set(*key, value)

    def give_back(self) -> None:
        """Put everything back as it was."""
        self.hold({})


def _get(node: vtkMRMLNode, name: str) -> object:
    return getattr(node, f"Get{name}")()


def _set(node: vtkMRMLNode, name: str, value: object) -> None:
    if _get(node, name) != value:
        getattr(node, f"Set{name}")(value)
