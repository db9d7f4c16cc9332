"""SNOMED CT codes for teeth and gingiva. Slicer ships none for single teeth, so the extension has its own list."""

import functools
import json

from dentalscan.resources import RESOURCES
from dentalscan.teeth.numbers import GINGIVA, Jaw

TERMINOLOGY = RESOURCES / "terminology" / "DentalScan.term.json"


def terminology_entry(number: int, jaw: Jaw) -> str:
    """A tooth's or the gingiva's entry, serialised as Slicer keeps it on a segment."""
    return _entries()[f"{jaw} gingiva" if number == GINGIVA else str(number)]


@functools.cache
def _entries() -> dict[str, str]:
    context = json.loads(TERMINOLOGY.read_text(encoding="utf-8"))
    (category,) = context["SegmentationCodes"]["Category"]
    start = f"{context['SegmentationCategoryTypeContextName']}~{_code(category)}"
    end = "^^~Anatomic codes - DICOM master list~^^~^^"
    return {kind["3dSlicerLabel"]: f"{start}~{_code(kind)}~{end}" for kind in category["Type"]}


def _code(entry: dict[str, str]) -> str:
    return f"{entry['CodingSchemeDesignator']}^{entry['CodeValue']}^{entry['CodeMeaning']}"
