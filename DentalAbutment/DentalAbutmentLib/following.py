"""Keeping a design true to the scene: when the implant, the bite or the labels change, it is measured again.

That needs no network. SSA3D's prediction depends on the gap alone, so it is kept with the design.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import slicer
from scipy.spatial.distance import pdist

from DentalAbutmentLib.display import handles, show_design, show_implant, show_problem, show_sections
from DentalAbutmentLib.nodes import COMPANIONS, DesignNodes, designs_in
from dentalscan.abutment.design import Design, design_at
from dentalscan.abutment.pipeline import design_abutment
from dentalscan.abutment.pose import ImplantPose, entered_pose
from dentalscan.abutment.ssa3d.prediction import SIZES, Estimate, Prediction
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.polydata import to_polydata
from dentalscan.scene.application import _
from dentalscan.scene.labels import read_labels
from dentalscan.scene.models import landmarks, local_mesh, world_mesh
from dentalscan.scene.nodes import child, find_child, memory, observe_once, placed_points, remove
from dentalscan.scene.segmenting import TEETH_CHANGED

_UNMOVED = 0.02  # mm within which the implant line still counts as lying where the implant was found


def adopt(
    nodes: DesignNodes, design: Design, request: dict[str, Any], companions: dict[str, Any], scan_body: Mesh | None
) -> None:
    """Show a new design, and store what is needed to measure again in a reopened scene on another computer."""
    parameters, prediction = nodes.parameters, design.case.prediction
    memory(parameters)["updating"] = True
    try:
        for role in COMPANIONS:
            parameters.SetNodeReferenceID(role, companions[role].GetID() if role in companions else None)
        nodes.write("request", request)
        nodes.write("prediction", asdict(prediction) if prediction else None)
        parameters.SetParameter("system", design.case.system)
        parameters.SetParameter("series", design.case.series)
        parameters.UnsetParameter("preferred_part")
        remove(find_child(parameters, "scan body"))
        if scan_body:
            library = child(parameters, "scan body", "vtkMRMLModelNode", _("Scan body library"))
            library.SetAndObservePolyData(to_polydata(scan_body))
            library.SetDisplayVisibility(False)
            library.SetHideFromEditors(True)
        memory(parameters)["found"] = _placement(nodes), design
        show_implant(nodes, design.pose)
        nodes.write("arrangement", _arrangement(nodes).tolist())
        show_design(nodes, design)
    finally:
        memory(parameters)["updating"] = False
    watch_designs(parameters.GetScene())


def current_design(nodes: DesignNodes) -> Design:
    """The design for the scene as it is now, in world RAS."""
    placement, found = memory(nodes.parameters).get("found", (None, None))
    if found is None or not _same(placement, _placement(nodes)):
        found = design_abutment(read_labels(nodes.scan), **engine_options(nodes))
        memory(nodes.parameters)["found"] = _placement(nodes), found
    pose = placed_pose(nodes)
    return found if _same(handles(pose), handles(found.pose), _UNMOVED) else design_at(found.case, pose)


def placed_pose(nodes: DesignNodes) -> ImplantPose | None:
    """The pose that the implant line gives, once it has both its points."""
    points = _implant_points(nodes)
    return entered_pose(points[0], points[1] - points[0]) if len(points) == 2 else None


def engine_options(nodes: DesignNodes) -> dict[str, Any]:
    """Arguments with which `design_abutment` finds the same case again, in world RAS, without torch."""
    options, stored = nodes.read("request"), nodes.read("prediction")
    options |= {role: world_mesh(model) for role, model in nodes.companions.items()}
    if options.pop("entered") and (pose := placed_pose(nodes)):
        options |= {"platform": pose.platform, "axis": pose.axis}
    if library := find_child(nodes.parameters, "scan body"):
        options["scan_body"] = local_mesh(library)
    if options["healing_abutment"]:
        options["healing_abutment"] = tuple(options["healing_abutment"])
    if stored:
        stored |= {size: Estimate(stored[size]["mm"], tuple(stored[size]["interval"])) for size in SIZES}
    return options | {"tooth": nodes.tooth, "predictor": lambda *_site: Prediction(**stored) if stored else None}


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
    return pdist(np.concatenate([_placement(nodes), _implant_points(nodes)]))


def _same(first: Any, second: np.ndarray, within: float = 1e-3) -> bool:
    return np.shape(first) == second.shape and np.allclose(first, second, rtol=0, atol=within)
