"""What a scene keeps of a design, so that it can be measured again without torch, also on another computer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, replace
from typing import TYPE_CHECKING

from DentalAbutmentLib.nodes import COMPANIONS, DesignNodes
from dentalscan.abutment.case import Case, find_cases
from dentalscan.abutment.implant.given import position_sources
from dentalscan.abutment.implant.position import PositionSources, source_at
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.implant.sources.healing_abutment import HealingAbutment
from dentalscan.abutment.implant.sources.library import Library, load_library
from dentalscan.abutment.implant.sources.probe import Probe
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.prescription import prescribe
from dentalscan.abutment.restoration.custom.interface import Interface, load_interface
from dentalscan.abutment.scans import InputFile, Scans
from dentalscan.abutment.ssa3d.prediction import SIZES, Estimate, Prediction
from dentalscan.files.paths import PathLike
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.polydata import to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.mrml.labels import read_labels
from dentalscan.scene.mrml.models import landmark_frame, local_mesh, world_mesh
from dentalscan.scene.mrml.nodes import child, find_child, remove

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode


# The arguments of `prescribe` that a design keeps.
PRESCRIBED = ("system", "series", "retention", "crown_material", "catalogue", "rules")
_POSITION_FILES = ("scan_body", "library_config", "implant_positions", "interface")


@dataclass(frozen=True)
class Position:
    """The `sources` of the implants' positions, the record of their `files`, and the `paths` to show in the panel.

    An `interface` is from the same library, and its `surface` is the file's, turned so that +z is its axis.
    """

    sources: PositionSources
    files: dict[str, InputFile]
    paths: dict[str, str]
    interface: Interface | None = None
    surface: Mesh | None = None


def store(
    nodes: DesignNodes,
    case: Case,
    position: Position,
    lists: Mapping[str, PathLike | None],
    companions: dict[str, vtkMRMLModelNode],
) -> None:
    """Keep a design's inputs. `lists` holds the paths of the catalogue and the rules."""
    parameters, source = nodes.parameters, source_at(position.sources, nodes.tooth)
    request = {name: getattr(case.prescription, name) for name in PRESCRIBED if name not in lists} | dict(lists)
    request["healing_abutment"] = astuple(source) if isinstance(source, HealingAbutment) else None
    request["probe"] = astuple(source) if isinstance(source, Probe) else None
    request["entered"] = isinstance(source, ImplantPose | RecordedPositions)
    request["named"] = bool(case.prescription.teeth)
    request["basis"] = case.pose and case.pose.basis
    mark = case.pose.mark if case.pose else None
    request["mark"] = None if mark is None else (mark @ landmark_frame(nodes.scan)[:3, :3]).tolist()
    nodes.write("paths", position.paths)
    for role in COMPANIONS:
        parameters.SetNodeReferenceID(role, companions[role].GetID() if role in companions else None)
    nodes.write("request", request)
    nodes.write("inputs", {role: asdict(file) for role, file in case.inputs.items()})
    nodes.write("prediction", asdict(case.prediction) if case.prediction else None)
    parameters.SetParameter("system", case.prescription.system or "")
    parameters.SetParameter("series", case.prescription.series or "")
    _store_mesh(nodes, "scan body", _("Scan body library"), source.mesh if isinstance(source, Library) else None)
    _store_mesh(nodes, "interface", _("Interface"), position.surface)


def _store_mesh(nodes: DesignNodes, role: str, name: str, mesh: Mesh | None) -> None:
    remove(find_child(nodes.parameters, role))
    if mesh:
        model = child(nodes.parameters, role, "vtkMRMLModelNode", name)
        model.SetAndObservePolyData(to_polydata(mesh))
        model.SetDisplayVisibility(False)
        model.SetHideFromEditors(True)


def stored_position(nodes: DesignNodes) -> Position:
    """What the implant's position came from."""
    request, files = (
        nodes.read("request"),
        {role: file for role, file in _inputs(nodes).items() if role in _POSITION_FILES},
    )
    source = position_sources((), healing_abutment=request["healing_abutment"], probe=request.get("probe"))
    if library := find_child(nodes.parameters, "scan body"):
        source = load_library(
            local_mesh(library), name=files["scan_body"].name if "scan_body" in files else _("the library file")
        )
    elif request["entered"] and (pose := nodes.found_pose):
        mark = landmark_frame(nodes.scan)[:3, :3] @ request["mark"] if request.get("mark") else None
        source = replace(pose, basis=request.get("basis") or pose.basis, mark=mark)
    position = Position(source, files, nodes.read("paths") or {})
    if model := find_child(nodes.parameters, "interface"):
        interface = load_interface(surface := local_mesh(model))
        name = files["interface"].name if "interface" in files else interface.name
        return replace(position, interface=replace(interface, name=name), surface=surface)
    return position


def found_again(nodes: DesignNodes) -> Case:
    """The case for the scans as they are now. SSA3D's prediction depends on the gap alone, so it is kept."""
    request, stored = nodes.read("request"), nodes.read("prediction")
    meshes = {role: world_mesh(model) for role, model in nodes.companions.items()}
    inputs = {role: file for role, file in _inputs(nodes).items() if role not in COMPANIONS or role in meshes}
    prescription = prescribe([nodes.tooth], *(request[name] for name in PRESCRIBED))
    scans = Scans(read_labels(nodes.scan), **meshes, inputs=inputs)
    position = stored_position(nodes)
    (case,) = find_cases(scans, replace(prescription, interface=position.interface), position.sources)
    case = as_first_asked(nodes, case)
    if not stored:
        return case
    stored |= {size: Estimate(stored[size]["mm"], tuple(stored[size]["interval"])) for size in SIZES}
    return replace(case, prediction=Prediction(**stored))


def as_first_asked(nodes: DesignNodes, case: Case) -> Case:
    """A tooth that was found is named in order to find it again, but the doubts about its number remain."""
    named = nodes.read("request").get("named", True)
    return case if named else replace(case, prescription=replace(case.prescription, teeth=()))


def _inputs(nodes: DesignNodes) -> dict[str, InputFile]:
    return {role: InputFile(**file) for role, file in (nodes.read("inputs") or {}).items()}
