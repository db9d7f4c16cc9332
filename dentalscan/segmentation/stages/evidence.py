"""What CrossTooth says of each face, averaged over the scan and its mirror image."""

from dataclasses import dataclass

import numpy as np
import torch

from dentalscan.mesh.mesh import Mesh
from dentalscan.process.threads import side_by_side
from dentalscan.segmentation.crosstooth.model import SegmentationModel, to_device
from dentalscan.segmentation.crosstooth.views import cameras
from dentalscan.segmentation.stages.instances import Evidence
from dentalscan.teeth.numbers import Jaw

_MIRROR = np.diag([-1.0, 1, 1, 1])


@dataclass(frozen=True)
class _Pass:
    """Each face's (F, 17) class probabilities, (F, 3) step to its crown's centre, and (F,) log-odds of an upper jaw."""

    probabilities: np.ndarray
    offsets: np.ndarray
    upper: np.ndarray


def gather_evidence(model: SegmentationModel, mesh: Mesh, jaw: Jaw | None = None) -> Evidence:
    """The evidence on a mesh in the centred jaw frame. Without a `jaw`, the likelier one is taken.

    More passes in slightly other poses number no more teeth right, even on validation jaws whose numbers are uncertain.
    """
    plain, mirrored = side_by_side(lambda is_mirrored: _run(model, mesh, is_mirrored), [False, True])
    probabilities = (plain.probabilities + mirrored.probabilities) / 2
    upper = float(np.average(plain.upper + mirrored.upper, weights=1.001 - probabilities[:, 0])) / 2
    jaw = jaw or ("upper" if upper > 0 else "lower")
    # The classes run from -x to +x, which in a lower jaw is from the patient's left to the right.
    by_slot = probabilities if jaw == "upper" else _reversed_teeth(probabilities)
    return Evidence(by_slot, mesh.centroids + (plain.offsets + mirrored.offsets) / 2, upper, mesh.areas, jaw)


@torch.inference_mode()
def _run(model: SegmentationModel, mesh: Mesh, is_mirrored: bool) -> _Pass:
    seen = mesh.transformed(_MIRROR) if is_mirrored else mesh
    inputs, _ = model.crosstooth.inputs(seen, cameras(model.config.views))
    outputs = model.crosstooth(to_device(inputs, model.device))
    probabilities, offsets = outputs.classes.softmax(dim=1).cpu().numpy(), outputs.offsets.cpu().numpy()
    if is_mirrored:
        probabilities, offsets = _reversed_teeth(probabilities), offsets * np.diag(_MIRROR)[:3]
    return _Pass(probabilities, offsets, outputs.upper.cpu().numpy())


def _reversed_teeth(probabilities: np.ndarray) -> np.ndarray:
    """(F, 17) probabilities with gum still first, and the teeth in the opposite order."""
    return np.roll(probabilities[:, ::-1], 1, axis=1)
