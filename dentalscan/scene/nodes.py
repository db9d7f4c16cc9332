"""Nodes that belong to another node: finding, making, filling and observing them."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkTable

# The result names its owner, not the reverse, so that a copy of a scan does not claim the original's results.
_OWNER, _ROLE = "DentalScan.owner", "DentalScan.role"


def nodes_of(scene: Any, kind: str) -> list[Any]:
    """A scene's nodes of one class. `slicer.util.getNodesByClass` looks only in the application's scene."""
    return [node for node in scene.GetNodes() if node.IsA(kind)]


def owner_of(node: Any) -> Any:
    """The node that this one was made for, or None."""
    return node.GetNodeReference(_OWNER)


def role_of(node: Any) -> str | None:
    """What a node is to its owner."""
    return node.GetAttribute(_ROLE)


def children(owner: Any) -> list[Any]:
    """The nodes that were made for `owner`."""
    return [node for node in owner.GetScene().GetNodes() if node.GetNodeReferenceID(_OWNER) == owner.GetID()]


def descendants(owner: Any) -> Iterator[Any]:
    """The nodes that were made for `owner`, and those of its designs."""
    for node in children(owner):
        yield node
        if node.IsA("vtkMRMLScriptedModuleNode"):
            yield from descendants(node)


def find_child(owner: Any, role: str) -> Any:
    """The node that has this role for `owner`, or None."""
    return next((node for node in children(owner) if role_of(node) == role), None)


def child(owner: Any, role: str, kind: str, name: str, style: Callable[[Any], None] | None = None) -> Any:
    """The node that has this role for `owner`. A new one is listed under its owner and styled, once."""
    node = find_child(owner, role)
    if node is None:
        scene = owner.GetScene()
        node = _add_quietly(scene, kind, name)
        node.SetHideFromEditors(False)
        node.SetAttribute(_ROLE, role)
        node.SetNodeReferenceID(_OWNER, owner.GetID())
        hierarchy = scene.GetSubjectHierarchyNode()
        parent = hierarchy.GetItemByDataNode(owner) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), owner)
        hierarchy.SetItemParent(hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(parent, node), parent)
        if node.IsA("vtkMRMLDisplayableNode"):
            node.CreateDefaultDisplayNodes()
        if style:
            style(node)
    return node


def _add_quietly(scene: Any, kind: str, name: str) -> Any:
    """Slicer sends the user's next clicks to any new markups node, even while they are placing another's points."""
    selection = scene.GetFirstNodeByClass("vtkMRMLSelectionNode")
    active = selection and (selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID())
    node = scene.AddNewNodeByClass(kind, name)
    if selection and selection.GetActivePlaceNodeID() == node.GetID():
        selection.SetReferenceActivePlaceNodeClassName(active[0])
        selection.SetActivePlaceNodeID(active[1])
    return node


def remove(node: Any) -> None:
    """Take a node out of the scene, with its display and storage nodes. None is ignored."""
    if node is not None:
        scene = node.GetScene()
        hierarchy = scene.GetSubjectHierarchyNode()
        if item := hierarchy.GetItemByDataNode(node):
            hierarchy.RemoveItem(item, False, False)
        helpers = [node.GetNodeReference(role) for role in ("display", "storage")]
        for each in filter(None, [node, *helpers]):
            if each.GetScene():
                scene.RemoveNode(each)


def release(node: Any) -> None:
    """Leave a node to the user: it will be neither updated nor replaced."""
    node.RemoveNodeReferenceIDs(_OWNER)
    node.RemoveAttribute(_ROLE)


def share_transform(node: Any, model: Any) -> None:
    """Put a node under the same transform as the model."""
    if node.GetTransformNodeID() != model.GetTransformNodeID():
        node.SetAndObserveTransformNodeID(model.GetTransformNodeID())


def set_points(markups: Any, points: np.ndarray, labels: Sequence[str] = ()) -> None:
    """Make (N, 3) world points a markups node's control points."""
    with slicer.util.NodeModify(markups):
        while markups.GetNumberOfControlPoints() > len(points):
            markups.RemoveNthControlPoint(markups.GetNumberOfControlPoints() - 1)
        for index, point in enumerate(np.asarray(points, float).tolist()):
            if index < markups.GetNumberOfControlPoints():
                markups.SetNthControlPointPositionWorld(index, *point)
            else:
                markups.AddControlPointWorld(point)
        for index, label in enumerate(labels):
            markups.SetNthControlPointLabel(index, label)


def placed_points(markups: Any) -> np.ndarray:
    """(N, 3) world positions of the control points, less one that is still following the mouse."""
    indices = range(markups.GetNumberOfControlPoints())
    placed = [index for index in indices if markups.GetNthControlPointPositionStatus(index) == markups.PositionDefined]
    return np.array([tuple(markups.GetNthControlPointPositionWorld(index)) for index in placed]).reshape(-1, 3)


def fill_table(node: Any, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Replace a table node's contents with read-only text."""
    table, rows = vtkTable(), list(rows)
    for index, name in enumerate(columns):
        column = vtkStringArray()
        column.SetName(name)
        for row in rows:
            column.InsertNextValue(row[index])
        table.AddColumn(column)
    with slicer.util.NodeModify(node):
        node.SetAndObserveTable(table)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)


def table_rows(node: Any) -> list[list[str]]:
    """A table node's cells."""
    columns = range(node.GetNumberOfColumns())
    return [[node.GetCellText(row, column) for column in columns] for row in range(node.GetNumberOfRows())]


def memory(node: Any) -> dict[str, Any]:
    """Python values that last as long as a node or scene does and are not saved with it."""
    return vars(node).setdefault("dentalscan", {})


def observe_once(subject: Any, event: int, action: Callable[[Any], None]) -> None:
    """Call `action(subject)` at each event, however often this is asked for."""
    observed = memory(subject).setdefault("observed", set())
    if (event, action) not in observed:
        observed.add((event, action))
        subject.AddObserver(event, functools.partial(_react, action))


def _react(action: Callable[[Any], None], subject: Any, _event: str) -> None:
    scene = subject if subject.IsA("vtkMRMLScene") else subject.GetScene()
    if scene is not None and not scene.IsClosing() and not scene.IsImporting():
        action(subject)


class Observers:
    """Observers that are removed together. Slicer's mixin would keep each node that it ever observed in memory."""

    def __init__(self) -> None:
        self._tags: list[tuple[Any, int]] = []

    def add(
        self, subject: Any, events: Iterable[int | str], action: Callable[..., None], priority: float = 0.0
    ) -> None:
        """Call `action(subject, event)` at each of these events."""
        self._tags += [(subject, subject.AddObserver(event, action, priority)) for event in events]

    def clear(self) -> None:
        """Remove them all."""
        while self._tags:
            subject, tag = self._tags.pop()
            subject.RemoveObserver(tag)
