"""The tutorial's first half: numbering and correcting."""

from dataclasses import replace

import numpy as np
import slicer

from dentalscan.mesh.mesh import transform_points
from dentalscan.scene.mrml.nodes import placed_points
from dentalscan.scene.mrml.teeth import teeth_nodes
from dentalscan.scene.segmenting import change
from Testing.desktop.user import MONITOR
from Testing.scene.scenes import border_of


def numbered(user):
    lower, upper = user.load_sample()
    upper.SetDisplayVisibility(True)
    panel = user.open("ToothSegmentation")
    user.click(panel.ui.applyButton)
    user.wait(panel)
    return panel, lower, upper


def top_of(panel, number):
    numbers = [tooth.number for tooth in panel.teeth.teeth]
    return placed_points(teeth_nodes(panel.scan).numbers)[numbers.index(number)]


def buccal_stretch(teeth, number):
    """Points a little above the middle of a tooth's buccal border, with the two ends on it."""
    border, (mesial, buccal, up) = border_of(teeth, number, 48), teeth.arch.axes(number)
    offsets = transform_points(teeth.pose, border) - teeth.arch.centre(number)
    outside = np.flatnonzero((offsets @ buccal > 0) & (np.abs(offsets @ mesial) < 3.5))
    points = border[outside[np.argsort(offsets[outside] @ mesial)]]
    points[1:-1] += 1.2 * up @ teeth.pose[:3, :3]
    return points


def camera():
    return np.array(slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLCameraNode").GetPosition())


def test_one_apply_numbers_both_jaws_and_each_shows_alone_with_its_own_numbers(user):
    panel, lower, upper = numbered(user)
    view = user.view().mrmlViewNode()
    assert not view.GetBoxVisible() and not view.GetAxisLabelsVisible() and not user.view("Red").visible
    assert user.captions(panel) == {str(tooth.number) for tooth in panel.teeth.teeth} and panel.teeth.jaw == "lower"
    assert not upper.GetDisplayVisibility() and user.fits(panel)
    user.picture("slicer-teeth")

    user.click(panel.chart.buttons[16])
    user.click(panel.ui.wholeJawButton)
    assert panel.scan is upper and upper.GetDisplayVisibility() and not lower.GetDisplayVisibility()
    user.choose(panel.ui.numberingBox, "Palmer")
    assert len(user.captions(panel)) == len(panel.teeth.teeth) and "UR6" in user.captions(panel)
    user.choose(panel.ui.numberingBox, "FDI")
    user.resize(MONITOR)
    assert len(user.captions(panel)) == len(panel.teeth.teeth)

    user.open("Data")
    assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    assert view.GetBoxVisible() and lower.GetDisplayVisibility() and upper.GetDisplayVisibility()
    assert slicer.util.findChild(user.window, "DataProbeCollapsibleWidget").visible


def test_one_click_takes_the_alternative_of_a_doubtful_tooth(user):
    panel, lower, _upper = numbered(user)
    unsure = {"confidence": {**panel.teeth.confidence, 45: 0.2, 44: 0.3}, "alternatives": {45: {44: 84, 45: 85}}}
    change(lower, replace(panel.teeth, **unsure), corrected=False)
    user.click(panel.chart.buttons[45])
    assert "45 or 85" in panel.ui.summaryLabel.text and user.fits(panel)
    user.click(panel.ui.alternativeButton)
    assert panel.chart.selected == 85 and "85" in user.captions(panel) and not panel.ui.alternativeButton.visible


def test_a_click_chooses_a_tooth_and_numbers_stay_in_a_close_view(user):
    panel, *_ = numbered(user)
    user.click_at(top_of(panel, 45))
    assert panel.chart.selected == 45
    user.drag(top_of(panel, 33), [40, 10])
    assert panel.chart.selected == 45
    user.click(panel.chart.buttons[46])
    assert user.captions(panel) >= {"45", "46", "47"}


def test_a_stretch_of_border_is_redrawn_while_the_view_turns(user):
    panel, *_ = numbered(user)
    before = panel.teeth
    user.click(panel.chart.buttons[46])
    user.click(panel.ui.drawButton)
    points, buccal = buccal_stretch(before, 46), before.arch.axes(46)[1]
    for point in points[:2]:
        user.click_at(point)
    position = camera()
    user.drag(top_of(panel, 46), [12, 0])
    assert not np.allclose(camera(), position) and panel.corrections.curve.GetNumberOfControlPoints() == 2
    for point in points[2:]:
        user.click_at(point)
    user.picture("slicer-border")
    user.click(panel.ui.redrawButton)
    changed, areas = panel.teeth.labels != before.labels, before.mesh.areas
    assert 0.005 < areas[changed].sum() / areas[before.labels == 46].sum() < 0.08
    assert (
        transform_points(before.pose, before.mesh.centroids[changed]) @ buccal > before.arch.centre(46) @ buccal
    ).all()
    user.click(panel.ui.undoButton)
    assert np.array_equal(panel.teeth.labels, before.labels)


def test_teeth_are_exported_and_the_scene_reopens_but_leaves_nothing_to_the_next_patient(user):
    panel, *_ = numbered(user)
    ui, labels = panel.ui, panel.teeth.labels
    user.click(ui.correctSection)
    user.click(ui.exportSection)
    ui.exportPath.currentPath = str(user.folder)
    user.click(ui.exportButton)
    assert list(user.folder.rglob("*-46.stl"))
    user.click(ui.exportSection)
    user.click(ui.correctSection)
    ui.jawBox.currentIndex = ui.jawBox.findText("Upper")
    slicer.util.saveScene(str(user.folder / "case.mrb"))
    slicer.mrmlScene.Clear()
    user.wait(panel)
    assert ui.jawBox.currentText == "Recognise" and not ui.exportPath.currentPath and panel.scan is None
    user.open("Data")
    assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    user.open("ToothSegmentation")
    slicer.util.loadScene(str(user.folder / "case.mrb"))
    user.wait(panel)
    assert np.array_equal(panel.teeth.labels, labels) and "46" in user.captions(panel)
    assert panel.chart.buttons[16].enabled


def test_reload_and_test_passes_in_both_modules(user):
    for module in ("ToothSegmentation", "DentalAbutment"):
        user.open(module)
        slicer.util.reloadScriptedModule(module)
        slicer.selfTests[module](msec=1)
        user.settle()
        assert slicer.util.getModuleWidget(module).workspace.is_open
