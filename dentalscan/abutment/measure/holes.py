"""Holes in a scan, as the (N, 2) radii and heights of their edges in a section, and what they leave unknown."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.measure.sections import crossings, highest
from dentalscan.mesh.topology import components

_CRACK = 0.02  # mm: a narrower break in a section is no hole
_REACH = 6.5  # mm from the axis


def loose_ends(segments: np.ndarray) -> np.ndarray:
    """(N, 2) ends of (S, 2, 2) segments that no other segment continues: the edges of holes, and of the scan."""
    ends = segments[np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1) > 0].reshape(-1, 2)
    tree = cKDTree(ends)
    # Ends pair off along a line, however short its segments are.
    group = components(tree.query_pairs(_CRACK, output_type="ndarray"), len(ends))
    return ends[np.bincount(group)[group] % 2 == 1]


def hole_edges(ends: np.ndarray, gum: np.ndarray) -> np.ndarray:
    """Those of a section's (N, 2) loose ends that are near the axis and not deep under its (S, 2, 2) gum.

    Holes have two edges, so an odd one below the platform is the scan's border.
    """
    ends = ends[ends[:, 0] > 0]
    if len(ends) % 2 and ends[:, 1].min() < 0:
        ends = np.delete(ends, ends[:, 1].argmin(), axis=0)
    ends = ends[ends[:, 0] < _REACH]
    ends = ends[np.argsort(ends[:, 0])]
    index, heights = crossings(gum, ends[:, 0])
    return ends[~(highest(index, heights, len(ends)) > ends[:, 1] + 2)]


def lip_at_hole(lip: np.ndarray, edges: np.ndarray) -> bool:
    """Whether a hole is so near a funnel's lip that the true lip may be in it. One deep in the wall does no harm."""
    out, up = (edges - lip).T
    return bool(((out > -1.3) & (out < 1) & (up > np.minimum(out, 0) - 0.7)).any())


def gum_at_hole(point: np.ndarray, edges: np.ndarray, inward: float) -> bool:
    """Whether a point of the gum is at a hole's edge, or shows through one from below.

    A hole above it counts if it reaches further out than `inward` mm inside the point.
    """
    out, up = (edges[(edges[:, 0] > 0) & (edges[:, 0] < _REACH)] - point).T
    beside = (np.abs(out) < 0.5) & (np.abs(up) < 1)
    inner, outer = (up >= 1) & (out <= -inward), (up > 0.3) & (out > -inward)
    return bool((beside | (outer & ((out < 0.5) | inner.any()))).any())


def least_rim(edges: np.ndarray, in_funnel: bool) -> float:
    """How low a rim can be in a hole. A lip is no lower than its wall, and other gum is taken to fall at 45 degrees."""
    if len(edges) < 2:
        return -np.inf
    return float(edges[:, 1].min() - 0.3 - (0 if in_funnel else np.ptp(edges[:, 0])))
