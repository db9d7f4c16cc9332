"""The crown and the custom abutment in the scene and in the panel."""

import json

import numpy as np
import pytest
import slicer

from DentalAbutmentLib import DentalAbutmentLogic
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import transform_points
from dentalscan.resources import SAMPLE_ANTAGONIST
from dentalscan.scene.mrml.models import world_mesh
from dentalscan.scene.mrml.nodes import placed_points
from Testing.abutment.real import IMPLANT
from Testing.abutment.sites import construction_info, motion
from Testing.data import needs_data
from Testing.scene import scenes
from Testing.scene.scenes import MOTION


@pytest.fixture
def logic():
    return DentalAbutmentLogic()


def drag(handle, index, offset):
    handle.InvokeEvent(handle.PointStartInteractionEvent)
    handle.SetNthControlPointPositionWorld(index, *(placed_points(handle)[index] + offset))
    handle.InvokeEvent(handle.PointEndInteractionEvent)


def test_edits_show_at_once_follow_the_scan_and_are_saved_with_the_scene(logic, scan, tmp_path):
    antagonist = logic.load_scan(SAMPLE_ANTAGONIST)
    nodes = logic.design(scan, 36, "OSSTEM", "R", antagonist=antagonist)
    logic.edit_abutment(nodes, taper=6, profile="straight")
    before = logic.result(nodes)
    assert np.allclose(world_mesh(nodes.custom).vertices, before.restoration.custom.mesh.vertices)
    assert slicer.util.arrayFromModelPointData(nodes.crown, "Clearance").min() < 0.3

    drag(nodes.margin, 3, -0.3 * before.pose.axis)
    moves = (logic.result(nodes).restoration.attempt.margin - before.restoration.attempt.margin) @ before.pose.axis
    assert moves[18] == pytest.approx(-0.3, abs=0.05) and abs(moves[54]) < 0.05
    drag(nodes.crown_handle, 0, -0.2 * before.pose.axis)
    moved = logic.result(nodes)
    assert np.median((moved.case.crown.rings - before.case.crown.rings) @ before.pose.axis) == pytest.approx(
        -0.2, abs=0.02
    )
    assert np.allclose(world_mesh(nodes.crown).vertices, moved.restoration.crown.mesh.vertices)
    with pytest.raises(DentalScanError, match="over 3 mm"):
        logic.move_crown(nodes, motion(shift=(9, 0, 0)))

    edited = logic.result(nodes)
    scenes.add_transform(logic.scene, MOTION, scan, antagonist)
    again = DentalAbutmentLogic()
    scenes.reopen(again.scene, scenes.save(logic.scene, tmp_path))
    reopened = again.designs(again.scene.GetFirstNodeByName(scan.GetName()))[36]
    result = again.result(reopened)
    assert (result.case.settings.taper, result.case.settings.profile) == (6, "straight")
    assert np.allclose(
        result.restoration.attempt.margin, transform_points(MOTION, edited.restoration.attempt.margin), atol=0.05
    )
    assert np.abs(result.case.crown.rings - transform_points(MOTION, edited.case.crown.rings)).mean() < 0.05
    again.reset_restoration(reopened)
    assert again.result(reopened).case.settings.is_default


def test_the_section_edits_exports_and_is_withdrawn_with_the_design(desktop, sample, tmp_path):
    panel = desktop.open("DentalAbutment")
    scenes.load_segmented(desktop.scene, sample)
    ui = panel.ui
    desktop.choose(ui.implantBox, "OSSTEM R")
    desktop.click(ui.applyButton)
    desktop.wait(panel)
    nodes = panel.nodes
    assert nodes.crown is None and ui.restorationSection.collapsed
    ui.restorationSection.collapsed = False
    desktop.wait(panel)
    assert nodes.custom.GetDisplayVisibility() and not nodes.preview.GetDisplayVisibility()
    ui.buccalSlider.value = 25
    assert panel.logic.result(nodes).case.settings.depths["buccal"] == 1.25 and ui.buccalValue.text == "buccal 1.25"
    ui.exportPath.currentPath = str(tmp_path)
    desktop.click(ui.solidsButton)
    desktop.wait(panel)
    assert len(list(tmp_path.glob("*.stl"))) == 3

    desktop.choose(ui.retentionBox, "Screw")
    assert not nodes.custom.GetPolyData().GetNumberOfPoints() and not ui.solidsButton.enabled
    desktop.wait(panel)
    assert nodes.custom.GetPolyData().GetNumberOfPoints() and ui.buccalSlider.value == 25


def test_the_custom_abutment_is_offered_when_no_stock_part_fits(desktop, sample, tmp_path):
    panel = desktop.open("DentalAbutment")
    scenes.load_segmented(desktop.scene, sample)
    (tmp_path / "stock.csv").write_text("system,series,transgingival,diameter,height\nACME,X,9,9.5,14\n")
    panel.ui.cataloguePath.currentPath = str(tmp_path / "stock.csv")
    desktop.choose(panel.ui.implantBox, "ACME X")
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    assert not panel.ui.restorationSection.collapsed and panel.nodes.custom.GetDisplayVisibility()


@needs_data
def test_an_interface_and_the_implants_rotation_travel_with_the_scene(logic, scan, tmp_path):
    pose = logic.result(logic.design(scan, 36)).measurements.frame
    in_file = np.diag([-1.0, -1, 1, 1]) @ pose.planes["mesiodistal"][:, [2, 0, 1, 3]]
    interface = IMPLANT / "libraries" / "interface.stl"
    nodes = logic.design(scan, implant_positions=construction_info(tmp_path, {36: in_file}), interface=interface)
    before = logic.result(nodes)
    again = DentalAbutmentLogic()
    scenes.reopen(again.scene, scenes.save(logic.scene, tmp_path))
    reopened = again.designs(again.scene.GetFirstNodeByName(scan.GetName()))[36]
    assert np.allclose(
        again.result(reopened).restoration.attempt.void.vertices, before.restoration.attempt.void.vertices, atol=1e-3
    )
    assert "interface.stl" in json.dumps(json.loads(again.save_report(reopened, tmp_path)[0].read_text())["inputs"])
