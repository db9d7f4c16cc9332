"""The width of the ridge's soft tissue."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.measure.rim import Rim
from dentalscan.abutment.measure.sections import AZIMUTHS, SIDES, crossings, cut
from dentalscan.abutment.site.patch import Patch
from dentalscan.mesh.topology import components

RIDGE_DEPTH = 2.0  # mm below the lower of the buccal and lingual rims
_REACH = 12.0  # mm from the axis
_PAST_RIM = 0.15  # mm
_CRACK = 0.02  # mm: a narrower break in a section is no hole


def ridge_line(patch: Patch, frame: Frame, rim: Rim) -> np.ndarray | None:
    """The (2, 3) buccal and lingual ends of the ridge's width in the frame's coordinates, if both were scanned."""
    bearings = [SIDES["buccal"], SIDES["lingual"]]
    if not rim.seen[bearings].all():
        return None
    level = rim.heights[bearings].min() - RIDGE_DEPTH
    section, faces = cut(frame.local_mesh(patch.mesh), AZIMUTHS[SIDES["buccal"]])
    across = crossings(section[~patch.on_teeth[faces], :, ::-1], np.array([level]))[2]
    edges = _loose_ends(section)
    ends = []
    for sign, radius in zip((1, -1), rim.radii[bearings], strict=True):
        reach = np.min(sign * across, where=sign * across > radius + _PAST_RIM, initial=_REACH)
        out = sign * edges[:, 0]
        # A hole with only one edge above the level holds the true crossing.
        if reach == _REACH or ((out > radius + _PAST_RIM) & (out < reach) & (edges[:, 1] > level)).sum() % 2:
            return None
        ends.append([0, sign * reach, level])
    return np.array(ends)


def _loose_ends(segments: np.ndarray) -> np.ndarray:
    """(N, 2) ends of (S, 2, 2) segments that no other segment continues: the edges of holes, and of the scan."""
    ends = segments[np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1) > 0].reshape(-1, 2)
    # Ends pair off along a line, however short its segments are.
    group = components(cKDTree(ends).query_pairs(_CRACK, output_type="ndarray"), len(ends))
    return ends[np.bincount(group)[group] % 2 == 1]
