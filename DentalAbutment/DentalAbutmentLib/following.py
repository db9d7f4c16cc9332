"""Keeping a design true to the scene: when the implant, a scan or the labels change or go, it is measured again."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from DentalAbutmentLib import display
from DentalAbutmentLib.nodes import DesignNodes, designs_in
from DentalAbutmentLib.stored import found_again
from dentalscan.abutment.case import Case
from dentalscan.abutment.design import Design, design_at
from dentalscan.abutment.measure.other_implants import OtherImplant
from dentalscan.abutment.site.gap import place_of
from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _, hold_frame, one_frame
from dentalscan.scene.mrml.labels import read_labels
from dentalscan.scene.mrml.models import landmarks
from dentalscan.scene.mrml.nodes import memory, remove_with_results
from dentalscan.scene.mrml.observing import after_removals, observe_once, open_panels
from dentalscan.scene.segmenting import TEETH_CHANGED

_SAME = 1e-3  # mm


@contextlib.contextmanager
def changing(nodes: DesignNodes) -> Iterator[None]:
    """Change a design's nodes without that counting as a change in the scene, and draw them once."""
    state = memory(nodes.parameters)
    before, state["updating"] = state.get("updating"), True
    try:
        with one_frame():
            yield
    finally:
        state["updating"] = before


def adopt(nodes: DesignNodes, case: Case, keep_moves: bool) -> None:
    """Take a newly found case, whose inputs have been stored. The implant goes where it was found, or stays."""
    with changing(nodes):
        nodes.parameters.UnsetParameter("withdrawn")
        memory(nodes.parameters).update(found=(_placement(nodes), case), placed=case)
        display.show_found(nodes, case, keep_moves)


def withdraw(nodes: DesignNodes, reason: str) -> None:
    """Give no values until the design is made again."""
    nodes.parameters.SetParameter("withdrawn", reason)
    update(nodes)


def remove_design(nodes: DesignNodes) -> None:
    """Delete a design's nodes, and check the jaw's other implants without it."""
    scan = nodes.scan
    with changing(nodes):
        remove_with_results(nodes.parameters)
    update_scan(scan)


def current_design(nodes: DesignNodes) -> Design:
    """The design for the scene as it is now, in world RAS, with the part that the user chose while it fits."""
    if reason := nodes.parameters.GetParameter("withdrawn"):
        raise DentalScanError(reason)
    case = _case(nodes)
    others = {other.tooth: other for other in case.others}
    others |= {each.tooth: OtherImplant.at(each.tooth, pose) for each in _neighbours(nodes) if (pose := each.pose)}
    pose = nodes.pose if nodes.is_moved else case.pose
    design = design_at(replace(case, others=tuple(others[tooth] for tooth in sorted(others))), pose)
    wanted = nodes.parameters.GetParameter("preferred_part")
    return replace(design, choice=next((each.part for each in design.parts if each.part.label == wanted), None))


def update(nodes: DesignNodes) -> Design | None:
    """Measure again and show the result, or why there is none."""
    with changing(nodes):
        nodes.parameters.UnsetParameter("postponed")
        try:
            design = current_design(nodes)
            if memory(nodes.parameters).get("placed") is not _case(nodes):
                adopt(nodes, _case(nodes), keep_moves=True)
            display.show_design(nodes, design)
            return design
        except DentalScanError as error:
            display.show_problem(nodes, str(error))
            return None
        finally:
            nodes.write("arrangement", _arrangement(nodes).tolist())


def show_sections(nodes: DesignNodes, height: float | None = None) -> None:
    """Turn the sections to the implant. Only looking at a reopened scene does not find its case again."""
    case = _known_case(nodes)
    display.show_sections(nodes, case.site.frame if case else place_of(read_labels(nodes.scan), nodes.tooth), height)


def is_dragged(nodes: DesignNodes) -> bool:
    """Whether the user is holding one of the implant's points."""
    return bool(nodes.implant and memory(nodes.implant).get("grabbed"))


def update_scan(scan: Any) -> None:
    """Show each design on a scan, checked against the others, and attend to them from now on."""
    for nodes in designs_in(scan.GetScene()):
        if nodes.scan is scan:
            update(nodes)
    watch_designs(scan.GetScene())


