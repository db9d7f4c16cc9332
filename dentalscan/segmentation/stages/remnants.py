"""What a scan's edge has left of the next tooth in the row: too little to count as a crown, but no part of the last."""

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import border_sides
from dentalscan.teeth.numbers import SLOTS

_AREAS = 0.3, 15.0  # square millimetres; more than that is a crown which the numbering has placed elsewhere


def find_remnants(mesh: Mesh, probabilities: np.ndarray, slots: np.ndarray) -> dict[int, np.ndarray]:
    """The faces of each remnant by its slot, given the evidence's (F, 17) probabilities and the crowns' slots."""
    remnants = {}
    # Most mouths show no third molar, so a remnant in its slot is likelier to be gum.
    for slot in {slots.min() - 1, slots.max() + 1} & set(range(1, SLOTS - 1)):
        faces = np.flatnonzero(probabilities[:, slot + 1] > 0.5)
        is_small = _AREAS[0] < mesh.areas[faces].sum() < _AREAS[1]
        if is_small and np.isin(mesh.faces[faces], border_sides(mesh.faces)).any():
            remnants[int(slot)] = faces
    return remnants
