"""CrossTooth's selective downsampling: quadric edge collapse that is reluctant in creases.

The paper pops one edge at a time from a heap. Here each round collapses at once a set of cheap edges that share no
vertex, then recomputes curvature and costs, so that all the work is in array operations. Arrays have the long axis
last, as (3, V) points, (3, F) corners and (2, E) edges, which makes those operations twice as fast.
"""

import numpy as np

from dentalscan.mesh.mesh import Mesh

_CONCAVE = -0.2  # 1/mm: the mean curvature at which an edge's cost is multiplied by the concave weight
_SHARPEST = 3.5  # sharper creases weigh more, up to this many times
_EVENNESS = 2e-4  # the cost of sliding along the surface relative to leaving it; keeps flat regions evenly meshed
_BORDER_WEIGHT = 0.2  # of the planes that hold the scan's outline in place
_LEAST_AGREEMENT = 0.1  # cosine between a face's normals before and after a collapse, below which it has folded
_STALLED_BELOW = 0.002  # collapses for each face, below which a round has stalled
_MOST_STALLS = 4  # such rounds in a row end the work
_NEAR_ENOUGH = 1.01  # times the faces asked for: within this, a stall ends the work
_EDGES_AT_ONCE = 16384  # pieces that stay in the processor's cache
_ROWS = [0, 1, 2, 0, 0, 1]  # of the six distinct entries of a symmetric 3 x 3 matrix
_COLUMNS = [0, 1, 2, 1, 2, 2]
_LOW_BITS = 0xFFFFFFFF


def downsample(mesh: Mesh, faces: int, concave_weight: float = 10.0) -> Mesh:
    """Reduce a welded mesh to about `faces` faces. A `concave_weight` of 1 is plain quadric decimation."""
    return downsample_with_owners(mesh, faces, concave_weight)[0]


def downsample_with_owners(mesh: Mesh, faces: int, concave_weight: float = 10.0) -> tuple[Mesh, np.ndarray]:
    """The downsampled mesh and, for each input vertex, the index of the vertex that it was merged into."""
    if len(mesh.faces) <= faces:
        return mesh, np.arange(len(mesh.vertices))
    origin = mesh.vertices.mean(axis=0)
    points = np.ascontiguousarray((mesh.vertices - origin).T, np.float32)
    corners = np.ascontiguousarray(mesh.faces.T, np.int64)
    quadrics = None
    refused = np.zeros(0, np.int64)
    renumberings = []
    stalls = 0
    while (before := corners.shape[1]) > faces + 1 and stalls < (1 if before < _NEAR_ENOUGH * faces else _MOST_STALLS):
        sides = _sorted_sides(corners)
        keys = sides[np.concatenate([[True], sides[1:] != sides[:-1]])]
        pairs = _ends(keys)
        area_vectors = _area_vectors(points, corners)
        normals = _unit(_sum_at_vertices(area_vectors, corners, points.shape[1]))
        if quadrics is None:
            quadrics = _initial_quadrics(points, corners, area_vectors, normals, _ends(_unshared(sides)))
        cost, along, curvature = _costs(points, normals, quadrics, pairs)
        if concave_weight != 1:
            concavity = np.clip(curvature / np.float32(_CONCAVE), 0, _SHARPEST)
            cost *= 1 + (concave_weight - 1) * concavity.take(pairs).max(axis=0)
        at = np.minimum(np.searchsorted(keys, refused), len(keys) - 1)
        cost[at[keys[at] == refused]] = np.inf
        # Far from the target most edges will go anyway; near it, only the cheapest may.
        share = float(np.clip(0.9 - faces / before, 0.12, 0.6))
        chosen = _cheap_matching(pairs, cost, share, points.shape[1], (before - faces + 1) // 2)
        done, moved, corners = _collapse(
            points, corners, _unit(area_vectors), pairs.take(chosen, axis=1), along[chosen]
        )
        kept, gone = merged = pairs.take(chosen[done], axis=1)
        _merge_quadrics(quadrics, points, moved, merged)

        survives = np.ones(points.shape[1], bool)
        survives[gone] = False
        renumber = np.cumsum(survives) - 1
        renumber[gone] = renumber[kept]
        renumberings.append(renumber)
        stalls = stalls + 1 if len(gone) < _STALLED_BELOW * before else 0
        failed = np.concatenate([refused if stalls else refused[:0], keys[chosen[~done]]])
        refused = renumber[failed >> 32] << 32 | renumber[failed & _LOW_BITS]
        quadrics, points = quadrics.compress(survives, axis=1), moved.compress(survives, axis=1)
        corners = renumber.take(corners)

    owners = np.arange(points.shape[1])
    for renumber in reversed(renumberings):
        owners = owners[renumber]
    return Mesh(np.ascontiguousarray(points.T) + origin, np.ascontiguousarray(corners.T), mesh.space), owners


def _sorted_sides(corners: np.ndarray) -> np.ndarray:
    """(3F,) sorted keys of the faces' sides: the lower vertex in the high 32 bits, and the other below."""
    keys = np.empty_like(corners)
    for key, start, end in zip(keys, corners, (corners[1], corners[2], corners[0]), strict=True):
        np.minimum(start, end, out=key)
        key <<= 32
        key |= np.maximum(start, end)
    keys = keys.ravel()
    keys.sort()
    return keys


def _unshared(sides: np.ndarray) -> np.ndarray:
    differs = np.concatenate([[True], sides[1:] != sides[:-1], [True]])
    return sides[differs[1:] & differs[:-1]]


def _ends(keys: np.ndarray) -> np.ndarray:
    return np.stack([keys >> 32, keys & _LOW_BITS])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(_dot(vectors, vectors)), np.float32(1e-20))


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _area_vectors(points: np.ndarray, corners: np.ndarray) -> np.ndarray:
    a, b, c = (points.take(corner, axis=1) for corner in corners)
    return _cross(np.subtract(b, a, out=b), np.subtract(c, a, out=c)) / 2


