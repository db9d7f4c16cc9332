import subprocess
import sys

import numpy as np

from Testing.data import ROOT
from Testing.scene import scenes


def test_a_corrected_scan_is_exported_trained_on_and_the_new_weights_are_chosen_in_the_panel(desktop, sample, tmp_path):
    panel = desktop.open("ToothSegmentation")
    ui, scan = panel.ui, scenes.load_segmented(desktop.scene, sample)
    panel.logic.redraw(scan, 46, scenes.border_of(sample, 46))
    ui.exportSection.collapsed = False
    ui.exportPath.currentPath = str(tmp_path / "corrected")
    ui.teeth3dsCheck.checked = True
    desktop.click(ui.exportButton)

    folders = ["--data", str(tmp_path / "corrected"), "--out", str(tmp_path / "run")]
    options = ["--init", "shipped", "--max-steps", "1", "--set", "training.variants=1"]
    subprocess.run(
        [sys.executable, "-m", "Training", "segmentation", "train", *folders, *options], cwd=ROOT, check=True
    )

    ui.weightsPath.currentPath = str(tmp_path / "run" / "weights.safetensors")
    desktop.click(ui.applyButton)
    desktop.wait(panel)
    tuned = panel.logic.result(scan)
    assert len(desktop.dialogs) == 1 and "replaces your corrections" in desktop.dialogs[0]
    assert tuned.confidence != sample.confidence and np.mean(tuned.labels == sample.labels) > 0.9
