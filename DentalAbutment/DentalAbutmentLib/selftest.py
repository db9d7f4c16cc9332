"""What Reload and Test runs."""

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from DentalAbutmentLib.logic import DentalAbutmentLogic
from dentalscan.scene.startup import load_sample


class DentalAbutmentTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        slicer.mrmlScene.Clear()
        self.test_the_sample_gets_a_part_and_a_deeper_platform_needs_a_taller_cuff()

    def test_the_sample_gets_a_part_and_a_deeper_platform_needs_a_taller_cuff(self) -> None:
        self.delayDisplay("Designing on the sample case")
        logic, (scan, antagonist) = DentalAbutmentLogic(), load_sample()
        nodes = logic.design(scan, 36, "OSSTEM", "R", antagonist=antagonist)
        assert not isinstance(nodes, list)
        self.assertIsNotNone(nodes.preview)
        cuff, pose = float(nodes.parameters.GetParameter("transgingival")), logic.result(nodes).pose
        assert pose is not None
        logic.move_implant(nodes, pose.platform - pose.axis, pose.axis)
        self.assertAlmostEqual(float(nodes.parameters.GetParameter("transgingival")), cuff + 1, delta=0.15)
        self.delayDisplay("Test passed")
