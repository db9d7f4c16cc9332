"""The nodes of one design. They are listed under its parameter node, which is listed under the scan."""

import json
from dataclasses import dataclass
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _
from dentalscan.scene.nodes import child, children, find_child, nodes_of, owner_of, role_of, share_transform

FORMAT = 1
COMPANIONS = ("antagonist", "tissue_scan")
LINE = "line "
_DESIGN = "abutment "


@dataclass(frozen=True)
class DesignNodes:
    """A view of the scene as it is now: a node that does not exist at present is None."""

    parameters: Any

    @property
    def scan(self) -> Any:
        """The segmented model."""
        return owner_of(self.parameters)

    @property
    def tooth(self) -> int:
        """The site's FDI number."""
        return int(self.parameters.GetParameter("tooth"))

    @property
    def table(self) -> Any:
        """Each size and measurement, with its source."""
        return find_child(self.parameters, "values")

    @property
    def parts(self) -> Any:
        """The table of the stock parts that fit, best first."""
        return find_child(self.parameters, "parts")

    @property
    def implant(self) -> Any:
        """The movable line from the platform along the axis. It has no points while the pose is unknown."""
        return find_child(self.parameters, "implant")

    @property
    def preview(self) -> Any:
        """The chosen part at true size."""
        return find_child(self.parameters, "preview")

    @property
    def lines(self) -> dict[str, Any]:
        """A locked line for each measured length."""
        lines = ((role_of(node) or "", node) for node in children(self.parameters))
        return {role.removeprefix(LINE): node for role, node in lines if role.startswith(LINE)}

    @property
    def companions(self) -> dict[str, Any]:
        """The antagonist and the tissue scan, where given."""
        return {role: node for role in COMPANIONS if (node := self.parameters.GetNodeReference(role))}

    def child(self, role: str, kind: str, name: str, style: Any = None) -> Any:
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

    def write(self, name: str, value: Any) -> None:
        """Set a parameter to JSON."""
        self.parameters.SetParameter(name, json.dumps(value))


def design_nodes(scan: Any, tooth: int) -> DesignNodes:
    """The design for a tooth of a scan, made if need be."""
    name = _("{scan} abutment {tooth}").format(scan=scan.GetName(), tooth=tooth)
    parameters = child(scan, f"{_DESIGN}{tooth}", "vtkMRMLScriptedModuleNode", name)
    parameters.SetParameter("format", str(FORMAT))
    parameters.SetParameter("tooth", str(tooth))
    return DesignNodes(parameters)


def designs_in(scene: Any) -> list[DesignNodes]:
    """Every design whose scan is still there."""
    nodes = nodes_of(scene, "vtkMRMLScriptedModuleNode")
    return [DesignNodes(node) for node in nodes if (role_of(node) or "").startswith(_DESIGN) and owner_of(node)]
