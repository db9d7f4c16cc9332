"""The ToothSegmentation module. Its logic needs neither Qt nor the application."""

import sys
from importlib.util import find_spec
from pathlib import Path

if find_spec("dentalscan") is None:  # In a clone, Slicer puts only the module's folder on the path.
    sys.path.append(str(Path(__file__).resolve().parents[2]))

from ToothSegmentationLib.logic import ToothSegmentationLogic

__all__ = ["ToothSegmentationLogic"]
