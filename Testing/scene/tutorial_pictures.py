"""Follow the tutorial on the sample case and draw its pictures: python -m Testing.scene.tutorial_pictures"""

import sys
import tempfile
from pathlib import Path

import pytest
from PIL import Image

from dentalscan.resources import RESOURCES
from dentalscan.scene.nodes import find_child
from Testing.data import ROOT
from Testing.scene.desktop.application import Desktop
from Testing.scene.desktop.display import xvfb
from Testing.scene.desktop.views import View
from Testing.scene.scenes import border_of


def save(path, *columns):
    """Columns of pictures, side by side."""
    widths = [column[0].width for column in columns]
    sheet = Image.new("RGB", (sum(widths), max(sum(part.height for part in column) for column in columns)), "#efefef")
    for index, column in enumerate(columns):
        for row, part in enumerate(column):
            sheet.paste(part, (sum(widths[:index]), sum(above.height for above in column[:row])))
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(path, optimize=True)


def main(desktop):
    view, pictures = View(desktop, (760, 720)), ROOT / "docs" / "pictures"
    sections = [View(desktop, (360, 360), name) for name in ("Red", "Yellow")]

    panel = desktop.open("ToothSegmentation")
    scan, antagonist = desktop.samples[0]["customDownloader"]()
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    save(pictures / "slicer-teeth.png", [desktop.picture(panel)], [view.picture()])
    save(RESOURCES / "icons" / "sample.png", [view.picture().crop((46, 0, 714, 720)).resize((260, 280))])

    desktop.click(panel.chart.buttons[46])
    desktop.click(panel.ui.drawButton)
    for point in border_of(panel.logic.result(scan), 46, 16):
        find_child(scan, "border").AddControlPointWorld(point)
    save(pictures / "slicer-border.png", [desktop.picture(panel)], [view.picture()])
    desktop.click(panel.ui.discardCurveButton)

    panel = desktop.open("DentalAbutment")
    panel.ui.antagonistSelector.setCurrentNode(antagonist)
    desktop.click(panel.chart.buttons[36])
    desktop.choose(panel.ui.systemBox, "OSSTEM")
    desktop.choose(panel.ui.seriesBox, "R")
    desktop.click(panel.ui.applyButton)
    desktop.wait(panel)
    below = Image.new("RGB", (760, 360))
    for index, section in enumerate(sections):
        below.paste(section.picture(), (10 + 380 * index, 0))
    save(pictures / "slicer-abutment.png", [desktop.picture(panel)], [view.picture(), below])
    assert not desktop.dialogs, desktop.dialogs


if __name__ == "__main__":
    sys.path += [str(ROOT / "ToothSegmentation"), str(ROOT / "DentalAbutment")]
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        main(Desktop(patch, xvfb(), Path(folder)))
