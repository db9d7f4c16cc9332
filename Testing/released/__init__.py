"""Files in format 1, exactly as the first release (commit 472b21a) wrote them from its sample case.

`format-1.tar.xz` holds the sample's lower jaw at 9,000 faces with a part of its antagonist, a study's folder with a
segmentation, an export and an abutment result, and a Slicer scene in which 47 was renumbered and the implant moved. Its
two weights files are tiny and untrained. `expected.json` has what that release computed from the scene and the weights.
"""

import tarfile
from pathlib import Path


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder
