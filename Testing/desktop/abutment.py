"""The tutorial's second half: from a case to a report."""

import json

import numpy as np
import qt
import slicer

from DentalAbutmentLib.edits import crown_motion
from dentalscan.abutment.measure.sections import SIDES
from dentalscan.scene.mrml.nodes import placed_points
from Testing.desktop.user import MONITOR

MOST_CLICKS = 10
CLICKS_TO_OPEN_A_MODULE = 3  # The list of modules, the category, the module.


def designed(user):
    lower, upper = user.load_sample()
    panel = user.open("DentalAbutment")
    user.choose(panel.ui.implantBox, "OSSTEM R")
    user.click(panel.ui.applyButton)
    user.wait(panel)
    return panel, lower, upper


def save_report(user, panel):
    opened = []
    panel.open = opened.append  # Not in the tester's own browser.
    user.click(panel.ui.exportButton)
    user.wait(panel)
    del panel.open
    (report,) = opened
    return json.loads(report.with_suffix(".json").read_text(encoding="utf-8"))


def test_the_sample_goes_from_apply_to_a_report_with_everything_in_view(user):
    panel, _lower, upper = designed(user)
    ui = panel.ui
    assert panel.nodes.tooth == 36 and ui.antagonistSelector.currentNode() is upper
    assert ui.summaryLabel.text.startswith("OSSTEM R") and user.sees(ui.summaryLabel) and user.fits(panel)
    assert user.view("Red").visible and user.view("Yellow").visible and not user.view("Green").visible
    user.picture("slicer-abutment")
    for _size in range(2):
        first_words = [{text.split()[0] for text in user.captions(panel, view)} for view in ("Red", "Yellow", "1")]
        assert first_words[0] >= {"B", "L", "ridge", "space", "Platform", "buccal"}
        assert first_words[1] >= {"M", "D", "gap", "space", "Axis", "mesial"}
        assert first_words[2] >= {"35", "37", "Platform"}
        user.resize(MONITOR)
    assert save_report(user, panel)["summary"] == ui.summaryLabel.text
    user.click(ui.detailsSection)
    user.wait(panel)
    free = qt.QLabel(ui.valuesLabel.text)
    free.wordWrap = True
    shown, needed = ui.valuesLabel.height, free.heightForWidth(ui.valuesLabel.width)
    assert not ui.detailsSection.collapsed and shown >= needed > 0, f"the table has {shown} of {needed} pixels"
    user.click(ui.detailsSection)


def test_a_drag_moves_the_platform_as_far_as_the_mouse_and_in_no_other_view(user):
    panel, *_ = designed(user)
    nodes, before = panel.nodes, panel.ui.valuesLabel.text
    platform, above = nodes.handles
    pixels_per_mm = np.linalg.norm(user.pixel(above, "Red") - user.pixel(platform, "Red")) / np.linalg.norm(
        above - platform
    )
    user.drag(platform, [0, round(pixels_per_mm)], "Red")
    assert abs(np.linalg.norm(nodes.handles[0] - platform) - 1) < 0.15
    assert nodes.read("method") == "entered" and panel.ui.valuesLabel.text != before

    user.open("Data")
    platform = nodes.handles[0]
    slicer.mrmlScene.GetSingletonNode("Green", "vtkMRMLSliceNode").JumpSliceByCentering(*platform)
    user.drag(platform, [2, 0], "Green")
    assert np.array_equal(nodes.handles[0], platform)


def test_the_implant_is_placed_with_two_clicks_in_a_section(user):
    panel, *_ = designed(user)
    platform, above = panel.nodes.handles
    user.click(panel.ui.placeButton)
    assert "--" not in panel.ui.warningsLabel.text and "cover screw" not in panel.ui.warningsLabel.text
    for point in (platform + 0.03 * (platform - above), (platform + above) / 2):
        user.drag(point, [0, 0], "Red", steps=0)
    assert panel.nodes.read("method") == "entered" and panel.nodes.preview and not panel.ui.statusLabel.text
    assert user.captions(panel, "Red") >= {"Platform", "Axis"}


def test_changed_and_deleted_inputs_never_leave_a_stale_design(user):
    panel, lower, upper = designed(user)
    ui = panel.ui
    user.choose(ui.implantBox, "STRAUMANN RC")
    assert "OSSTEM" not in ui.summaryLabel.text
    user.wait(panel)
    assert ui.summaryLabel.text.startswith("STRAUMANN RC")
    slicer.mrmlScene.RemoveNode(upper)
    user.wait(panel)
    assert (
        ui.antagonistSelector.currentNode() is None and ui.antagonistSelector.nodeCount() == 1 and panel.scan is lower
    )
    assert "No antagonist" in ui.warningsLabel.text and user.sees(ui.warningsLabel)
    slicer.mrmlScene.Clear()
    user.load_sample()
    user.settle()
    assert ui.implantBox.currentIndex == 0 and panel.chart.selected is None and not ui.resultFrame.visible


