"""What either module registers once Slicer has started."""

from __future__ import annotations

from typing import TYPE_CHECKING

import slicer

from dentalscan.resources import RESOURCES, SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.scene.mrml.attachment import watch_scene
from dentalscan.scene.mrml.cases import group_as_case
from dentalscan.scene.mrml.models import load_model
from dentalscan.scene.mrml.terminology import TERMINOLOGY

if TYPE_CHECKING:
    from slicer import vtkMRMLModelNode


def register() -> None:
    """Add the Sample Data entry and the tooth terminology. A second call changes nothing."""
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="DentalScan",
        sampleName="DentalScanSample",
        uris=[SAMPLE_SCAN.as_uri(), SAMPLE_ANTAGONIST.as_uri()],
        fileNames=[SAMPLE_SCAN.name, SAMPLE_ANTAGONIST.name],
        nodeNames=[SAMPLE_SCAN.stem, SAMPLE_ANTAGONIST.stem],
        loadFileTypes="ModelFile",
        thumbnailFileName=str(RESOURCES / "icons" / "sample.png"),
        customDownloader=load_sample,
    )
    slicer.modules.terminologies.logic().LoadTerminologyFromFile(str(TERMINOLOGY))
    watch_scene(slicer.mrmlScene)


def load_sample(_source: object = None) -> tuple[vtkMRMLModelNode, vtkMRMLModelNode]:
    """Load the sample scan and, hidden so that the teeth show, its antagonist. Nothing is downloaded."""
    scan, antagonist = (load_model(slicer.mrmlScene, path) for path in (SAMPLE_SCAN, SAMPLE_ANTAGONIST))
    group_as_case([scan, antagonist])
    antagonist.SetDisplayVisibility(False)
    slicer.util.resetThreeDViews()
    return scan, antagonist