def watch_designs(scene: Any) -> None:
    """Attend to every design, also in scenes that are opened later."""
    observe_once(scene, scene.EndImportEvent, watch_designs)
    after_removals(scene, _on_removed)
    for nodes in designs_in(scene):
        with changing(nodes), contextlib.suppress(DentalScanError):  # One of a newer format is left alone.
            display.arrange(nodes)
        observe_once(nodes.scan, TEETH_CHANGED, _on_teeth_changed)
        for model in (nodes.scan, *nodes.companions.values()):
            for event in (model.TransformModifiedEvent, model.MeshModifiedEvent):
                observe_once(model, event, _on_moved)
        if line := nodes.implant:
            moves = line.TransformModifiedEvent, line.PointModifiedEvent, line.PointPositionDefinedEvent
            for event in (*moves, line.PointRemovedEvent):
                observe_once(line, event, _on_moved)
            observe_once(line, line.PointStartInteractionEvent, _on_grabbed)
            observe_once(line, line.PointEndInteractionEvent, _on_released)


def _known_case(nodes: DesignNodes) -> Case | None:
    placement, case = memory(nodes.parameters).get("found", (None, None))
    return case if _same(placement, _placement(nodes)) else None


def _case(nodes: DesignNodes) -> Case:
    case = _known_case(nodes) or found_again(nodes)
    memory(nodes.parameters)["found"] = _placement(nodes), case
    return case


def _update_or_postpone(nodes: DesignNodes) -> Design | None:
    """Finding a case again would make a panel stall, so there the design waits for Dental Abutment's worker."""
    if not open_panels(nodes.parameters.GetScene()) or _known_case(nodes):
        return update(nodes)
    with changing(nodes):
        nodes.write("arrangement", _arrangement(nodes).tolist())
        display.show_problem(nodes, _("A scan has changed. Dental Abutment measures again when it is opened."))
        nodes.write("postponed", True)
    return None


def _neighbours(nodes: DesignNodes) -> list[DesignNodes]:
    return [each for each in designs_in(nodes.parameters.GetScene()) if each.scan is nodes.scan and each != nodes]


def _on_teeth_changed(scan: Any) -> None:
    for nodes in designs_in(scan.GetScene()):
        if nodes.scan is scan:
            memory(nodes.parameters).pop("found", None)
            _update_or_postpone(nodes)


def _on_removed(scene: Any) -> None:
    for nodes in designs_in(scene):
        if memory(nodes.parameters).get("updating"):
            return
        if nodes.has_lost_folder:
            remove_design(nodes)
    _follow(scene, None)


def _on_moved(node: Any) -> None:
    if memory(node).get("grabbed"):
        hold_frame()
    _follow(node.GetScene(), node)


def _follow(scene: Any, moved: Any) -> None:
    designs = designs_in(scene)
    if any(memory(nodes.parameters).get("updating") for nodes in designs):
        return
    for nodes in designs:
        if not _same(nodes.read("arrangement"), _arrangement(nodes)):
            design = update(nodes) if moved else _update_or_postpone(nodes)
            # A section that turned under the mouse would move the point that is being dragged in it.
            if design and design.pose and moved is nodes.implant and not is_dragged(nodes):
                show_sections(nodes)


def _on_grabbed(line: Any) -> None:
    memory(line)["grabbed"] = True


def _on_released(line: Any) -> None:
    memory(line)["grabbed"] = False
    for nodes in designs_in(line.GetScene()):
        if nodes.implant is line and nodes.read("method"):
            show_sections(nodes)


def _placement(nodes: DesignNodes) -> np.ndarray:
    """(N, 3) world points that change when any of the design's scans moves."""
    return np.concatenate([landmarks(model) for model in (nodes.scan, *nodes.companions.values())])


def _arrangement(nodes: DesignNodes) -> np.ndarray:
    """Distances that change when the scans and the implants move against each other, but not when all move as one."""
    return pdist(np.concatenate([_placement(nodes), *(each.handles for each in (nodes, *_neighbours(nodes)))]))


def _same(first: Any, second: np.ndarray) -> bool:
    return np.shape(first) == second.shape and np.allclose(first, second, rtol=0, atol=_SAME)