def _sum_at_vertices(values: np.ndarray, corners: np.ndarray, count: int) -> np.ndarray:
    """Add (C, N) values into the (C, count) vertices that each row of `corners` names."""
    totals = np.zeros((len(values), count), np.float32)
    for total, row in zip(totals, values, strict=True):
        for corner in corners:
            np.add.at(total, corner, row)
    return totals


def _initial_quadrics(
    points: np.ndarray, corners: np.ndarray, area_vectors: np.ndarray, normals: np.ndarray, border: np.ndarray
) -> np.ndarray:
    """(10, V) quadrics d'Ad + 2b'd + c in the step d away from each vertex: six rows of A, three of b, and c."""
    outer = area_vectors[_ROWS] * _unit(area_vectors)[_COLUMNS]
    outer[:3] += _EVENNESS * np.sqrt(_dot(area_vectors, area_vectors))
    quadrics = np.zeros((10, points.shape[1]), np.float32)
    quadrics[:6] = _sum_at_vertices(outer, corners, points.shape[1])
    # A plane standing on each border edge keeps the outline in place.
    wall = _cross(points[:, border[1]] - points[:, border[0]], normals[:, border[0]])
    quadrics[:6] += _sum_at_vertices(_BORDER_WEIGHT * wall[_ROWS] * wall[_COLUMNS], border, points.shape[1])
    return quadrics


def _times(q: np.ndarray, d: np.ndarray) -> np.ndarray:
    """(3, N) products Ad of (10, N) quadrics and (3, N) steps."""
    x, y, z = d
    return np.stack([q[0] * x + q[3] * y + q[4] * z, q[3] * x + q[1] * y + q[5] * z, q[4] * x + q[5] * y + q[2] * z])


