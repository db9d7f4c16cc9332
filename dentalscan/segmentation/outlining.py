"""Redrawing a tooth's border with a closed curve on the scan."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import repair
from dentalscan.mesh.topology import components, edge_keys, edges, graph, half_edges, paired_sides
from dentalscan.segmentation.editing import require_in_jaw
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA

_TALLEST_CROWN = 14.0  # mm
_WIDEST_OUTLINE = 15.0  # mm from its centre
_OFF_SURFACE = 2.0  # mm


def redraw(segmentation: Segmentation, number: int, curve: np.ndarray) -> Segmentation:
    """Make tooth `number` exactly the surface inside a closed curve of (N, 3) points, drawn in either direction.

    What the tooth gives up goes to the nearest other label. The tooth need not have been labelled before.
    """
    require_in_jaw(segmentation, number)
    mesh, labels = segmentation.mesh, segmentation.labels.copy()
    inside = enclosed_faces(mesh, curve)
    freed, others = (labels == number) & ~inside, (labels != number) & ~inside
    labels[freed] = GINGIVA
    if freed.any() and others.any():
        labels[freed] = labels[others][cKDTree(mesh.centroids[others]).query(mesh.centroids[freed])[1]]
    labels[inside] = number
    remaining = set(np.unique(labels).tolist()) - {number}
    confidence = {tooth: chance for tooth, chance in segmentation.confidence.items() if tooth in remaining}
    drawn = segmentation.drawn & remaining | {number}
    return replace(segmentation, labels=labels, confidence=confidence, corrected=True, drawn=drawn)


def enclosed_faces(mesh: Mesh, curve: np.ndarray) -> np.ndarray:
    """(F,) mask of the faces on the smaller side of a closed curve of (N, 3) points on or near the surface."""
    curve = np.asarray(curve, float)
    if curve.ndim != 2 or curve.shape[1] != 3 or len(curve) < 3 or not np.isfinite(curve).all():
        raise DentalScanError("A border needs at least three points on the scan")
    centre = curve.mean(axis=0)
    radius = np.linalg.norm(curve - centre, axis=1).max()
    if radius > _WIDEST_OUTLINE:
        raise DentalScanError("The curve is too large for one tooth; move or delete its stray points")
    near = np.flatnonzero(np.linalg.norm(mesh.centroids - centre, axis=1) < radius + _TALLEST_CROWN)
    if not len(near) or np.median(cKDTree(mesh.centroids[near]).query(curve)[0]) > _OFF_SURFACE:
        raise DentalScanError("The curve does not lie on the scan; place its points on the surface")
    patch, face_in_patch = repair(mesh.submesh(near))
    inside = np.zeros(len(mesh.faces), bool)
    inside[near] = _smaller_side(patch, _loop_of_vertices(patch, curve))[face_in_patch] & (face_in_patch >= 0)
    return inside


def _loop_of_vertices(mesh: Mesh, curve: np.ndarray) -> np.ndarray:
    """Vertices of a closed path of edges that follows the curve and never meets itself."""
    pairs = edges(mesh.faces)[0]
    piece = components(pairs, len(mesh.vertices))
    under_curve = np.bincount(piece[cKDTree(mesh.vertices).query(curve)[1]]).argmax()
    candidates = np.flatnonzero(piece == under_curve)
    stops = candidates[cKDTree(mesh.vertices[candidates]).query(curve)[1]]
    lengths = np.linalg.norm(mesh.vertices[pairs[:, 0]] - mesh.vertices[pairs[:, 1]], axis=1)
    roads = graph(pairs, len(mesh.vertices), lengths + 1e-9)

    walk = [int(stops[0])]
    for stop in np.roll(stops, -1):
        direct = np.linalg.norm(mesh.vertices[stop] - mesh.vertices[walk[-1]])
        for limit in (2 * direct + 1, np.inf):
            distance, towards = dijkstra(roads, indices=stop, limit=limit, return_predecessors=True)
            if np.isfinite(distance[walk[-1]]):
                break
        while walk[-1] != stop:
            walk.append(int(towards[walk[-1]]))
    loop = _longest_cycle(walk)
    if len(loop) < 3:
        raise DentalScanError("The curve encloses nothing; place its points all round the tooth")
    return np.array(loop)


def _longest_cycle(walk: list[int]) -> list[int]:
    """The longest simple cycle of a closed walk, which drops the spurs and knots left by snapping to vertices."""
    path: list[int] = []
    longest: list[int] = []
    for vertex in walk:
        if vertex in path:
            start = path.index(vertex)
            longest = max(longest, path[start:], key=len)
            del path[start:]
        path.append(vertex)
    return longest


def _smaller_side(mesh: Mesh, loop: np.ndarray) -> np.ndarray:
    """(F,) mask of one side of a loop of vertices.

    Each face joins the bank of the loop that it is nearest to without crossing the loop. A flood fill would leak
    through the tunnels that scans have under the contact points.
    """
    start, end = half_edges(mesh.faces)
    following = np.full(len(mesh.vertices), -1)
    following[loop] = np.roll(loop, -1)
    left, right = following[start] == end, following[end] == start
    keys = edge_keys(mesh.faces)
    sides = paired_sides(mesh.faces)
    pairs = sides[~np.isin(keys[sides[:, 0]], keys[left | right])] // 3
    steps = np.linalg.norm(mesh.centroids[pairs[:, 0]] - mesh.centroids[pairs[:, 1]], axis=1)
    roads = graph(pairs, len(mesh.faces), steps + 1e-9)
    if not left.any() or not right.any():
        raise DentalScanError("The curve runs only along the scan's edge; place its points round the tooth")
    to_left, to_right = (dijkstra(roads, indices=np.flatnonzero(bank) // 3, min_only=True) for bank in (left, right))
    return min(to_left < to_right, to_right < to_left, key=lambda side: mesh.areas[side].sum())
