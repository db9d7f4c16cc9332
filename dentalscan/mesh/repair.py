"""A clean working copy of a scan. The user's own mesh is never changed."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import components, edge_keys, half_edges, paired_sides

_DEBRIS_SHARE = 0.02
_DEBRIS_AREA = 60.0  # square millimetres
_ROUNDING = 0.005  # mm


def repair(mesh: Mesh) -> tuple[Mesh, np.ndarray]:
    """Weld, drop collapsed, repeated and loose faces, and wind each piece one way.

    Returns the clean mesh and, for each input face, its index in that mesh. A repeated or collapsed face gets the
    index of the nearest face kept, and a face of a loose fragment gets -1.
    """
    welded = weld(mesh)
    if len(welded.vertices) > 1.5 * len(welded.faces):
        welded = _weld_nearly_equal(welded)
    a, b, c = welded.faces.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    original, _ = _distinct_rows(np.stack([low, a + b + c, high], axis=1))
    sound = np.zeros(len(a), bool)
    sound[original] = True
    sound &= (a != b) & (b != c) & (c != a)
    if not welded.areas[sound].sum() > 0:
        raise DentalScanError("the mesh has no surface: all its triangles are degenerate")

    of_vertex = components(np.concatenate([welded.faces[:, :2], welded.faces[:, 1:]]), len(welded.vertices))
    piece = of_vertex[a]
    piece_area = np.bincount(piece, welded.areas * sound)
    attached = (piece_area >= min(_DEBRIS_AREA, _DEBRIS_SHARE * piece_area.max()))[piece]
    keep = sound & attached
    is_clean = keep.all() and not of_vertex.any()  # One piece, so no vertex is unused either.
    clean = welded if is_clean else welded.submesh(keep)
    index = np.where(keep, np.cumsum(keep) - 1, -1)
    dropped = attached & ~sound
    if dropped.any():
        index[dropped] = index[_nearest_kept(welded, dropped, keep)]
    return _wind_consistently(clean), index


def on_repaired(labels: np.ndarray, index: np.ndarray) -> np.ndarray:
    """A mesh's (F,) labels on its repaired copy, given the index that `repair` returns. The first face on each wins."""
    kept = np.flatnonzero(index >= 0)
    return labels[kept[np.unique(index[kept], return_index=True)[1]]]


def weld(mesh: Mesh) -> Mesh:
    """The same faces on a vertex list in which no position occurs twice."""
    first, index = _distinct_rows((mesh.vertices.astype(np.float64) + 0.0).view(np.int64))
    return Mesh(mesh.vertices.take(first, axis=0), index[mesh.faces], mesh.space)


def _nearest_kept(mesh: Mesh, dropped: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """For each dropped face, the nearest of the kept faces that touch a dropped one."""
    touched = np.zeros(len(mesh.vertices), bool)
    touched[mesh.faces[dropped]] = True
    a, b, c = touched.take(mesh.faces).T
    beside = np.flatnonzero(keep & (a | b | c))
    centres, wanted = (mesh.vertices[mesh.faces[faces]].mean(axis=1) for faces in (beside, dropped))
    return beside[cKDTree(centres).query(wanted)[1]]


def _weld_nearly_equal(mesh: Mesh) -> Mesh:
    """Join corners that an exporter rounded differently in each triangle, so that few triangles share any."""
    tree = cKDTree(mesh.vertices, balanced_tree=False)
    distance, around = tree.query(mesh.vertices, 8, distance_upper_bound=_ROUNDING)
    vertex, rank = np.nonzero(np.isfinite(distance))
    group = components(np.stack([vertex, around[vertex, rank]], axis=1), len(mesh.vertices))
    return Mesh(mesh.vertices[np.unique(group, return_index=True)[1]], group[mesh.faces], mesh.space)


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row of (N, 3) integers first occurs, in order, and each row's index among those.

    Rows are compared by a 64-bit hash, which sorts many times faster than the rows do.
    """
    keys = np.zeros(len(rows), np.uint64)
    for column in rows.astype(np.uint64).T:
        keys = (keys ^ column ^ (column >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    order = np.argsort(keys)
    keys = keys[order]
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    earliest = np.empty(len(rows), np.int64)
    earliest[order] = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=len(rows)))
    is_first = earliest == np.arange(len(rows))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[earliest]


def _wind_consistently(mesh: Mesh) -> Mesh:
    """Turn over the faces that are wound against the greater part of their piece."""
    start, end = half_edges(mesh.faces)
    # Sorted by edge and then by direction. Only an edge of just two faces says how they are wound to each other.
    directed = np.sort(edge_keys(mesh.faces) << 1 | (start < end))
    padded = np.pad(directed, 1, constant_values=-1)
    twice = np.flatnonzero(directed[1:] == directed[:-1])
    edge = directed[twice] >> 1
    if not ((padded[twice] >> 1 != edge) & (padded[twice + 3] >> 1 != edge)).any():
        return mesh
    sides = paired_sides(mesh.faces)
    sides = sides[np.all(np.bincount(sides.ravel())[sides] == 1, axis=1)]
    # Node f is face f as it is and node f + F is the face turned over; nodes that agree in winding are joined.
    count = len(mesh.faces)
    a, b = sides.T // 3
    opposed = count * (start[sides[:, 0]] == start[sides[:, 1]])
    links = np.concatenate([np.stack([a, b + opposed], axis=1), np.stack([a + count, b + count - opposed], axis=1)])
    as_is, turned = components(links, 2 * count).reshape(2, count)
    support = np.bincount(as_is, mesh.areas, 2 * count)
    turn = (support[turned] > support[as_is]) | ((support[turned] == support[as_is]) & (turned > as_is))
    return Mesh(mesh.vertices, np.where(turn[:, None], mesh.faces[:, ::-1], mesh.faces), mesh.space)