def test_the_data_module_hides_and_deletes_a_design_and_the_other_jaw_still_shows(user):
    panel, lower, upper = designed(user)
    nodes, hierarchy = panel.nodes, slicer.mrmlScene.GetSubjectHierarchyNode()
    teeth = user.open("ToothSegmentation")
    user.click(teeth.chart.buttons[16])
    assert upper.GetDisplayVisibility() and upper.GetDisplayNode().GetVisibility3D() and "16" in user.captions(teeth)
    user.open("Data")
    assert slicer.mrmlScene.GetSingletonNode("Red", "vtkMRMLSliceNode").GetOrientation() == "Axial"
    item = hierarchy.GetItemByDataNode(nodes.folder)
    slicer.qSlicerSubjectHierarchyPluginHandler.instance().getOwnerPluginForSubjectHierarchyItem(
        item
    ).setDisplayVisibility(item, 0)
    assert not slicer.vtkMRMLFolderDisplayNode.GetHierarchyVisibility(nodes.preview)
    hierarchy.RemoveItem(item)
    user.settle()
    assert not panel.logic.designs(lower) and not slicer.mrmlScene.GetFirstNodeByName("36 implant")
    user.open("DentalAbutment")
    user.click(panel.ui.applyButton)
    user.wait(panel)
    hierarchy.RemoveItem(hierarchy.GetItemByDataNode(lower))
    user.wait(panel)
    assert not slicer.mrmlScene.GetFirstNodeByName("sample-lower abutment 36")
    assert panel.scan is upper and not panel.ui.resultFrame.visible


def test_a_real_case_takes_at_most_ten_clicks(user):
    for path in user.real_scans("implant/case/*.ply")[::-1]:  # The upper comes first, and has gaps too.
        slicer.util.loadModel(str(path))
    panel = user.open("DentalAbutment")
    user.choose(panel.ui.implantBox, "OSSTEM R")
    user.click(panel.ui.applyButton)
    user.wait(panel)
    assert "depth is needed" in panel.ui.summaryLabel.text and "Funnel floor" in user.captions(panel, "Red")
    assert user.sees(panel.ui.warningsLabel)
    user.type(panel.ui.lingualEdit, "3")
    user.wait(panel)
    record = save_report(user, panel)
    assert record["tooth"] == 46 and record["chosen"] and record["inputs"]["antagonist"]["name"] == "upper.ply"
    print(f"Measured: {CLICKS_TO_OPEN_A_MODULE + user.clicks} clicks from a loaded real case to its report")
    assert CLICKS_TO_OPEN_A_MODULE + user.clicks <= MOST_CLICKS


def test_a_design_is_saved_and_reopened_and_still_follows_a_drag(user):
    panel, *_ = designed(user)
    summary = panel.ui.summaryLabel.text
    slicer.util.saveScene(str(user.folder / "case.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(user.folder / "case.mrb"))
    user.wait(panel)
    assert (panel.ui.summaryLabel.text, panel.ui.implantBox.currentText) == (summary, "OSSTEM R")
    assert panel.nodes.read("method") == "emergence profile" and not panel.nodes.is_moved
    user.drag(panel.nodes.handles[0], [0, 12], "Yellow")
    assert panel.nodes.read("method") == "entered" and panel.nodes.preview


def test_the_margin_and_the_crown_are_dragged_and_exported(user):
    panel, *_ = designed(user)
    ui, nodes = panel.ui, panel.nodes
    user.click(ui.restorationSection)
    user.wait(panel)
    assert (
        nodes.crown.GetDisplayVisibility()
        and nodes.custom.GetDisplayVisibility()
        and not nodes.preview.GetDisplayVisibility()
    )
    assert "no connection" in ui.customLabel.text and user.sees(ui.solidsButton)
    user.picture("slicer-restoration")

    before = panel.logic.result(nodes)
    buccal = before.restoration.custom.margin[SIDES["buccal"]]
    user.drag(buccal, [0, 5], "Red")
    lowered = (buccal - panel.logic.result(nodes).restoration.attempt.margin[SIDES["buccal"]]) @ before.pose.axis
    assert 0.25 < lowered < 0.55
    user.drag(placed_points(nodes.crown_handle)[0], [0, 5])
    assert 0.1 < np.linalg.norm(crown_motion(nodes)[:3, 3]) < 0.6 and nodes.pose and not nodes.is_moved

    user.click(ui.proposalButton)
    panel.open = lambda _path: None
    user.click(ui.solidsButton)
    user.wait(panel)
    del panel.open
    assert [path.stem.split("-")[-1] for path in sorted(user.folder.glob("*.stl"))] == ["abutment", "crown", "healing"]
    user.click(ui.restorationSection)