def _costs(points: np.ndarray, normals: np.ndarray, quadrics: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each edge's least summed quadric error and the share of the way along it where that is reached, and each vertex's
    curvature as `mean_curvature` defines it, which comes from the same steps along the edges."""
    cost, along = np.empty((2, pairs.shape[1]), np.float32)
    turn_and_length = np.empty((2, pairs.shape[1]), np.float32)
    for first in range(0, pairs.shape[1], _EDGES_AT_ONCE):
        piece = slice(first, first + _EDGES_AT_ONCE)
        a, b = pairs[:, piece]
        step = points.take(b, axis=1) - points.take(a, axis=1)
        turn_and_length[:, piece] = _dot(step, normals.take(b, axis=1) - normals.take(a, axis=1)), _dot(step, step)
        products = step[_ROWS] * step[_COLUMNS]
        products[3:] *= 2
        qa, qb = quadrics.take(a, axis=1), quadrics.take(b, axis=1)
        bend_a, bend_b = _dot(qa[:6], products), _dot(qb[:6], products)
        slope_a, slope_b = _dot(qa[6:9], step), _dot(qb[6:9], step)
        along[piece] = t = np.clip((bend_b - slope_a - slope_b) / (bend_a + bend_b + np.float32(1e-20)), 0, 1)
        cost[piece] = t * (t * bend_a + 2 * slope_a) + (t - 1) * ((t - 1) * bend_b + 2 * slope_b) + qa[9] + qb[9]
    turn, length = _sum_at_vertices(turn_and_length, pairs, points.shape[1])
    return np.abs(cost), along, turn / np.maximum(length, np.float32(1e-20))


def _cheap_matching(pairs: np.ndarray, cost: np.ndarray, share: float, vertices: int, most: int) -> np.ndarray:
    """At most `most` edges without a common vertex, taken greedily from the cheapest `share` of the edges."""
    rank = np.sort(cost.view(np.int32).astype(np.int64) << 32 | np.arange(len(cost)))
    candidates = rank[: max(1, int(share * np.isfinite(cost).sum()))] & _LOW_BITS
    a, b = pairs.take(candidates, axis=1)
    order = np.arange(len(candidates), dtype=np.int32)
    taken = np.zeros(vertices, bool)
    chosen = []
    for _ in range(3):
        best = np.full(vertices, len(candidates), np.int32)
        np.minimum.at(best, a, order)
        np.minimum.at(best, b, order)
        wins = np.flatnonzero((best.take(a) == order) & (best.take(b) == order))
        chosen.append(order[wins])
        taken[a[wins]] = taken[b[wins]] = True
        free = np.flatnonzero(~(taken.take(a) | taken.take(b)))
        a, b, order = a[free], b[free], order[free]
    return np.sort(candidates[np.sort(np.concatenate(chosen))[:most]])


def _collapse(
    points: np.ndarray, corners: np.ndarray, face_normals: np.ndarray, pairs: np.ndarray, along: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Collapse the edges, except those that would fold a face over or put three faces on an edge.

    Returns which were collapsed, and the points and corners with the vertices still numbered as before.
    """
    a, b = pairs
    start = points.take(a, axis=1)
    moved = points.copy()
    moved[:, a] = start + along * (points.take(b, axis=1) - start)
    target = np.arange(points.shape[1])
    target[b] = a
    done = np.ones(len(a), bool)
    changed = np.zeros(len(target), bool)
    changed[pairs] = True
    while True:
        near = np.flatnonzero(changed.take(corners).any(axis=0))
        after = target.take(corners.take(near, axis=1))
        alive = _are_triangles(after)
        near, after = near[alive], after.compress(alive, axis=1)
        area_vectors = _area_vectors(moved, after)
        agreement = _dot(area_vectors, face_normals.take(near, axis=1))
        blamed = np.zeros(len(target), bool)
        blamed[after[:, agreement < _LEAST_AGREEMENT * np.sqrt(_dot(area_vectors, area_vectors))]] = True
        sides = _sorted_sides(after)
        blamed[_ends(sides[2:][sides[2:] == sides[:-2]])] = True
        undo = np.flatnonzero(done & blamed[a])
        if not len(undo):
            after = target.take(corners)
            return done, moved, after.compress(_are_triangles(after), axis=1)
        done[undo] = False
        moved[:, a[undo]], target[b[undo]] = start[:, undo], b[undo]
        changed[:] = False
        changed[pairs[:, undo]] = True


def _are_triangles(corners: np.ndarray) -> np.ndarray:
    return (corners[0] != corners[1]) & (corners[1] != corners[2]) & (corners[2] != corners[0])


def _merge_quadrics(quadrics: np.ndarray, before: np.ndarray, after: np.ndarray, pairs: np.ndarray) -> None:
    """Give each pair's first vertex the sum of both quadrics, taken about its new position."""
    merged = np.zeros((10, pairs.shape[1]), np.float32)
    position = after.take(pairs[0], axis=1)
    for end in pairs:
        q, step = quadrics.take(end, axis=1), position - before.take(end, axis=1)
        pull = _times(q, step)
        q[9] += _dot(step, pull + 2 * q[6:9])
        q[6:9] += pull
        merged += q
    for row, values in zip(quadrics, merged, strict=True):
        row[pairs[0]] = values
