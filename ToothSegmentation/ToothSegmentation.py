import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from ToothSegmentationLib import ToothSegmentationLogic
from ToothSegmentationLib.selftest import ToothSegmentationTest
from ToothSegmentationLib.widget import ToothSegmentationWidget

# In a clone, the imports above are what makes dentalscan importable.
# isort: split
from dentalscan.scene.startup import register

__all__ = ["ToothSegmentation", "ToothSegmentationLogic", "ToothSegmentationTest", "ToothSegmentationWidget"]


class ToothSegmentation(ScriptedLoadableModule):
    def __init__(self, parent: object) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        self.parent.title = _("Tooth Segmentation")
        self.parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        self.parent.contributors = ["The DentalScan contributors"]
        self.parent.helpText = _(
            "Finds and numbers each tooth on an intraoral scan. Choose the scan and press Apply, check the teeth "
            "marked with a question mark, correct what is wrong, and export. To try it, load DentalScanSample in the "
            "Sample Data module. Scans never leave this computer. This is research software, not a medical device."
        )
        self.parent.acknowledgementText = _(
            "The network follows CrossTooth and was trained on the 3D-IOSSeg scans of Li et al. (2024)."
        )
        slicer.app.connect("startupCompleted()", register)
