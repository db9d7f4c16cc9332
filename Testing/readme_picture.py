"""Draws the README's picture from the sample case: `python -m Testing.readme_picture`."""

from PIL import Image

from dentalscan.segmentation.picture import draw_segmentation
from Testing.data import ROOT
from Testing.shapes import sample

if __name__ == "__main__":
    sheet = Image.new("RGB", (1280, 560), "white")
    for column, jaw in enumerate(("upper", "lower")):
        sheet.paste(draw_segmentation(sample(jaw), 640).crop((0, 40, 640, 600)), (640 * column, 0))
    sheet.save(ROOT / "docs" / "pictures" / "sample.png", optimize=True)
