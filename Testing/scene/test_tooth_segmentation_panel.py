"""The real widget code and .ui file, driven with the mouse."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from dentalscan.resources import SAMPLE_SCAN
from dentalscan.scene.nodes import find_child
from dentalscan.scene.worker import Worker
from Testing.scene import scenes
from Testing.scene.scenes import shown_numbers


@pytest.fixture
def panel(desktop, sample):
    panel = desktop.open("ToothSegmentation")
    scenes.load_segmented(desktop.scene, sample)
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
    assert not chart[16].enabled

    desktop.click(chart[46])
    camera = desktop.scene.GetFirstNodeByClass("vtkMRMLCameraNode")
    assert np.allclose(camera.GetFocalPoint(), next(t.centroid for t in sample.teeth if t.number == 46), atol=0.01)
    assert (np.array(camera.GetPosition()) - camera.GetFocalPoint()) @ sample.pose[2, :3] > 0
    desktop.choose(ui.numberingBox, "Palmer")
    assert chart[46].text.startswith("LR6") and all(text.startswith("L") for text in shown_numbers(panel.scan))


def test_a_doubtful_tooth_is_marked_until_its_number_is_confirmed(desktop, panel, sample):
    scenes.label_like(panel.scan, replace(sample, confidence={45: 0.6}))
    assert panel.chart.buttons[45].text == "45\n?" and "45?" in shown_numbers(panel.scan)
    assert "Please check: 45." in panel.ui.summaryLabel.text
    desktop.click(panel.chart.buttons[45])
    desktop.click(panel.ui.renumberButton)
    assert panel.chart.buttons[45].text == "45\n●" and "45" in shown_numbers(panel.scan)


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


def test_a_border_is_drawn_in_the_view_and_then_used(desktop, panel, sample):
    ui, interaction = panel.ui, desktop.scene.GetFirstNodeByClass("vtkMRMLInteractionNode")
    panel.logic.delete(panel.scan, 46)
    desktop.click(panel.chart.buttons[46])
    desktop.click(ui.drawButton)
    curve = desktop.scene.GetNodeByID(desktop.scene.GetFirstNodeByClass("vtkMRMLSelectionNode").GetActivePlaceNodeID())
    assert interaction.GetCurrentInteractionMode() == interaction.Place
    desktop.click(ui.redrawButton)
    assert "three points" in desktop.dialogs.pop()
    for point in scenes.border_of(sample, 46):
        curve.AddControlPointWorld(point)
    desktop.click(ui.redrawButton)
    assert 46 in numbers(panel) and find_child(panel.scan, "border") is None
    assert interaction.GetCurrentInteractionMode() == interaction.ViewTransform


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
    assert not ui.applyButton.enabled and not ui.summaryLabel.text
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
