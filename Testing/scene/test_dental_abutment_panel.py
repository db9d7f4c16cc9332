"""The real widget code and .ui file, driven with the mouse."""

import json
from dataclasses import replace

import numpy as np
import pytest
import slicer

from dentalscan.mesh.io.writing import write_mesh
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.scene.mrml.nodes import placed_points, remove
from Testing.abutment import sites
from Testing.released import unpack
from Testing.scene import scenes
from Testing.scene.desktop.pythonqt import unwrap
from Training.simulation.sites import simulate_site


@pytest.fixture
def panel(desktop, sample):
    panel = desktop.open("DentalAbutment")
    scenes.load_segmented(desktop.scene, sample)
    desktop.choose(panel.ui.implantBox, "OSSTEM R")
    return panel


def apply(desktop, panel):
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    assert not desktop.dialogs
    return panel.nodes


@pytest.fixture
def nodes(desktop, panel):
    panel.ui.antagonistSelector.setCurrentNode(panel.logic.load_scan(SAMPLE_ANTAGONIST))
    desktop.click(panel.chart.buttons[36])
    return apply(desktop, panel)


def open_scan(desktop, segmentation, path):
    panel = desktop.open("DentalAbutment")
    write_mesh(path, replace(segmentation.mesh, space="RAS"))
    scenes.label_like(panel.logic.load_scan(path), segmentation)
    desktop.choose(panel.ui.implantBox, "OSSTEM R")
    return panel


def section(desktop, view):
    return slicer.util.arrayFromVTKMatrix(desktop.scene.GetSingletonNode(view, "vtkMRMLSliceNode").GetSliceToRAS())


def test_apply_shows_the_design_and_a_drag_updates_all_of_it(desktop, panel, nodes, tmp_path):
    ui, design = panel.ui, panel.logic.result(nodes)
    mesial, buccal, axis = design.measurements.frame.axes
    assert ui.summaryLabel.text == design.summary and "simulated" in ui.notesLabel.text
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
    desktop.chosen_files.append(str(tmp_path))
    desktop.click(ui.exportButton)
    desktop.wait(panel)
    assert desktop.opened == [tmp_path / "sample-lower-36.html"]
    assert json.loads((tmp_path / "sample-lower-36.json").read_text())["retention"] == "screw"

    values, path = ui.valuesLabel.text, scenes.save(desktop.scene, tmp_path)
    desktop.scene.Clear()
    assert not ui.resultFrame.visible and panel.chart.selected is None and not ui.exportPath.currentPath
    assert (ui.implantBox.currentText, ui.retentionBox.currentText) == ("Implant…", "The safer one")
    desktop.choose(ui.implantBox, "STRAUMANN RC")
    scenes.reopen(desktop.scene, path)
    assert (ui.implantBox.currentText, ui.valuesLabel.text) == ("OSSTEM R", values)
    assert ui.antagonistSelector.currentNode().GetName() == "sample-upper"

    ui.detailsSection.collapsed = False
    desktop.click(ui.foundButton)
    desktop.wait(panel)
    assert panel.logic.result(panel.nodes).pose.method == "emergence profile"


def test_one_apply_numbers_the_case_turns_to_the_implants_jaw_and_proposes_the_antagonist(desktop, sample):
    panel = desktop.open("DentalAbutment")
    upper, lower = (panel.logic.load_scan(path) for path in (SAMPLE_ANTAGONIST, SAMPLE_SCAN))
    nodes = apply(desktop, panel)
    assert (nodes.scan, nodes.tooth, nodes.companions) == (lower, 36, {"antagonist": upper})


def test_a_changed_input_withdraws_the_design_at_once_and_then_refreshes_it(desktop, panel, nodes):
    ui = panel.ui
    desktop.choose(ui.implantBox, "STRAUMANN RC")
    assert ui.summaryLabel.text == "No result" and nodes.preview is None and not ui.exportButton.enabled
    desktop.until(lambda: panel.task)
    desktop.choose(ui.implantBox, "GENERIC R")
    desktop.wait(panel)
    assert ui.summaryLabel.text.startswith("GENERIC R") and nodes.preview
    ui.antagonistSelector.setCurrentNode(None)
    assert ui.summaryLabel.text == "No result"
    desktop.wait(panel)
    assert "No antagonist" in ui.warningsLabel.text and not desktop.dialogs


