"""Keeping a design true to the scene: when the implant, the bite or the labels change, it is measured again.

That needs no network. SSA3D's prediction depends on the gap alone, so it is kept with the design.
"""

from dataclasses import asdict, astuple, replace
from typing import Any

import numpy as np
import slicer
from scipy.spatial.distance import pdist

from DentalAbutmentLib.display import handles, show_design, show_implant, show_problem, show_sections
from DentalAbutmentLib.nodes import COMPANIONS, DesignNodes, designs_in
from dentalscan.abutment.case import Case, find_cases
from dentalscan.abutment.design import Design, design_at
from dentalscan.abutment.implant.given import position_sources
from dentalscan.abutment.implant.position import PositionSource, PositionSources
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.implant.sources.healing_abutment import HealingAbutment
from dentalscan.abutment.implant.sources.library import Library, load_library
from dentalscan.abutment.implant.sources.probe import Probe
from dentalscan.abutment.measure.other_implants import OtherImplant
from dentalscan.abutment.pose import ImplantPose, entered_pose
from dentalscan.abutment.prescription import prescribe
from dentalscan.abutment.scans import InputFile, Scans
from dentalscan.abutment.ssa3d.prediction import SIZES, Estimate, Prediction
from dentalscan.errors import DentalScanError
from dentalscan.mesh.polydata import to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.labels import read_labels
from dentalscan.scene.models import landmarks, local_mesh, world_mesh
from dentalscan.scene.nodes import child, find_child, memory, observe_once, placed_points, remove
from dentalscan.scene.segmenting import TEETH_CHANGED

_UNMOVED = 0.02  # mm within which the implant line still counts as lying where the implant was found


def adopt(
    nodes: DesignNodes, design: Design, source: PositionSource, lists: dict[str, Any], companions: dict[str, Any]
) -> None:
    """Show a new design, and store what is needed to measure again in a reopened scene on another computer.

    `lists` holds the paths of the catalogue and the rules.
    """
    parameters, case = nodes.parameters, design.case
    request = {name: getattr(case.prescription, name) for name in ("system", "series", "retention", "crown_material")}
    request["healing_abutment"] = astuple(source) if isinstance(source, HealingAbutment) else None
    request["probe"] = astuple(source) if isinstance(source, Probe) else None
    request["entered"] = isinstance(source, ImplantPose | RecordedPositions)
    memory(parameters)["updating"] = True
    try:
        for role in COMPANIONS:
            parameters.SetNodeReferenceID(role, companions[role].GetID() if role in companions else None)
        nodes.write("request", request | lists)
        nodes.write("inputs", {role: asdict(file) for role, file in case.inputs.items()})
        nodes.write("prediction", asdict(case.prediction) if case.prediction else None)
        parameters.SetParameter("system", case.prescription.system or "")
        parameters.SetParameter("series", case.prescription.series or "")
        parameters.UnsetParameter("preferred_part")
        remove(find_child(parameters, "scan body"))
        if isinstance(source, Library):
            library = child(parameters, "scan body", "vtkMRMLModelNode", _("Scan body library"))
            library.SetAndObservePolyData(to_polydata(source.mesh))
            library.SetDisplayVisibility(False)
            library.SetHideFromEditors(True)
        memory(parameters)["found"] = _placement(nodes), case
        show_implant(nodes, design.pose)
        nodes.write("arrangement", _arrangement(nodes).tolist())
        show_design(nodes, design)
    finally:
        memory(parameters)["updating"] = False
    watch_designs(parameters.GetScene())


def current_design(nodes: DesignNodes) -> Design:
    """The design for the scene as it is now, in world RAS, with the part that the user chose while it fits."""
    placement, case = memory(nodes.parameters).get("found", (None, None))
    if case is None or not _same(placement, _placement(nodes)):
        case = _found_again(nodes)
        memory(nodes.parameters)["found"] = _placement(nodes), case
    others = {other.tooth: other for other in case.others}
    others |= {
        each.tooth: OtherImplant.at(each.tooth, pose) for each in _neighbours(nodes) if (pose := placed_pose(each))
    }
    pose = placed_pose(nodes)
    pose = case.pose if _same(handles(pose), handles(case.pose), _UNMOVED) else pose
    design = design_at(replace(case, others=tuple(others[tooth] for tooth in sorted(others))), pose)
    wanted = nodes.parameters.GetParameter("preferred_part")
    return replace(design, choice=next((each.part for each in design.parts if each.part.label == wanted), None))


def placed_pose(nodes: DesignNodes) -> ImplantPose | None:
    """The pose that the implant line gives, once it has both its points."""
    points = _implant_points(nodes)
    return entered_pose(points[0], points[1] - points[0]) if len(points) == 2 else None


