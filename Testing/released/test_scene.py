import json

import numpy as np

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
    assert design.pose.method == "entered" and design.parts
    assert abutments.move_implant(site, design.pose.platform + 0.5 * design.pose.axis, design.pose.axis).parts
    assert all(path.is_file() for path in abutments.save_report(site, tmp_path / "reports"))
