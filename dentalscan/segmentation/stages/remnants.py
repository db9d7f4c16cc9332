"""What a scan's edge has left of the next tooth in the row: too little to count as a crown, but no part of the last."""

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import border_sides
from dentalscan.teeth.numbers import SLOTS

_AREAS = 0.3, 15.0  # square millimetres; more than that is a crown which the numbering has placed elsewhere


def find_remnants(mesh: Mesh, probabilities: np.ndarray, places: np.ndarray) -> dict[int, np.ndarray]:
    """The faces of each remnant by its place, given the (F, 17) class probabilities and the crowns' places."""
    remnants = {}
    # Most mouths show no third molar, so a scrap in its place is likelier to be gum.
    for place in {places.min() - 1, places.max() + 1} & set(range(1, SLOTS - 1)):
        faces = np.flatnonzero(probabilities[:, place + 1] > 0.5)
        is_small = _AREAS[0] < mesh.areas[faces].sum() < _AREAS[1]
        if is_small and np.isin(mesh.faces[faces], border_sides(mesh.faces)).any():
            remnants[int(place)] = faces
    return remnants
