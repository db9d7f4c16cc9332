"""Reacting to what happens in a scene."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeAlias

from dentalscan.scene.application import soon
from dentalscan.scene.mrml.nodes import memory

if TYPE_CHECKING:
    from slicer import vtkMRMLNode, vtkMRMLScene

    Subject: TypeAlias = vtkMRMLNode | vtkMRMLScene


def open_panels(scene: vtkMRMLScene) -> set[int]:
    """The ids of the panels that are showing a scene now."""
    return memory(scene).setdefault("open panels", set())


def observe_once(subject: Subject, event: int, action: Callable[[Subject], None]) -> None:
    """Call `action(subject)` at each event, however often this is asked for."""
    observed = memory(subject).setdefault("observed", set())
    if (event, action) not in observed:
        observed.add((event, action))
        subject.AddObserver(event, functools.partial(_react, action))


def after_removals(scene: vtkMRMLScene, action: Callable[[Subject], None]) -> None:
    """Call `action(scene)` after nodes have been deleted.

    It waits until the deleting is over, since Slicer loops for ever if part of a branch goes while it deletes the rest.
    """
    memory(scene).setdefault("after removals", {})[action] = None
    observe_once(scene, scene.NodeRemovedEvent, _on_removal)


def _on_removal(scene: vtkMRMLScene) -> None:
    def act() -> None:
        try:
            for action in memory(scene)["after removals"]:
                _react(action, scene, "")
        finally:
            memory(scene)["removing"] = False

    if not memory(scene).get("removing"):
        memory(scene)["removing"] = True
        soon(act)


def _react(action: Callable[[Subject], None], subject: Subject, _event: str) -> None:
    if subject is None:  # A scene that is being destroyed.
        return
    scene = subject if subject.IsA("vtkMRMLScene") else subject.GetScene()
    if scene is not None and not scene.IsClosing() and not scene.IsImporting():
        action(subject)


class Observers:
    """Observers that are removed together. Slicer's mixin would keep each node that it ever observed in memory."""

    def __init__(self) -> None:
        self._tags: list[tuple[Subject, int]] = []

    def add(
        self, subject: Subject, events: Iterable[int | str], action: Callable[..., None], priority: float = 0.0
    ) -> None:
        """Call `action(subject, event)` at each of these events."""
        self._tags += [(subject, subject.AddObserver(event, action, priority)) for event in events]

    def clear(self) -> None:
        """Remove them all."""
        while self._tags:
            subject, tag = self._tags.pop()
            subject.RemoveObserver(tag)
