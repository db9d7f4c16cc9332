"""The views for an abutment: the 3D view, and the two sections through the implant."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from DentalAbutmentLib.display import SECTION_VIEWS
from DentalAbutmentLib.nodes import DesignNodes
from dentalscan.abutment.words import SECTION_SIDES, side_name
from dentalscan.scene.application import _
from dentalscan.scene.mrml.nodes import nodes_of, placed_points
from dentalscan.scene.panel.borrowing import Properties
from dentalscan.scene.panel.captions import Caption

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLNode, vtkMRMLScene


LAYOUT = 61_002
_SECTION = '<item><view class="vtkMRMLSliceNode" singletontag="{name}"/></item>'
_DESCRIPTION = f"""<layout type="horizontal" split="true">
<item splitSize="500"><view class="vtkMRMLViewNode" singletontag="1"><property name="viewlabel" action="default">1</property></view></item>
<item splitSize="500"><layout type="vertical">{"".join(_SECTION.format(name=name) for name in SECTION_VIEWS)}</layout></item>
</layout>"""  # noqa: E501
# The lengths that each section shows, and its sides from left to right.
_LENGTHS = {
    "buccolingual": ("tissue_height_buccal", "tissue_height_lingual", "ridge_width"),
    "mesiodistal": ("tissue_height_mesial", "tissue_height_distal", "mesiodistal_gap"),
}
_IN_BOTH = ("restorative_space", "space_above_ridge")
_PINK = (1.0, 0.6, 0.9)


def register_layout(scene: vtkMRMLScene) -> None:
    """Teach Slicer the module's layout. A second call changes nothing."""
    for node in nodes_of(scene, "vtkMRMLLayoutNode"):
        if not node.IsLayoutDescription(LAYOUT):
            node.AddLayoutDescription(LAYOUT, _DESCRIPTION)


def design_properties(designs: Collection[DesignNodes], chosen: DesignNodes | None, fade_others: bool) -> Properties:
    """The sections outline the design's scans, and captions take the place of Slicer's own labels."""
    wanted: dict[tuple[vtkMRMLNode, str], object] = {}
    for folder in filter(None, (each.folder for each in designs)):
        wanted[folder, "Visibility"] = True
    if chosen is None:
        return wanted
    for model in (chosen.scan, *chosen.companions.values()):
        display = model.GetDisplayNode()
        wanted |= {(display, "Visibility"): True, (display, "Visibility2D"): True}
        wanted[display, "SliceIntersectionThickness"] = 2
        wanted[display, "Visibility3D"] = model is chosen.scan or fade_others
    if chosen.implant:
        wanted[chosen.implant.GetDisplayNode(), "PointLabelsVisibility"] = False
    return wanted


def section_captions(nodes: DesignNodes | None) -> dict[str, list[Caption]]:
    """Each section's lengths, drawn as they project onto it, and the names of its sides."""
    if nodes is None:
        waiting = Caption(_("A section through the implant appears after Apply"), np.array([0.5, 0.5, 0]), fixed=True)
        return {view: [waiting] for view in SECTION_VIEWS}
    lines, captions = nodes.lines, {}
    for view, plane in SECTION_VIEWS.items():
        shown = [lines[name] for name in (*_LENGTHS[plane], *_IN_BOTH) if name in lines]
        captions[view] = [*_sides(nodes.tooth, plane), *map(_length, shown), *handle_captions(nodes)]
    return captions


def _length(line: vtkMRMLMarkupsNode) -> Caption:
    ends, texts = placed_points(line), [line.GetNthControlPointLabel(index) for index in (0, 1)]
    start, end = ends[::-1] if texts[0] else ends
    return Caption(max(texts), end, line.GetDisplayNode().GetSelectedColor(), beside=True, start=start)


def handle_captions(nodes: DesignNodes) -> list[Caption]:
    """The names of the two points that the user can drag."""
    if (line := nodes.implant) is None:
        return []
    return [
        Caption(line.GetNthControlPointLabel(index), at, _PINK, beside=True) for index, at in enumerate(nodes.handles)
    ]


def _sides(tooth: int, plane: str) -> list[Caption]:
    return [
        Caption(side_name(side, tooth), np.array([x, 0.0, 0.0]), fixed=True)
        for x, side in enumerate(SECTION_SIDES[plane])
    ]
