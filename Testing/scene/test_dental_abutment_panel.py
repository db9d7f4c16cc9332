"""The real widget code and .ui file, driven with the mouse."""

import json

import numpy as np
import pytest
import slicer

from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.scene.nodes import placed_points
from Testing.scene import scenes


@pytest.fixture
def panel(desktop, sample):
    panel = desktop.open("DentalAbutment")
    scenes.load_segmented(desktop.scene, sample)
    panel.ui.antagonistSelector.setCurrentNode(panel.logic.load_scan(SAMPLE_ANTAGONIST))
    desktop.choose(panel.ui.systemBox, "OSSTEM")
    desktop.choose(panel.ui.seriesBox, "R")
    desktop.click(panel.chart.buttons[36])
    return panel


def apply(desktop, panel):
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    assert not desktop.dialogs
    return panel.logic.designs(panel.scan)[36]


def section(desktop, view):
    return slicer.util.arrayFromVTKMatrix(desktop.scene.GetSingletonNode(view, "vtkMRMLSliceNode").GetSliceToRAS())


def test_apply_shows_the_design_and_a_drag_updates_all_of_it(desktop, panel, tmp_path):
    ui, nodes = panel.ui, apply(desktop, panel)
    design = panel.logic.result(nodes)
    mesial, buccal, axis = design.measurements.frame.axes
    assert ui.summaryLabel.text.endswith(design.summary) and "simulated" not in ui.warningsLabel.text
    assert np.allclose(section(desktop, "Red")[:3, :2].T, [buccal, axis])
    assert np.allclose(section(desktop, "Yellow")[:3, :2].T, [mesial, axis])
    ui.partBox.currentIndex = 1
    assert nodes.preview.GetDescription() == design.parts[1].part.label == ui.partBox.currentText

    values, line = ui.valuesLabel.text, nodes.implant
    line.InvokeEvent(line.PointStartInteractionEvent)
    line.SetNthControlPointPositionWorld(1, *(placed_points(line)[1] + buccal))
    assert ui.valuesLabel.text != values and np.allclose(section(desktop, "Red")[:3, 1], axis)
    line.InvokeEvent(line.PointEndInteractionEvent)
    moved = panel.logic.result(nodes).pose.axis
    assert np.allclose(section(desktop, "Red")[:3, 1], moved) and not np.allclose(moved, axis)

    desktop.choose(ui.retentionBox, "Screw")
    assert np.allclose(panel.logic.result(apply(desktop, panel)).pose.axis, moved)
    ui.exportSection.collapsed = False
    ui.exportPath.currentPath = str(tmp_path)
    desktop.click(ui.exportButton)
    assert desktop.opened == [tmp_path / "sample-lower-36.html"]
    assert json.loads((tmp_path / "sample-lower-36.json").read_text())["retention"] == "screw"

    values, path = ui.valuesLabel.text, scenes.save(desktop.scene, tmp_path)
    desktop.scene.Clear()
    assert not ui.summaryLabel.text and not ui.partBox.count
    desktop.choose(ui.systemBox, "STRAUMANN")
    scenes.reopen(desktop.scene, path)
    assert (ui.systemBox.currentText, ui.seriesBox.currentText, ui.valuesLabel.text) == ("OSSTEM", "R", values)
    assert ui.antagonistSelector.currentNode().GetName() == "sample-upper"


def test_no_part_is_recommended_until_both_points_are_placed(desktop, panel):
    points = placed_points(apply(desktop, panel).implant)
    desktop.click(panel.ui.placeButton)
    line = desktop.scene.GetNodeByID(desktop.scene.GetFirstNodeByClass("vtkMRMLSelectionNode").GetActivePlaceNodeID())
    for point in points:
        assert "No part is recommended" in panel.ui.summaryLabel.text and not panel.ui.partBox.count
        line.AddControlPointWorld(point - 0.1)
    assert desktop.markups.GetActiveListID() == line.GetID()
    assert panel.ui.partBox.count and panel.ui.sourceBox.currentData == "points"


def test_a_clinics_catalogue_replaces_the_lists_and_its_text_stays_text(desktop, panel, tmp_path):
    ui, path = panel.ui, tmp_path / "stock.csv"
    path.write_text("system;series;transgingival;diameter;height\n<b>Acme;X;9;9,5;14\n")
    ui.cataloguePath.currentPath = str(tmp_path / "sto")
    assert "sto" in ui.statusLabel.text
    ui.cataloguePath.currentPath = str(path)
    assert ui.systemBox.findText("OSSTEM") < 0
    desktop.click(ui.applyButton)
    assert "system and series" in desktop.dialogs.pop()
    desktop.choose(ui.systemBox, "<B>ACME")
    desktop.choose(ui.seriesBox, "X")
    assert apply(desktop, panel).preview is None
    assert ui.summaryLabel.text == "<B>ACME X: No stock part fits" and "<B>" not in ui.valuesLabel.text


def test_missing_details_of_the_hardware_are_asked_for(desktop, panel):
    for source, frame, cause in (
        ("Scan body", "scanBodyFrame", "library file"),
        ("Healing abutment", "healingFrame", "healing"),
    ):
        desktop.choose(panel.ui.sourceBox, source)
        assert getattr(panel.ui, frame).visible
        desktop.click(panel.ui.applyButton)
        desktop.wait(panel)
        assert cause in desktop.dialogs.pop()


def test_the_chosen_ssa3d_weights_are_the_ones_read(desktop, panel, tmp_path):
    (tmp_path / "tuned.safetensors").write_bytes(b"not weights")
    panel.ui.abutmentWeightsPath.currentPath = str(tmp_path / "tuned.safetensors")
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    assert "tuned.safetensors" in desktop.dialogs.pop()


def test_a_list_of_cases_runs_with_the_panels_implant(desktop, panel, tmp_path):
    ui = panel.ui
    (tmp_path / "cases.csv").write_text(f"scan,tooth,antagonist\n{SAMPLE_SCAN},36,{SAMPLE_ANTAGONIST}\n")
    ui.batchSection.collapsed = False
    ui.batchInputPath.currentPath, ui.batchOutputPath.currentPath = str(tmp_path / "cases.csv"), str(tmp_path / "out")
    desktop.click(ui.batchButton)
    desktop.wait(panel)
    assert ui.statusLabel.text == "1 of 1 done."
    assert json.loads((tmp_path / "out" / "sample-lower-36.json").read_text())["series"] == "R"


def test_reload_and_test_passes(desktop, sample):
    desktop.open("DentalAbutment")
    from DentalAbutment import DentalAbutmentTest

    DentalAbutmentTest().runTest()
    assert desktop.scene.GetFirstNodeByName("36 abutment preview")
