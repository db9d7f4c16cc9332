import subprocess
import sys

import numpy as np

from dentalscan.resources import SAMPLE_SCAN
from Testing.data import ROOT
from Testing.scene import scenes


def fine_tune(network, data, out, *options):
    arguments = [network, "train", "--data", str(data), "--out", str(out), "--init", "shipped", *options]
    subprocess.run([sys.executable, "-m", "Training", *arguments], cwd=ROOT, check=True)
    return str(out / "weights.safetensors")


def test_a_corrected_scan_is_exported_trained_on_and_the_new_weights_are_chosen_in_the_panel(desktop, sample, tmp_path):
    panel = desktop.open("ToothSegmentation")
    ui, scan = panel.ui, scenes.load_segmented(desktop.scene, sample)
    panel.logic.redraw(scan, 46, scenes.border_of(sample, 46))
    ui.exportSection.collapsed = False
    ui.exportPath.currentPath = str(tmp_path / "corrected")
    ui.teeth3dsCheck.checked = True
    desktop.click(ui.exportButton)

    options = ["--max-steps", "1", "--set", "training.variants=1"]
    ui.weightsPath.currentPath = fine_tune("segmentation", tmp_path / "corrected", tmp_path / "run", *options)
    desktop.click(ui.applyButton)
    desktop.wait(panel)
    tuned = panel.logic.result(scan)
    assert len(desktop.dialogs) == 1 and "replaces your corrections" in desktop.dialogs[0]
    assert tuned.confidence != sample.confidence and np.mean(tuned.labels == sample.labels) > 0.9


def test_a_clinics_table_is_trained_on_and_the_new_abutment_weights_are_chosen_in_the_panel(desktop, sample, tmp_path):
    rows = f'scan,tooth,system,series,transgingival,diameter,height\n"{SAMPLE_SCAN}",36,Osstem,R,8,9,12\n'
    (tmp_path / "cases.csv").write_text(rows, encoding="utf-8")
    options = ["--max-steps", "12", "--set", "training.batch=2", "--set", 'training.precision="32-true"']
    weights = fine_tune("abutment", tmp_path / "cases.csv", tmp_path / "run", *options)

    panel = desktop.open("DentalAbutment")
    scenes.load_segmented(desktop.scene, sample)
    desktop.choose(panel.ui.implantBox, "OSSTEM R")
    desktop.click(panel.chart.buttons[36])
    heights = []
    for path in ("", weights):
        panel.ui.abutmentWeightsPath.currentPath = path
        desktop.click(panel.ui.applyButton)
        desktop.wait(panel)
        heights.append(panel.logic.result(panel.logic.designs(panel.scan)[36]).height)
    assert heights[1].source == "predicted" and heights[1].mm > heights[0].mm + 0.05
