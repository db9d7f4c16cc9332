"""Redrawing a tooth's border, or a stretch of it, with a curve on the scan."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.mesh.repair import on_repaired, repair
from dentalscan.mesh.topology import border_sides, components, edge_keys, edges, graph, half_edges, paired_sides
from dentalscan.segmentation.corrections.editing import require_in_jaw
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import teeth_in
from dentalscan.teeth.numbers import GINGIVA

_TALLEST_CROWN = 14.0  # mm
_WIDEST_OUTLINE = 15.0  # mm from its centre
_OFF_SURFACE = 2.0  # mm
_END_FROM_BORDER = 3.0  # mm within which the end of a stretch is joined to the present border
_WHOLE_TURN = np.radians(270)  # A curve that winds this far round a tooth is its whole border.
_STEP = 0.4  # mm between the points of a curve that its path on the surface must pass


def redraw(segmentation: Segmentation, number: int, curve: np.ndarray) -> Segmentation:
    """Make tooth `number` exactly the surface inside a closed curve of (N, 3) points, drawn in either direction.

    What the tooth gives up goes to the nearest other label. The tooth need not have been labelled before.
    """
    require_in_jaw(segmentation, number)
    return _reshape(segmentation, number, enclosed_faces(segmentation.mesh, curve))


def move_border(segmentation: Segmentation, number: int, curve: np.ndarray) -> Segmentation:
    """Move a stretch of a tooth's border onto an open curve of (N, 3) points whose ends lie near that border.

    The surface between the curve and the old border changes hands, and the rest of the border stays. A curve round
    the whole tooth, or round one that has no label yet, is closed and taken as by `redraw`.
    """
    require_in_jaw(segmentation, number)
    curve, own = _points(curve, 2), segmentation.labels == number
    if not own.any() or _winding(segmentation, number, curve) > _WHOLE_TURN:
        return redraw(segmentation, number, curve)
    near, patch, face_in_patch = _patch_under(segmentation.mesh, curve)
    in_tooth = on_repaired(own[near], face_in_patch)
    sides = paired_sides(patch.faces)
    pairs, ends = sides // 3, np.stack(half_edges(patch.faces), axis=1)[sides[:, 0]]
    on_border = in_tooth[pairs[:, 0]] != in_tooth[pairs[:, 1]]
    # Where the scan is open, as between two teeth, its edge bounds the tooth too.
    border = patch.vertices[np.unique(border_sides(patch.faces[in_tooth]))]
    distances, nearest = cKDTree(border).query(curve[[0, -1]])  # Infinite if the tooth is not in the patch.
    if distances.max() > _END_FROM_BORDER:
        raise DentalScanError("Start and end the new stretch on the tooth's present border")
    walk = _walk(patch, _resampled(np.vstack([border[nearest[0]], curve, border[nearest[1]]])))
    steps = np.sort(np.c_[walk[:-1], walk[1:]]) @ [len(patch.vertices), 1]
    on_curve = np.isin(np.sort(ends) @ [len(patch.vertices), 1], steps) & ~on_border

    # The curve and the old border cut the surface into pieces. Wherever the curve parts two, the smaller is the one
    # that lies between it and the old border.
    piece = components(pairs[~on_border & ~on_curve], len(patch.faces))
    banks = piece[pairs[on_curve]]
    banks = banks[banks[:, 0] != banks[:, 1]]
    smaller = np.take_along_axis(banks, np.bincount(piece, patch.areas)[banks].argmin(axis=1)[:, None], axis=1)
    if not len(smaller):
        raise DentalScanError("The new stretch encloses nothing; start and end it on the tooth's present border")
    own[near] ^= np.isin(piece, smaller)[face_in_patch] & (face_in_patch >= 0)
    return _reshape(segmentation, number, own)


def _reshape(segmentation: Segmentation, number: int, inside: np.ndarray) -> Segmentation:
    mesh, labels = segmentation.mesh, segmentation.labels.copy()
    freed, others = (labels == number) & ~inside, (labels != number) & ~inside
    labels[freed] = GINGIVA
    if freed.any() and others.any():
        tree = cKDTree(mesh.centroids[others], balanced_tree=False, compact_nodes=False)
        labels[freed] = labels[others][tree.query(mesh.centroids[freed])[1]]
    labels[inside] = number
    remaining = set(teeth_in(labels)) - {number}
    confidence = {tooth: probability for tooth, probability in segmentation.confidence.items() if tooth in remaining}
    drawn = segmentation.drawn & remaining | {number}
    return replace(segmentation, labels=labels, confidence=confidence, corrected=True, drawn=drawn)


def enclosed_faces(mesh: Mesh, curve: np.ndarray) -> np.ndarray:
    """(F,) mask of the faces on the smaller side of a closed curve of (N, 3) points on or near the surface."""
    curve = _points(curve, 3)
    near, patch, face_in_patch = _patch_under(mesh, curve)
    loop = _longest_cycle(_walk(patch, np.vstack([curve, curve[:1]])))
    if len(loop) < 3:
        raise DentalScanError("The curve encloses nothing; place its points all round the tooth")
    inside = np.zeros(len(mesh.faces), bool)
    inside[near] = _smaller_side(patch, np.array(loop))[face_in_patch] & (face_in_patch >= 0)
    return inside


def _points(curve: np.ndarray, fewest: int) -> np.ndarray:
    curve = np.asarray(curve, float)
    if curve.ndim != 2 or curve.shape[1] != 3 or len(curve) < fewest or not np.isfinite(curve).all():
        raise DentalScanError(f"A border needs at least {'two' if fewest == 2 else 'three'} points on the scan")
    return curve


def _winding(segmentation: Segmentation, number: int, curve: np.ndarray) -> float:
    """The angle through which a curve goes round a tooth, seen from its biting side."""
    x, y, _ = (transform_points(segmentation.pose, curve) - segmentation.arch.centre(number)).T
    angles = np.unwrap(np.arctan2(y, x))
    return float(abs(angles[-1] - angles[0]))


def _resampled(curve: np.ndarray) -> np.ndarray:
    """Points close together, since the shortest path of edges between far ones strays from the line that was drawn."""
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    stations = np.union1d(along, np.arange(0, along[-1], _STEP))
    return np.stack([np.interp(stations, along, column) for column in curve.T], axis=1)


def _patch_under(mesh: Mesh, curve: np.ndarray) -> tuple[np.ndarray, Mesh, np.ndarray]:
    """The indices of the faces round a curve, a repaired mesh of them, and each one's index in that mesh."""
    centre = curve.mean(axis=0)
    radius = np.linalg.norm(curve - centre, axis=1).max()
    if radius > _WIDEST_OUTLINE:
        raise DentalScanError("The curve is too large for one tooth; move or delete its stray points")
    near = np.flatnonzero(np.linalg.norm(mesh.centroids - centre, axis=1) < radius + _TALLEST_CROWN)
    if not len(near) or np.median(cKDTree(mesh.centroids[near]).query(curve)[0]) > _OFF_SURFACE:
        raise DentalScanError("The curve does not lie on the scan; place its points on the surface")
    return near, *repair(mesh.submesh(near))


def _walk(mesh: Mesh, curve: np.ndarray) -> list[int]:
    """Vertices of a path of edges that follows the curve."""
    pairs = edges(mesh.faces)[0]
    piece = components(pairs, len(mesh.vertices))
    under_curve = np.bincount(piece[cKDTree(mesh.vertices).query(curve)[1]]).argmax()
    candidates = np.flatnonzero(piece == under_curve)
    stops = candidates[cKDTree(mesh.vertices[candidates]).query(curve)[1]]
    lengths = np.linalg.norm(mesh.vertices[pairs[:, 0]] - mesh.vertices[pairs[:, 1]], axis=1)
    roads = graph(pairs, len(mesh.vertices), lengths + 1e-9)

    walk = [int(stops[0])]
    for stop in stops[1:]:
        direct = np.linalg.norm(mesh.vertices[stop] - mesh.vertices[walk[-1]])
        for limit in (2 * direct + 1, np.inf):
            distance, towards = dijkstra(roads, indices=stop, limit=limit, return_predecessors=True)
            if np.isfinite(distance[walk[-1]]):
                break
        while walk[-1] != stop:
            walk.append(int(towards[walk[-1]]))
    return walk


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