def test_a_deleted_antagonist_is_replaced_by_nothing_and_our_own_models_are_never_offered(desktop, panel, nodes):
    ui, other = panel.ui, panel.logic.load_scan(SAMPLE_ANTAGONIST)
    remove(nodes.companions["antagonist"])
    desktop.settle()
    assert nodes.preview is None
    desktop.wait(panel)
    assert ui.antagonistSelector.currentNode() is None and "No antagonist" in ui.warningsLabel.text
    assert apply(desktop, panel).read("record")["measurements"]["restorative_space"] is None and nodes.preview
    assert unwrap(ui.antagonistSelector).offered() == unwrap(ui.scanSelector).offered() == [panel.scan, other]


def test_a_correction_in_the_other_module_withdraws_the_design_until_this_one_is_opened(desktop, panel, nodes):
    gap, teeth = nodes.read("record")["measurements"]["mesiodistal_gap"], desktop.open("ToothSegmentation")
    teeth.logic.delete(teeth.scan, 35)
    assert nodes.read("record") is None and nodes.preview is None and not nodes.lines
    teeth.exit()
    panel.enter()
    desktop.wait(panel)
    assert nodes.read("record")["measurements"]["mesiodistal_gap"] != gap and panel.ui.summaryLabel.text != "No result"


def test_the_next_patient_in_the_same_scene_inherits_nothing(desktop, panel, nodes, tmp_path):
    ui, first = panel.ui, panel.scan
    write_mesh(tmp_path / "next.ply", replace(panel.teeth.mesh, space="RAS"))
    ui.scanSelector.setCurrentNode(panel.logic.load_scan(tmp_path / "next.ply"))
    assert (ui.implantBox.currentIndex, ui.antagonistSelector.currentNode(), panel.chart.selected) == (0, None, None)
    assert not ui.resultFrame.visible and not nodes.preview.GetDisplayVisibility()
    ui.scanSelector.setCurrentNode(first)
    desktop.settle()
    assert ui.implantBox.currentText == "OSSTEM R" and nodes.read("record") and not panel.busy


def test_the_antagonist_shows_in_the_sections_only_and_whole_in_the_other_module(desktop, panel, nodes):
    upper = nodes.companions["antagonist"]
    display = upper.GetDisplayNode()
    assert display.GetVisibility() and display.GetVisibility2D() and not display.GetVisibility3D()
    desktop.open("ToothSegmentation").ui.scanSelector.setCurrentNode(upper)
    assert display.GetVisibility() and display.GetVisibility3D() and not nodes.preview.GetDisplayVisibility()


def test_a_funnel_gets_a_handle_but_no_part_until_its_depth_is_given(desktop, tmp_path):
    panel = open_scan(desktop, sites.jaw(sites.filled_gum()), tmp_path / "lower.ply")
    ui, nodes = panel.ui, apply(desktop, panel)
    assert "depth is needed" in ui.summaryLabel.text and nodes.preview is None
    assert nodes.handles[0] == pytest.approx([0, 0, 1.5], abs=0.2)
    nodes.implant.SetNthControlPointPositionWorld(1, *(nodes.handles[1] + [0.5, 0, 0]))
    assert nodes.preview is None
    for field, text, problem in ((ui.buccalEdit, "deep", True), (ui.lingualEdit, "3,5", False)):
        field.text = text
        desktop.wait(panel)
        assert ("is not a side" in ui.warningsLabel.text) == problem
    assert nodes.read("record")["tissue_heights"]["lingual"] == pytest.approx(3.5, abs=0.05) and nodes.preview
    assert (ui.buccalEdit.text, ui.lingualEdit.text) == ("", "3,5") and not desktop.dialogs
    nodes.implant.SetNthControlPointPositionWorld(0, *(nodes.handles[0] - [0, 0, 0.5]))
    desktop.wait(panel)
    assert not ui.lingualEdit.text and nodes.read("record")["tissue_heights"]["lingual"] == pytest.approx(4, abs=0.1)


