"""The nodes of one design. They belong to its parameter node, and are listed in a folder under the scan."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dentalscan.abutment.pose import ImplantPose, entered_pose
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.application import _
from dentalscan.scene.mrml.models import landmark_frame
from dentalscan.scene.mrml.nodes import (
    FOLDER,
    child,
    children,
    find_child,
    nodes_of,
    owner_of,
    placed_points,
    role_of,
    share_transform,
)

if TYPE_CHECKING:
    from slicer import (
        vtkMRMLFolderDisplayNode,
        vtkMRMLMarkupsClosedCurveNode,
        vtkMRMLMarkupsFiducialNode,
        vtkMRMLMarkupsLineNode,
        vtkMRMLModelNode,
        vtkMRMLNode,
        vtkMRMLScene,
        vtkMRMLScriptedModuleNode,
        vtkMRMLTableNode,
    )


FORMAT = 1
COMPANIONS = ("antagonist", "tissue_scan")
LINE = "line "
_DESIGN = "abutment "
_UNMOVED = 0.02  # mm within which the implant line still counts as lying where it was put


@dataclass(frozen=True)
class DesignNodes:
    """A view of the scene as it is now: a node that does not exist at present is None."""

    parameters: vtkMRMLScriptedModuleNode

    @property
    def scan(self) -> vtkMRMLModelNode:
        """The segmented model."""
        return owner_of(self.parameters)

    @property
    def tooth(self) -> int:
        """The site's FDI number."""
        return int(self.parameters.GetParameter("tooth"))

    @property
    def table(self) -> vtkMRMLTableNode | None:
        """Each size and measurement, with its source."""
        return find_child(self.parameters, "values")

    @property
    def parts(self) -> vtkMRMLTableNode | None:
        """The table of the stock parts that fit, best first."""
        return find_child(self.parameters, "parts")

    @property
    def implant(self) -> vtkMRMLMarkupsLineNode | None:
        """The movable line from the platform along the axis. Without a position it rests in the funnel, or is empty."""
        return find_child(self.parameters, "implant")

    @property
    def preview(self) -> vtkMRMLModelNode | None:
        """The chosen part at true size."""
        return find_child(self.parameters, "preview")

    @property
    def crown(self) -> vtkMRMLModelNode | None:
        """The proposed crown, with its clearance at each point. It is made when the restoration is first shown."""
        return find_child(self.parameters, "crown")

    @property
    def custom(self) -> vtkMRMLModelNode | None:
        """The custom abutment, if it is sound."""
        return find_child(self.parameters, "custom")

    @property
    def margin(self) -> vtkMRMLMarkupsClosedCurveNode | None:
        """The closed curve of the custom abutment's margin, which can be dragged."""
        return find_child(self.parameters, "margin")

    @property
    def crown_handle(self) -> vtkMRMLMarkupsFiducialNode | None:
        """The point by which the crown is dragged."""
        return find_child(self.parameters, "crown handle")

    @property
    def rim(self) -> vtkMRMLModelNode | None:
        """The mucosa's rim round the implant, where it was seen."""
        return find_child(self.parameters, "rim")

    @property
    def folder(self) -> vtkMRMLFolderDisplayNode | None:
        """The design's folder in the Data module, whose eye shows or hides all of it."""
        return find_child(self.parameters, FOLDER)

    @property
    def has_lost_folder(self) -> bool:
        """Whether the user has deleted the folder, and so the design."""
        return bool(self.parameters.GetHideFromEditors()) and self.folder is None

    @property
    def handles(self) -> np.ndarray:
        """The implant line's (N, 3) world points."""
        return placed_points(self.implant) if self.implant else np.zeros((0, 3))

    @property
    def found_handles(self) -> np.ndarray:
        """Where DentalScan last put them. They are kept in the scan's own frame, so they follow it."""
        found = self.read("found_handles") or []
        return transform_points(landmark_frame(self.scan), np.reshape(found, (-1, 3)))

    def note_found(self, handles: np.ndarray, resting: bool) -> None:
        """Set `found_handles`. If they are `resting`, they lie on a funnel's floor, which is no platform."""
        self.write("found_handles", transform_points(np.linalg.inv(landmark_frame(self.scan)), handles).tolist())
        self.write("resting", resting)

    @property
    def is_moved(self) -> bool:
        """Whether the user has moved, placed or deleted the implant."""
        return not _same(self.handles, self.found_handles)

    @property
    def is_resting(self) -> bool:
        """Whether the platform's handle still lies on the floor of a funnel whose depth is unknown."""
        return bool(self.read("resting")) and _same(self.handles[:1], self.found_handles[:1])

    @property
    def pose(self) -> ImplantPose | None:
        """The pose that the implant line gives, if it gives one."""
        return None if self.is_resting else _pose(self.handles)

    @property
    def found_pose(self) -> ImplantPose | None:
        """The pose before the user moved it."""
        return _pose(self.found_handles)

    @property
    def lines(self) -> dict[str, vtkMRMLMarkupsLineNode]:
        """A locked line for each measured length."""
        lines = ((role_of(node) or "", node) for node in children(self.parameters))
        return {
            role.removeprefix(LINE): node
            for role, node in lines
            if role.startswith(LINE) and node.GetNumberOfControlPoints()
        }

    @property
    def companions(self) -> dict[str, vtkMRMLModelNode]:
        """The antagonist and the tissue scan, where given."""
        return {
            role: node for role in COMPANIONS if (node := self.parameters.GetNodeReference(role)) and node.GetScene()
        }

    def child(self, role: str, kind: str, name: str, style: Callable[[vtkMRMLNode], None] | None = None) -> vtkMRMLNode:
        """One of the design's nodes, made if need be."""
        node = child(self.parameters, role, kind, f"{self.tooth} {name}", style)
        if node.IsA("vtkMRMLTransformableNode"):
            share_transform(node, self.scan)
        return node

    def read(self, name: str) -> Any:
        """A parameter that holds JSON, or None."""
        if int(self.parameters.GetParameter("format")) > FORMAT:
            raise DentalScanError(_("This design was made by a newer DentalScan; update the extension"))
        return json.loads(self.parameters.GetParameter(name) or "null")

    def write(self, name: str, value: object) -> None:
        """Set a parameter to JSON."""
        self.parameters.SetParameter(name, json.dumps(value))


def _pose(handles: np.ndarray) -> ImplantPose | None:
    return entered_pose(handles[0], handles[1] - handles[0]) if len(handles) == 2 else None


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=_UNMOVED)


def design_nodes(scan: vtkMRMLModelNode, tooth: int) -> DesignNodes:
    """The design for a tooth of a scan, made if need be."""
    name = _("{scan} abutment {tooth}").format(scan=scan.GetName(), tooth=tooth)
    parameters = child(scan, f"{_DESIGN}{tooth}", "vtkMRMLScriptedModuleNode", name)
    parameters.SetParameter("format", str(FORMAT))
    parameters.SetParameter("tooth", str(tooth))
    return DesignNodes(parameters)


def designs_in(scene: vtkMRMLScene) -> list[DesignNodes]:
    """Every design whose scan is still there."""
    nodes = nodes_of(scene, "vtkMRMLScriptedModuleNode")
    designs = [DesignNodes(node) for node in nodes if (role_of(node) or "").startswith(_DESIGN)]
    return [design for design in designs if design.scan and design.scan.GetScene()]
