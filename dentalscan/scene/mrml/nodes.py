"""Nodes that belong to another node: finding, making and filling them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkTable

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLModelNode, vtkMRMLNode, vtkMRMLScene, vtkMRMLTableNode


# The result names its owner, not the reverse, so that a copy of a scan does not claim the original's results.
_OWNER, _ROLE = "DentalScan.owner", "DentalScan.role"
FOLDER = "folder"


def nodes_of(scene: vtkMRMLScene, kind: str) -> list[vtkMRMLNode]:
    """A scene's nodes of one class. `slicer.util.getNodesByClass` looks only in the application's scene."""
    return _matching(scene, kind, lambda node: node.IsA(kind))


def _matching(scene: vtkMRMLScene, question: str, answer: Callable[[vtkMRMLNode], bool]) -> list[vtkMRMLNode]:
    """The nodes with some property, remembered until nodes come or go. One step of a drag asks some fifty times."""
    version, known = memory(scene).get("index", (None, {}))
    if version != scene.GetNodes().GetMTime() or scene.IsImporting():
        known = {}
        memory(scene)["index"] = None if scene.IsImporting() else scene.GetNodes().GetMTime(), known
    if question not in known:
        known[question] = [node.GetID() for node in scene.GetNodes() if answer(node)]
    return [node for node in map(scene.GetNodeByID, known[question]) if node]


def owner_of(node: vtkMRMLNode) -> vtkMRMLNode:
    """The node that this one was made for, or None."""
    return node.GetNodeReference(_OWNER)


def role_of(node: vtkMRMLNode) -> str | None:
    """What a node is to its owner."""
    return node.GetAttribute(_ROLE)


def children(owner: vtkMRMLNode) -> list[vtkMRMLNode]:
    """The nodes that were made for `owner`."""
    name = owner.GetID()
    return _matching(owner.GetScene(), f"children of {name}", lambda node: node.GetNodeReferenceID(_OWNER) == name)


def descendants(owner: vtkMRMLNode) -> Iterator[vtkMRMLNode]:
    """The nodes that were made for `owner`, and those of its designs."""
    for node in children(owner):
        yield node
        if node.IsA("vtkMRMLScriptedModuleNode"):
            yield from descendants(node)


def find_child(owner: vtkMRMLNode, role: str) -> vtkMRMLNode | None:
    """The node that has this role for `owner`, or None."""
    return next((node for node in children(owner) if role_of(node) == role), None)


def child(
    owner: vtkMRMLNode, role: str, kind: str, name: str, style: Callable[[vtkMRMLNode], None] | None = None
) -> vtkMRMLNode:
    """The node that has this role for `owner`. A new one is styled, and listed under its owner or in its folder."""
    node = find_child(owner, role)
    if node is None:
        scene = owner.GetScene()
        node = _add_quietly(scene, kind, name)
        node.SetHideFromEditors(False)
        node.SetAttribute(_ROLE, role)
        node.SetNodeReferenceID(_OWNER, owner.GetID())
        memory(scene).pop("index", None)
        list_under(node, owner if role == FOLDER else find_child(owner, FOLDER) or owner)
        if node.IsA("vtkMRMLDisplayableNode"):
            node.CreateDefaultDisplayNodes()
        if style:
            style(node)
    return node


def list_under(node: vtkMRMLNode, parent: vtkMRMLNode) -> None:
    """Put a node under another in the Data module's tree."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    item = hierarchy.GetItemByDataNode(parent) or hierarchy.CreateItem(hierarchy.GetSceneItemID(), parent)
    hierarchy.SetItemParent(hierarchy.GetItemByDataNode(node) or hierarchy.CreateItem(item, node), item)


def unlist(node: vtkMRMLNode) -> None:
    """Take a node out of the Data module's tree, but not out of the scene."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    if item := hierarchy.GetItemByDataNode(node):
        hierarchy.RemoveItem(item, False, False)


def _add_quietly(scene: vtkMRMLScene, kind: str, name: str) -> vtkMRMLNode:
    """Slicer sends the user's next clicks to any new markups node, even while they are placing another's points."""
    selection = scene.GetFirstNodeByClass("vtkMRMLSelectionNode")
    active = selection and (selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID())
    node = scene.AddNewNodeByClass(kind, name)
    if selection and selection.GetActivePlaceNodeID() == node.GetID():
        selection.SetReferenceActivePlaceNodeClassName(active[0])
        selection.SetActivePlaceNodeID(active[1])
    return node


def remove(node: vtkMRMLNode | None) -> None:
    """Take a node out of the scene, with its display and storage nodes. None is ignored."""
    if node is not None and (scene := node.GetScene()):
        unlist(node)
        helpers = [node.GetNodeReference(role) for role in ("display", "storage")]
        for each in filter(None, [node, *helpers]):
            if each.GetScene():
                scene.RemoveNode(each)


def remove_with_results(owner: vtkMRMLNode) -> None:
    """Take a node out of the scene, and all that was made for it."""
    for node in [*descendants(owner)][::-1]:
        remove(node)
    remove(owner)


def release(node: vtkMRMLNode) -> None:
    """Leave a node to the user: it will be neither updated nor replaced."""
    node.RemoveNodeReferenceIDs(_OWNER)
    node.RemoveAttribute(_ROLE)
    memory(node.GetScene()).pop("index", None)


def share_transform(node: vtkMRMLNode, model: vtkMRMLModelNode) -> None:
    """Put a node under the same transform as the model."""
    if node.GetTransformNodeID() != model.GetTransformNodeID():
        node.SetAndObserveTransformNodeID(model.GetTransformNodeID())


def set_points(markups: vtkMRMLMarkupsNode, points: np.ndarray, labels: Sequence[str] = ()) -> None:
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


def placed_points(markups: vtkMRMLMarkupsNode) -> np.ndarray:
    """(N, 3) world positions of the control points, less one that is still following the mouse."""
    indices = range(markups.GetNumberOfControlPoints())
    placed = [index for index in indices if markups.GetNthControlPointPositionStatus(index) == markups.PositionDefined]
    return np.array([tuple(markups.GetNthControlPointPositionWorld(index)) for index in placed]).reshape(-1, 3)


def fill_table(node: vtkMRMLTableNode, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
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


def table_rows(node: vtkMRMLTableNode) -> list[list[str]]:
    """A table node's cells."""
    columns = range(node.GetNumberOfColumns())
    return [[node.GetCellText(row, column) for column in columns] for row in range(node.GetNumberOfRows())]


def memory(node: vtkMRMLNode | vtkMRMLScene) -> dict[str, Any]:
    """Python values that last as long as a node or scene does and are not saved with it."""
    return vars(node).setdefault("dentalscan", {})