def test_several_implants_each_have_their_own_series_and_share_a_report(desktop, sample, tmp_path):
    site = simulate_site(sample, 46, "scan_body", np.random.default_rng(0), plain=True, neighbours={45: {}})
    write_mesh(tmp_path / "library.stl", site.scan_body)
    panel = open_scan(desktop, site.segmentation, tmp_path / "lower scanbody.ply")
    ui = panel.ui
    ui.scanBodyPath.currentPath = str(tmp_path / "library.stl")
    for tooth in (45, 44, 46, 44):
        desktop.click(panel.chart.buttons[tooth])
    apply(desktop, panel)
    desktop.click(panel.chart.buttons[45])
    desktop.choose(ui.implantBox, "OSSTEM M")
    desktop.wait(panel)
    desktop.click(panel.chart.buttons[46])
    assert ui.implantBox.currentText == "OSSTEM R" and ui.chosenLabel.text == "45, 46"
    ui.exportPath.currentPath = str(tmp_path)
    desktop.click(ui.exportButton)
    desktop.wait(panel)
    assert desktop.opened[0].name.endswith("-45-46.html")
    assert [json.loads(path.read_text())["series"] for path in sorted(tmp_path.glob("*-4?.json"))] == ["M", "R"]
    ui.detailsSection.collapsed = False
    desktop.click(ui.removeButton)
    assert list(panel.designs) == [45] and ui.implantBox.currentText == "OSSTEM M"


def test_no_part_is_recommended_until_both_points_are_placed(desktop, panel, nodes):
    points = nodes.handles
    desktop.click(panel.ui.placeButton)
    line = desktop.scene.GetNodeByID(desktop.scene.GetFirstNodeByClass("vtkMRMLSelectionNode").GetActivePlaceNodeID())
    for point in points:
        assert "No part is recommended" in panel.ui.summaryLabel.text and not panel.ui.partBox.count
        assert "--" not in panel.ui.warningsLabel.text and "cover screw" not in panel.ui.warningsLabel.text
        line.AddControlPointWorld(point - 0.1)
        desktop.settle()
    assert desktop.markups.GetActiveListID() == line.GetID() and panel.ui.partBox.count
    assert [line.GetNthControlPointLabel(index) for index in (0, 1)] == ["Platform", "Axis"]


def test_a_clinics_catalogue_replaces_the_lists_and_its_text_stays_text(desktop, panel, tmp_path):
    ui, path = panel.ui, tmp_path / "stock.csv"
    path.write_text("system;series;transgingival;diameter;height\n<b>Acme;X;9;9,5;14\n")
    ui.cataloguePath.currentPath = str(tmp_path / "sto")
    assert "sto" in ui.statusLabel.text
    ui.cataloguePath.currentPath = str(path)
    assert ui.implantBox.findText("OSSTEM R") < 0
    desktop.choose(ui.implantBox, "<B>ACME X")
    assert apply(desktop, panel).preview is None
    assert ui.summaryLabel.text == "<B>ACME X: No stock part fits" and "<B>" not in ui.valuesLabel.text


def test_what_is_lacking_is_asked_for_in_the_panels_own_words(desktop, panel):
    for source, frame, cause in (
        ("Scan body", "scanBodyFrame", "library file"),
        ("Healing abutment", "healingFrame", "diameter and height"),
        ("exocad file", "laboratoryFrame", "constructionInfo"),
        ("Open funnel", "probeFrame", "still holds a tooth"),
    ):
        desktop.choose(panel.ui.sourceBox, source)
        assert getattr(panel.ui, frame).visible
        panel.marked = [46]
        desktop.click(panel.ui.applyButton)
        desktop.wait(panel)
        assert cause in desktop.dialogs[0] and "--" not in desktop.dialogs.pop()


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


def test_a_scene_of_the_first_release_shows_its_design_as_it_was_saved(desktop, tmp_path):
    panel = desktop.open("DentalAbutment")
    scenes.reopen(desktop.scene, unpack(tmp_path) / "case.mrb")
    desktop.wait(panel)
    record = panel.nodes.read("record")
    assert "notes" not in record and panel.ui.summaryLabel.text == record["summary"]
    assert panel.ui.implantBox.currentText == "OSSTEM R" and panel.nodes.preview in scenes.listed_under(
        panel.nodes.folder
    )


def test_reload_and_test_passes(desktop, sample):
    desktop.open("DentalAbutment")
    from DentalAbutment import DentalAbutmentTest

    DentalAbutmentTest().runTest()
    assert desktop.scene.GetFirstNodeByName("36 abutment preview")