def update_neighbours(scan: Any) -> None:
    """Check each design on a scan against the others, after some were made."""
    designs = [nodes for nodes in designs_in(scan.GetScene()) if nodes.scan is scan]
    for nodes in designs if len(designs) > 1 else ():
        update(nodes)


def _found_again(nodes: DesignNodes) -> Case:
    """The case from what the scene stores, without torch."""
    request, stored = nodes.read("request"), nodes.read("prediction")
    inputs = {role: InputFile(**file) for role, file in (nodes.read("inputs") or {}).items()}
    scans = Scans(
        read_labels(nodes.scan), **{role: world_mesh(each) for role, each in nodes.companions.items()}, inputs=inputs
    )
    source: PositionSources = position_sources(
        (), healing_abutment=request["healing_abutment"], probe=request.get("probe")
    )
    if library := find_child(nodes.parameters, "scan body"):
        source = load_library(local_mesh(library), name=scans.name("scan_body"))
    elif request["entered"] and (pose := placed_pose(nodes)):
        recorded = (nodes.read("record") or {}).get("pose") or {}
        source = replace(pose, basis=recorded.get("basis", pose.basis))
    fields = ("system", "series", "retention", "crown_material", "catalogue", "rules")
    (case,) = find_cases(scans, prescribe([nodes.tooth], *(request[name] for name in fields)), source)
    if not stored:
        return case
    stored |= {size: Estimate(stored[size]["mm"], tuple(stored[size]["interval"])) for size in SIZES}
    return replace(case, prediction=Prediction(**stored))


def _neighbours(nodes: DesignNodes) -> list[DesignNodes]:
    return [each for each in designs_in(nodes.parameters.GetScene()) if each.scan is nodes.scan and each != nodes]


def update(nodes: DesignNodes) -> Design | None:
    """Measure again and show the result, or why there is none."""
    memory(nodes.parameters)["updating"] = True
    try:
        nodes.write("arrangement", _arrangement(nodes).tolist())
        design = current_design(nodes)
        show_design(nodes, design)
        return design
    except DentalScanError as error:
        show_problem(nodes, str(error))
        return None
    finally:
        memory(nodes.parameters)["updating"] = False


def watch_designs(scene: Any) -> None:
    """Attend to every design, also in scenes that are opened later."""
    observe_once(scene, scene.EndImportEvent, watch_designs)
    for nodes in designs_in(scene):
        observe_once(nodes.scan, TEETH_CHANGED, _on_teeth_changed)
        for node in filter(None, (nodes.scan, nodes.implant, *nodes.companions.values())):
            observe_once(node, slicer.vtkMRMLTransformableNode.TransformModifiedEvent, _on_moved)
        if line := nodes.implant:
            for event in (line.PointModifiedEvent, line.PointPositionDefinedEvent, line.PointRemovedEvent):
                observe_once(line, event, _on_moved)
            observe_once(line, line.PointStartInteractionEvent, _on_grabbed)
            observe_once(line, line.PointEndInteractionEvent, _on_released)


def _on_teeth_changed(scan: Any) -> None:
    for nodes in designs_in(scan.GetScene()):
        if nodes.scan is scan:
            memory(nodes.parameters).pop("found", None)
            update(nodes)


def _on_moved(node: Any) -> None:
    for nodes in designs_in(node.GetScene()):
        if not memory(nodes.parameters).get("updating") and not _same(nodes.read("arrangement"), _arrangement(nodes)):
            design = update(nodes)
            # A section that turned under the mouse would move the point that is being dragged in it.
            if design and design.pose and node is nodes.implant and not memory(node).get("grabbed"):
                show_sections(nodes, design)


def _on_grabbed(line: Any) -> None:
    memory(line)["grabbed"] = True


def _on_released(line: Any) -> None:
    memory(line)["grabbed"] = False
    for nodes in designs_in(line.GetScene()):
        if nodes.implant is line and nodes.read("method"):
            show_sections(nodes, current_design(nodes))


def _implant_points(nodes: DesignNodes) -> np.ndarray:
    return placed_points(nodes.implant) if nodes.implant else handles(None)


def _placement(nodes: DesignNodes) -> np.ndarray:
    """(N, 3) world points that change when any of the design's scans moves."""
    return np.concatenate([landmarks(model) for model in (nodes.scan, *nodes.companions.values())])


def _arrangement(nodes: DesignNodes) -> np.ndarray:
    """Distances that change when the scans and the implant move against each other, but not when all move as one."""
    return pdist(np.concatenate([_placement(nodes), *map(_implant_points, (nodes, *_neighbours(nodes)))]))


def _same(first: Any, second: np.ndarray, within: float = 1e-3) -> bool:
    return np.shape(first) == second.shape and np.allclose(first, second, rtol=0, atol=within)
