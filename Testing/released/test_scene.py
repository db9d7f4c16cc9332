import json

import numpy as np
import pytest

from DentalAbutmentLib import DentalAbutmentLogic
from Testing.released import unpack
from Testing.scene import scenes
from ToothSegmentationLib import ToothSegmentationLogic


def test_a_saved_scene_opens_with_its_corrections_and_its_design(tmp_path):
    expected = json.loads((unpack(tmp_path) / "expected.json").read_bytes())["scene"]
    teeth = ToothSegmentationLogic()
    abutments = DentalAbutmentLogic(teeth.scene)
    scenes.reopen(teeth.scene, tmp_path / "case.mrb")
    scan = teeth.scene.GetFirstNodeByName("lower")
    result = teeth.result(scan)
    assert [tooth.number for tooth in result.teeth] == expected["teeth"] and result.teeth[0].confidence is None

    (site,) = abutments.designs(scan).values()
    design = abutments.result(site)
    np.testing.assert_allclose(
        [design.pose.platform, design.pose.axis], [expected["platform"], expected["axis"]], atol=1e-3
    )
    assert design.pose.method == "entered" and design.retention == "cement"
    # The stored answer stands until something moves. Today's rules then find its margin too deep for cement.
    assert site.preview and site.parameters.GetParameter("part").startswith("OSSTEM R")
    moved = abutments.move_implant(site, design.pose.platform + 0.5 * design.pose.axis, design.pose.axis)
    assert moved.measurements.tissue_height == pytest.approx(design.measurements.tissue_height - 0.5, abs=0.02)
    assert all(path.is_file() for path in abutments.save_report(site, tmp_path / "reports"))
