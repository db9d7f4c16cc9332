"""What Reload and Test runs."""

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from dentalscan.scene.startup import load_sample
from ToothSegmentationLib.logic import ToothSegmentationLogic


class ToothSegmentationTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        slicer.mrmlScene.Clear()
        self.test_the_sample_is_segmented_and_a_correction_is_undone()

    def test_the_sample_is_segmented_and_a_correction_is_undone(self) -> None:
        self.delayDisplay("Segmenting the sample scan")
        logic, (scan, _antagonist) = ToothSegmentationLogic(), load_sample()
        node = logic.segment(scan).segmentation
        assert node is not None
        segments = node.GetSegmentation()
        result = logic.result(scan)
        self.assertEqual(result.jaw, "lower")
        self.assertIn(36, result.missing)
        self.assertEqual(segments.GetNumberOfSegments(), len(result.teeth) + 1)
        logic.delete(scan, 46)
        self.assertEqual(segments.GetNumberOfSegments(), len(result.teeth))
        logic.undo(scan)
        self.assertTrue((logic.result(scan).labels == result.labels).all())
        self.delayDisplay("Test passed")
