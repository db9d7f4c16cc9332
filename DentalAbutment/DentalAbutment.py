import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from DentalAbutmentLib import DentalAbutmentLogic
from DentalAbutmentLib.following import watch_designs
from DentalAbutmentLib.panel.staging import register_layout
from DentalAbutmentLib.panel.widget import DentalAbutmentWidget
from DentalAbutmentLib.restoring import watch_handles
from DentalAbutmentLib.selftest import DentalAbutmentTest

# In a clone, the imports above are what makes dentalscan importable.
# isort: split
from dentalscan.scene.startup import register

__all__ = ["DentalAbutment", "DentalAbutmentLogic", "DentalAbutmentTest", "DentalAbutmentWidget"]


class DentalAbutment(ScriptedLoadableModule):
    def __init__(self, parent: object) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        self.parent.title = _("Dental Abutment")
        self.parent.categories = [translate("qSlicerAbstractCoreModule", "Planning")]
        self.parent.contributors = ["The DentalScan contributors"]
        self.parent.helpText = _(
            "Measures an implant's site on an intraoral scan and ranks the stock abutments that fit. Load the case, "
            "choose the implant and press Apply. Give a probe depth if it asks for one, or drag the platform or the "
            "axis. To try it, load DentalScanSample in the Sample Data module. Scans never leave this computer. "
            "This is research software, not a medical device."
        )
        self.parent.acknowledgementText = _(
            "Predicted sizes come from a network that follows SSA3D. Its shipped weights learned from simulated sites."
        )
        slicer.app.connect("startupCompleted()", register)
        slicer.app.connect("startupCompleted()", lambda: watch_designs(slicer.mrmlScene))
        slicer.app.connect("startupCompleted()", lambda: watch_handles(slicer.mrmlScene))
        slicer.app.connect("startupCompleted()", lambda: register_layout(slicer.mrmlScene))
