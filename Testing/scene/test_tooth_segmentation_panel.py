"""The real widget code and .ui file, driven with the mouse."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import slicer

from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.scene.background.worker import Worker
from dentalscan.scene.mrml.nodes import find_child, remove
from dentalscan.scene.mrml.teeth import teeth_nodes
from Testing.scene import scenes
from Testing.scene.scenes import shown_numbers


@pytest.fixture
def panel(desktop, sample):
    panel = desktop.open("ToothSegmentation")
    scenes.load_segmented(desktop.scene, sample)
    desktop.settle()
    return panel


def numbers(panel):
    return [tooth.number for tooth in panel.logic.result(panel.scan).teeth]


def test_a_clinician_loads_the_sample_presses_apply_and_looks_at_a_tooth(desktop, sample):
    panel = desktop.open("ToothSegmentation")
    ui, chart = panel.ui, panel.chart.buttons
    assert not ui.applyButton.enabled and not chart[46].enabled
    source = desktop.samples[0]
    source["customDownloader"](source)
    assert desktop.terminologies.IsTerminologyContextLoaded("DentalScan teeth")
    desktop.choose(ui.numberingBox, "Universal")
    desktop.click(ui.applyButton)
    assert ui.cancelButton.visible and not ui.applyButton.enabled
    desktop.wait(panel)
    assert not desktop.dialogs and not ui.progressBar.visible
    assert ui.summaryLabel.text.startswith(f"Lower jaw, {len(sample.teeth)} teeth. Missing:")
    assert (chart[36].text, chart[36].toolTip) == ("19\n✕", "19 Lower left first molar: missing")
    assert chart[16].enabled and panel.scan.GetName() == "sample-lower"

    desktop.click(chart[46])
    camera = desktop.scene.GetFirstNodeByClass("vtkMRMLCameraNode")
    assert np.allclose(camera.GetFocalPoint(), next(t.centroid for t in sample.teeth if t.number == 46), atol=0.01)
    assert (np.array(camera.GetPosition()) - camera.GetFocalPoint()) @ sample.pose[2, :3] > 0
    desktop.choose(ui.numberingBox, "Palmer")
    assert chart[46].text.startswith("LR6") and all(text.startswith("L") for text in shown_numbers(panel.scan))

    lower = panel.scan
    desktop.click(chart[16])
    assert panel.scan.GetName() == "sample-upper" and panel.chart.selected == 16
    assert panel.scan.GetDisplayVisibility() and teeth_nodes(panel.scan).numbers.GetDisplayVisibility()
    assert not lower.GetDisplayVisibility() and not teeth_nodes(lower).numbers.GetDisplayVisibility()


def test_a_doubtful_tooth_is_marked_until_its_number_is_confirmed(desktop, panel, sample):
    scenes.label_like(panel.scan, replace(sample, confidence={45: 0.6}))
    desktop.settle()
    assert panel.chart.buttons[45].text == "45\n?" and "45?" in shown_numbers(panel.scan)
    assert "Please check: 45." in panel.ui.summaryLabel.text
    desktop.click(panel.chart.buttons[45])
    desktop.click(panel.ui.renumberButton)
    assert panel.chart.buttons[45].text == "45\n●" and "45" in shown_numbers(panel.scan)


def test_one_click_takes_a_doubtful_tooths_alternative_even_a_primary_one(desktop, panel, sample):
    scenes.label_like(panel.scan, replace(sample, confidence={45: 0.2, 44: 0.3}, alternatives={45: {44: 84, 45: 85}}))
    desktop.settle()
    ui, chart = panel.ui, panel.chart.buttons
    assert "Please check: 45 or 85, 44." in ui.summaryLabel.text and not ui.alternativeButton.visible
    desktop.click(chart[45])
    assert ui.alternativeButton.text == "It is 85 (2 teeth change)"
    desktop.click(ui.alternativeButton)
    assert numbers(panel)[:4] == [47, 46, 85, 84] and (chart[45].text, chart[45].checked) == ("85\n●", True)
    assert not ui.alternativeButton.visible and "84" in shown_numbers(panel.scan)
    desktop.click(chart[44])
    desktop.choose(ui.numberBox, "44")
    desktop.click(ui.renumberButton)
    assert numbers(panel)[:4] == [47, 46, 85, 44]
    desktop.click(ui.undoButton)
    desktop.click(ui.undoButton)
    assert "45 or 85" in ui.summaryLabel.text


def test_each_correction_button_acts_on_the_chosen_tooth_and_can_be_undone(desktop, panel):
    ui, start = panel.ui, numbers(panel)
    assert not ui.renumberButton.enabled and not ui.undoButton.enabled
    desktop.click(panel.chart.buttons[47])
    desktop.choose(ui.runBox, "45")
    desktop.click(ui.shiftRightButton)
    assert numbers(panel)[:4] == [48, 47, 46, 44] and panel.chart.selected == 48
    desktop.click(ui.shiftLeftButton)
    assert numbers(panel) == start

    desktop.choose(ui.numberBox, "46")
    desktop.click(ui.renumberButton)
    assert "already FDI 46" in desktop.dialogs.pop()
    desktop.choose(ui.mergeBox, "46")
    desktop.click(ui.mergeButton)
    desktop.click(ui.deleteButton)
    assert numbers(panel) == start[2:]
    desktop.click(ui.switchJawButton)
    assert ui.summaryLabel.text.startswith("Upper jaw") and panel.chart.buttons[16].enabled
    for _ in range(3):
        desktop.click(ui.undoButton)
    assert numbers(panel) == start
    desktop.click(ui.redoButton)
    assert numbers(panel) == start[1:] and not desktop.dialogs


def test_clicks_on_the_scan_choose_a_tooth_or_draw_its_border(desktop, panel, sample):
    ui, up = panel.ui, sample.pose[2, :3]
    centre = np.array(next(tooth.centroid for tooth in sample.teeth if tooth.number == 46))
    panel.workspace.clicked(centre + 50 * up, centre - 50 * up)
    assert panel.chart.selected == 46
    desktop.click(ui.deleteButton)
    desktop.click(ui.drawButton)
    assert desktop.scene.GetFirstNodeByClass("vtkMRMLInteractionNode").GetInteractionModeAsString() == "ViewTransform"
    for point in [*scenes.border_of(sample, 46), centre]:
        panel.on_surface_click(0, point)
    panel.refresh()
    desktop.click(ui.removePointButton)
    desktop.click(ui.redrawButton)
    assert np.mean(panel.teeth.labels[sample.labels == 46] == 46) > 0.85 and find_child(panel.scan, "stretch") is None


def test_only_the_chosen_scan_shows_and_the_users_own_view_comes_back(desktop, sample):
    lower = scenes.load_segmented(desktop.scene, sample)
    upper = scenes.load_as_slicer_does(desktop.scene, SAMPLE_ANTAGONIST)
    lower.GetDisplayNode().SetVisibility3D(False)
    layout, view = (desktop.scene.GetFirstNodeByClass(kind) for kind in ("vtkMRMLLayoutNode", "vtkMRMLViewNode"))

    def seen():
        shown = [model.GetDisplayNode() for model in (lower, upper)]
        opacities = [display.GetVisibility() * display.GetVisibility3D() * display.GetOpacity() for display in shown]
        return layout.GetViewArrangement(), view.GetBoxVisible(), view.GetAxisLabelsVisible(), opacities

    own, panel = seen(), desktop.open("ToothSegmentation")
    assert seen() == (slicer.vtkMRMLLayoutNode.SlicerLayoutOneUp3DView, 0, 0, [1, 0])
    panel.ui.othersCheck.checked = True
    assert seen()[3] == [1, 0.25]
    panel.exit()
    assert seen() == own == (slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView, 1, 1, [0, 1])


def test_no_choice_about_a_patient_outlives_the_scene_or_passes_to_another_scan(desktop, panel, sample, tmp_path):
    ui = panel.ui
    desktop.choose(ui.jawBox, "Upper")
    desktop.choose(ui.deviceBox, "CPU")
    desktop.click(panel.chart.buttons[46])
    ui.exportPath.currentPath = str(tmp_path)
    desktop.scene.Clear()
    scenes.load_segmented(desktop.scene, sample)
    desktop.settle()
    assert (ui.jawBox.currentText, ui.exportPath.currentPath, panel.chart.selected) == ("Recognise", "", None)
    assert ui.deviceBox.currentText == "CPU"
    desktop.choose(ui.jawBox, "Upper")
    ui.scanSelector.setCurrentNode(scenes.load_segmented(desktop.scene, sample))
    assert ui.jawBox.currentText == "Recognise"


def test_numbers_are_withdrawn_while_the_scan_is_mirrored_and_old_errors_go(desktop, panel):
    mirror = scenes.add_transform(desktop.scene, np.diag([-1.0, 1, 1, 1]), panel.scan)
    desktop.settle()
    assert "mirrored" in panel.ui.statusLabel.text and not teeth_nodes(panel.scan).numbers.GetDisplayVisibility()
    panel.scan.SetAndObserveTransformNodeID(None)
    remove(mirror)
    desktop.click(panel.chart.buttons[47])
    desktop.choose(panel.ui.numberBox, "46")
    desktop.click(panel.ui.renumberButton)
    assert "already" in panel.ui.statusLabel.text
    desktop.click(panel.chart.buttons[46])
    assert not panel.ui.statusLabel.text


def test_a_case_is_loaded_at_once_and_starts_on_a_jaw_not_the_bite(desktop, sample, tmp_path):
    panel = desktop.open("ToothSegmentation")
    desktop.chosen_files.append([shutil.copy(SAMPLE_SCAN, tmp_path / name) for name in ("BiteScan.ply", "Jaw.ply")])
    desktop.click(panel.ui.loadButton)
    desktop.wait(panel)
    assert panel.scan.GetName() == "Jaw" and desktop.scene.GetFirstNodeByName("BiteScan")


def test_apply_asks_before_replacing_corrections_and_a_pin_sets_the_number(desktop, panel, sample):
    panel.logic.delete(panel.scan, 41)
    desktop.decline_next_question()
    desktop.click(panel.ui.applyButton)
    assert "replaces your corrections" in desktop.dialogs.pop() and panel.task is None
    desktop.click(panel.chart.buttons[47])
    desktop.choose(panel.ui.numberBox, "48")
    desktop.click(panel.ui.pinButton)
    desktop.wait(panel)
    assert np.bincount(panel.logic.result(panel.scan).labels[sample.labels == 47]).argmax() == 48


def test_weights_that_cannot_be_used_are_named_in_the_message(desktop, panel, tmp_path):
    (tmp_path / "tuned.safetensors").write_bytes(b"not weights")
    panel.ui.weightsPath.currentPath = str(tmp_path / "tuned.safetensors")
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    assert "tuned.safetensors" in desktop.dialogs.pop() and panel.ui.applyButton.enabled


def test_export_and_batch_write_the_formats_that_are_ticked(desktop, panel, tmp_path):
    ui = panel.ui
    ui.exportSection.collapsed = ui.batchSection.collapsed = False
    ui.exportPath.currentPath = str(tmp_path / "one")
    ui.stlCheck.checked, ui.vtkCheck.checked = False, True
    desktop.click(ui.exportButton)
    assert [path.name for path in (tmp_path / "one").glob("vtk/*")] == ["sample_Lower.vtk"]

    (tmp_path / "scans").mkdir()
    shutil.copy(SAMPLE_SCAN, tmp_path / "scans" / "a.ply")
    ui.batchInputPath.currentPath, ui.batchOutputPath.currentPath = str(tmp_path / "scans"), str(tmp_path / "all")
    desktop.click(ui.batchButton)
    desktop.wait(panel)
    assert ui.statusLabel.text == "1 of 1 done." and (tmp_path / "all" / "vtk" / "a_Lower.vtk").exists()
    desktop.click(ui.openResultsButton)
    assert desktop.opened == [tmp_path / "all"]


def test_the_panel_comes_back_as_it_was_saved(desktop, panel, sample, tmp_path):
    ui, second = panel.ui, scenes.load_segmented(desktop.scene, sample)
    ui.scanSelector.setCurrentNode(second)
    desktop.choose(ui.numberingBox, "Palmer")
    desktop.choose(ui.deviceBox, "CPU")
    name, path = second.GetName(), scenes.save(desktop.scene, tmp_path)
    desktop.scene.Clear()
    assert not ui.applyButton.enabled and "Load a case" in ui.summaryLabel.text
    desktop.choose(ui.deviceBox, "Automatic")
    desktop.choose(ui.numberingBox, "FDI")
    scenes.reopen(desktop.scene, path)
    assert (panel.scan.GetName(), ui.deviceBox.currentText, panel.chart.buttons[36].text) == (name, "CPU", "LL6\n✕")


def test_reload_and_test_passes(desktop, sample):
    desktop.open("ToothSegmentation")
    from ToothSegmentation import ToothSegmentationTest

    ToothSegmentationTest().runTest()
    assert desktop.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 1


def test_cancel_and_closing_the_scene_both_stop_a_run(desktop, panel):
    panel.logic.worker = Worker()  # Spare the warm one.
    desktop.click(panel.ui.applyButton)
    desktop.click(panel.ui.cancelButton)
    assert panel.logic.worker.pid is None and panel.ui.statusLabel.text == "Cancelled."
    desktop.click(panel.ui.applyButton)
    desktop.scene.Clear()
    assert panel.logic.worker.pid is None and not panel.ui.cancelButton.visible and not desktop.dialogs
