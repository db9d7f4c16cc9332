"""What a scanner misses at an implant."""

import numpy as np

from dentalscan.mesh.mesh import Mesh
from Training.simulation.cutting import polar, radius
from Training.simulation.implant.features import Features
from Training.simulation.implant.mucosa import BEARINGS
from Training.simulation.implant.opening import Opening

_CHANNEL_SEEN = (0.1, 0.6)  # the share of an open channel's depth that the scanner followed
_UNJOINED_GAP = (0.3, 0.8)  # mm of hardware missing above the mucosa


def unseen(mesh: Mesh, opening: Opening, features: Features, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The (F,) faces of a mesh in the implant's frame that the scan lacks, and the (72,) rim points that go too."""
    points, part, funnel = mesh.centroids, opening.part, opening.funnel
    followed, gap, turn = rng.uniform(*_CHANNEL_SEEN), rng.uniform(*_UNJOINED_GAP), rng.uniform(0, 2 * np.pi)
    spot = opening.rim[round(features.mucosa_hole_bearing / 360 * len(BEARINGS)) % len(BEARINGS)]
    faces, rim = (np.linalg.norm(each - spot, axis=1) < features.mucosa_hole / 2 for each in (points, opening.rim))

    if part:
        near = np.flatnonzero(radius(points) < part.radius + 0.3)
        tissue, body = opening.tissue(points[near]), part.field(points[near])
        on_part = np.zeros(len(points), bool)
        on_part[near] = np.abs(body) < np.minimum(np.abs(tissue), 0.1)
        faces &= ~on_part
        on_top = polar(np.array(turn), part.screw_radius + features.top_hole / 2, part.height)
        faces |= on_part & (radius(points - on_top) < features.top_hole / 2) & (points[:, 2] > part.height - 0.7)
        if features.open_channel:
            faces |= on_part & _in_recess(points, part.screw_radius, part.height - followed * part.screw_depth)
        if not features.joined:
            corners = opening.tissue(mesh.vertices[mesh.faces[near]])
            faces[near] |= (np.abs(body) < 0.15) & (corners.max(axis=1) > 0.1) & (corners.min(axis=1) < gap)
    elif funnel and funnel.recess and features.open_channel:
        bore, depth = funnel.recess
        faces |= _in_recess(points, bore, funnel.floor_height - (0.35 + followed) * depth) & (
            points[:, 2] > funnel.bottom - 0.2
        )
    return faces, rim


def _in_recess(points: np.ndarray, bore: float, below: float) -> np.ndarray:
    return (radius(points) < bore + 0.1) & (points[:, 2] < below - 0.05)
