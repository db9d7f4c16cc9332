"""Keeping a design true to the scene: when the implant, a scan or the labels change or go, it is measured again."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from DentalAbutmentLib import display, edits
from DentalAbutmentLib.nodes import DesignNodes, designs_in
from DentalAbutmentLib.restoration_display import clear_restoration, handle_place, show_restoration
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

if TYPE_CHECKING:
    from slicer import vtkMRMLMarkupsNode, vtkMRMLModelNode, vtkMRMLNode, vtkMRMLScene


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


def is_changing(nodes: DesignNodes) -> bool:
    """Whether DentalScan itself is changing the design's nodes."""
    return bool(memory(nodes.parameters).get("updating"))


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
    case, state = found_case(nodes), memory(nodes.parameters)
    # An edit of the custom abutment alone does not measure the site again.
    key = [
        case,
        nodes.read("crown_motion"),
        nodes.is_moved,
        *(each.handles.tolist() for each in (nodes, *_neighbours(nodes))),
    ]
    if state.get("measured", (None,))[0] != key:
        state["measured"] = key, _measure(nodes, case)
    design = state["measured"][1].edited(edits.settings_of(nodes))
    wanted = nodes.parameters.GetParameter("preferred_part")
    return replace(design, choice=next((each.part for each in design.parts if each.part.label == wanted), None))


def _measure(nodes: DesignNodes, case: Case) -> Design:
    others = {other.tooth: other for other in case.others}
    others |= {each.tooth: OtherImplant.at(each.tooth, pose) for each in _neighbours(nodes) if (pose := each.pose)}
    edited = replace(case, others=tuple(others[tooth] for tooth in sorted(others)))
    return design_at(edited.with_crown_moved(edits.crown_motion(nodes)), nodes.pose if nodes.is_moved else case.pose)


def update(nodes: DesignNodes, whole: bool = True) -> Design | None:
    """Measure again and show the result, or why there is none. Unless `whole`, the restoration is left out."""
    with changing(nodes):
        nodes.parameters.UnsetParameter("postponed")
        try:
            design = current_design(nodes)
            if memory(nodes.parameters).get("placed") is not found_case(nodes):
                adopt(nodes, found_case(nodes), keep_moves=True)
            # The restoration would halve the rate of a drag, so it waits for the end.
            whole = whole and not any(map(is_dragged, (nodes, *_neighbours(nodes))))
            if whole and nodes.read("restored"):
                show_restoration(nodes, design, handle_place(found_case(nodes)))
            else:
                clear_restoration(nodes)
            display.show_design(nodes, design, whole)
            return design
        except DentalScanError as error:
            show_problem(nodes, str(error))
            return None
        except ImportError as error:  # A scene that was opened before the first use.
            show_problem(nodes, _("DentalScan needs {name}. Press Apply to install it.").format(name=error.name))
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


def update_scan(scan: vtkMRMLModelNode, whole: bool = True) -> None:
    """Show each design on a scan, checked against the others, and attend to them from now on."""
    for nodes in designs_in(scan.GetScene()):
        if nodes.scan is scan:
            update(nodes, whole)
    watch_designs(scan.GetScene())


def watch_designs(scene: vtkMRMLScene) -> None:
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


def show_problem(nodes: DesignNodes, message: str) -> None:
    """Withdraw all of a design's values and solids, until the next update."""
    clear_restoration(nodes)
    display.show_problem(nodes, message)


def _known_case(nodes: DesignNodes) -> Case | None:
    placement, case = memory(nodes.parameters).get("found", (None, None))
    return case if _same(placement, _placement(nodes)) else None


def found_case(nodes: DesignNodes) -> Case:
    """The design's case without the user's edits, found again if a scan has changed."""
    case = _known_case(nodes) or found_again(nodes)
    memory(nodes.parameters)["found"] = _placement(nodes), case
    return case


def _update_or_postpone(nodes: DesignNodes) -> Design | None:
    """Finding a case again would make a panel stall, so there the design waits for Dental Abutment's worker."""
    if not open_panels(nodes.parameters.GetScene()) or _known_case(nodes):
        return update(nodes)
    with changing(nodes):
        nodes.write("arrangement", _arrangement(nodes).tolist())
        show_problem(nodes, _("A scan has changed. Dental Abutment measures again when it is opened."))
        nodes.write("postponed", True)
    return None


def _neighbours(nodes: DesignNodes) -> list[DesignNodes]:
    return [each for each in designs_in(nodes.parameters.GetScene()) if each.scan is nodes.scan and each != nodes]


def _on_teeth_changed(scan: vtkMRMLModelNode) -> None:
    for nodes in designs_in(scan.GetScene()):
        if nodes.scan is scan:
            memory(nodes.parameters).pop("found", None)
            _update_or_postpone(nodes)


def _on_removed(scene: vtkMRMLScene) -> None:
    for nodes in designs_in(scene):
        if is_changing(nodes):
            return
        if nodes.has_lost_folder:
            remove_design(nodes)
    _follow(scene, None)


def _on_moved(node: vtkMRMLNode) -> None:
    if memory(node).get("grabbed"):
        hold_frame()
    _follow(node.GetScene(), node)


def _follow(scene: vtkMRMLScene, moved: vtkMRMLNode | None) -> None:
    designs = designs_in(scene)
    if any(map(is_changing, designs)):
        return
    for nodes in designs:
        if not _same(nodes.read("arrangement"), _arrangement(nodes)):
            design = update(nodes) if moved else _update_or_postpone(nodes)
            # A section that turned under the mouse would move the point that is being dragged in it.
            if design and design.pose and moved is nodes.implant and not is_dragged(nodes):
                show_sections(nodes)


def _on_grabbed(line: vtkMRMLMarkupsNode) -> None:
    memory(line)["grabbed"] = True


def _on_released(line: vtkMRMLMarkupsNode) -> None:
    memory(line)["grabbed"] = False
    for nodes in designs_in(line.GetScene()):
        if nodes.implant is line:
            with one_frame():
                update_scan(nodes.scan)
                if nodes.read("method"):
                    show_sections(nodes)


def _placement(nodes: DesignNodes) -> np.ndarray:
    """(N, 3) world points that change when any of the design's scans moves."""
    return np.concatenate([landmarks(model) for model in (nodes.scan, *nodes.companions.values())])


def _arrangement(nodes: DesignNodes) -> np.ndarray:
    """Distances that change when the scans and the implants move against each other, but not when all move as one."""
    return pdist(np.concatenate([_placement(nodes), *(each.handles for each in (nodes, *_neighbours(nodes)))]))


def _same(first: ArrayLike | None, second: np.ndarray) -> bool:
    return first is not None and np.shape(first) == second.shape and np.allclose(first, second, rtol=0, atol=_SAME)
