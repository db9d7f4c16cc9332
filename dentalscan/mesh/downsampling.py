"""CrossTooth's selective downsampling: quadric edge collapse that is reluctant in creases.

The paper pops one edge at a time from a heap. Here each round collapses at once a set of cheap edges that share no
vertex, then recomputes curvature and costs, so that all the work is in array operations.
"""

import numpy as np

from dentalscan.mesh.curvature import mean_curvature
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import edge_keys, edges

_CONCAVE = -0.2  # 1/mm: the mean curvature at which an edge's cost is multiplied by the concave weight
_SHARPEST = 3.5  # sharper creases weigh more, up to this many times
_EVENNESS = 2e-4  # the cost of sliding along the surface relative to leaving it; keeps flat regions evenly meshed
_ROWS, _COLUMNS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]


def downsample(mesh: Mesh, faces: int, concave_weight: float = 10.0) -> Mesh:
    """Reduce a welded mesh to about `faces` faces. A `concave_weight` of 1 is plain quadric decimation."""
    return downsample_with_owners(mesh, faces, concave_weight)[0]


def downsample_with_owners(mesh: Mesh, faces: int, concave_weight: float = 10.0) -> tuple[Mesh, np.ndarray]:
    """The downsampled mesh and, for each input vertex, the index of the vertex that it was merged into."""
    if len(mesh.faces) <= faces:
        return mesh, np.arange(len(mesh.vertices))
    origin = mesh.vertices.mean(axis=0)
    current = Mesh((mesh.vertices - origin).astype(np.float32), np.asfortranarray(mesh.faces))
    pairs, sharing = edges(current.faces)
    quadrics = _initial_quadrics(current, pairs[sharing == 1])
    refused = np.zeros(0, np.int64)
    renumberings = []
    stalls = 0
    while len(current.faces) > faces + 1 and stalls < 4:
        before = len(current.faces)
        cost, along = _costs(current.vertices, quadrics, pairs)
        if concave_weight != 1:
            concavity = np.clip(mean_curvature(current, pairs) / _CONCAVE, 0, _SHARPEST).astype(np.float32)
            cost *= 1 + (concave_weight - 1) * np.maximum(concavity[pairs[:, 0]], concavity[pairs[:, 1]])
        keys = pairs[:, 0] << 32 | pairs[:, 1]
        at = np.minimum(np.searchsorted(keys, refused), len(keys) - 1)
        cost[at[keys[at] == refused]] = np.inf
        # Far from the target most edges will go anyway; near it, only the cheapest may.
        share = float(np.clip(0.9 - faces / before, 0.12, 0.6))
        chosen = _cheap_matching(pairs, cost, share, len(current.vertices), (before - faces + 1) // 2)
        done, collapsed = _collapse(current, pairs[chosen], along[chosen])
        quadrics = _merge_quadrics(quadrics, current.vertices, collapsed.vertices, pairs[chosen[done]])

        survives = np.ones(len(current.vertices), bool)
        survives[pairs[chosen[done], 1]] = False
        renumber = np.cumsum(survives) - 1
        renumber[pairs[chosen[done], 1]] = renumber[pairs[chosen[done], 0]]
        renumberings.append(renumber)
        stalls = stalls + 1 if done.sum() < 0.002 * before else 0
        failed = np.concatenate([refused if stalls else refused[:0], keys[chosen[~done]]])
        refused = renumber[failed >> 32] << 32 | renumber[failed & 0xFFFFFFFF]
        quadrics = quadrics.compress(survives, axis=1)
        current = Mesh(collapsed.vertices.compress(survives, axis=0), renumber.take(collapsed.faces.T).T)
        pairs, _ = edges(current.faces)

    owners = np.arange(len(current.vertices))
    for renumber in reversed(renumberings):
        owners = owners[renumber]
    return Mesh(current.vertices + origin, np.ascontiguousarray(current.faces), mesh.space), owners


def _initial_quadrics(mesh: Mesh, border: np.ndarray) -> np.ndarray:
    """(10, V) quadrics d'Ad + 2b'd + c in the step d away from each vertex: six rows of A, three of b, and c."""
    outer = mesh.area_vectors[:, _ROWS] * mesh.face_normals[:, _COLUMNS]
    outer[:, :3] += _EVENNESS * mesh.areas[:, None]
    quadrics = np.zeros((10, len(mesh.vertices)), np.float32)
    quadrics[:6] = mesh.sum_at_vertices(outer).T
    # A plane standing on each border edge keeps the outline in place.
    step = mesh.vertices[border[:, 1]] - mesh.vertices[border[:, 0]]
    wall = np.cross(step, mesh.vertex_normals[border[:, 0]])
    for end in border.T:
        np.add.at(quadrics[:6].T, end, 0.2 * wall[:, _ROWS] * wall[:, _COLUMNS])
    return quadrics


def _times(q: np.ndarray, d: np.ndarray) -> np.ndarray:
    """(3, N) products Ad of (10, N) quadrics and (3, N) steps."""
    x, y, z = d
    return np.stack([q[0] * x + q[3] * y + q[4] * z, q[3] * x + q[1] * y + q[5] * z, q[4] * x + q[5] * y + q[2] * z])


def _costs(vertices: np.ndarray, quadrics: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's least summed quadric error, and the share of the way along it where that is reached."""
    cost, along = np.empty((2, len(pairs)), np.float32)
    columns = np.ascontiguousarray(vertices.T)
    for first in range(0, len(pairs), 16384):  # pieces that stay in the processor's cache
        piece = slice(first, first + 16384)
        a, b = pairs[piece].T
        step = columns.take(b, axis=1) - columns.take(a, axis=1)
        products = step[_ROWS] * step[_COLUMNS]
        products[3:] *= 2
        qa, qb = quadrics.take(a, axis=1), quadrics.take(b, axis=1)
        bend_a, bend_b = np.einsum("ij,ij->j", qa[:6], products), np.einsum("ij,ij->j", qb[:6], products)
        slope_a, slope_b = np.einsum("ij,ij->j", qa[6:9], step), np.einsum("ij,ij->j", qb[6:9], step)
        along[piece] = t = np.clip((bend_b - slope_a - slope_b) / (bend_a + bend_b + np.float32(1e-20)), 0, 1)
        cost[piece] = t * (t * bend_a + 2 * slope_a) + (t - 1) * ((t - 1) * bend_b + 2 * slope_b) + qa[9] + qb[9]
    return np.abs(cost), along


def _cheap_matching(pairs: np.ndarray, cost: np.ndarray, share: float, vertices: int, most: int) -> np.ndarray:
    """At most `most` edges without a common vertex, taken greedily from the cheapest `share` of the edges."""
    rank = np.sort(cost.view(np.int32).astype(np.int64) << 32 | np.arange(len(cost)))
    candidates = rank[: max(1, int(share * np.isfinite(cost).sum()))] & 0xFFFFFFFF
    a, b = pairs[:, 0][candidates], pairs[:, 1][candidates]
    order = np.arange(len(candidates))
    taken = np.zeros(vertices, bool)
    chosen = []
    for _ in range(3):
        best = np.full(vertices, len(candidates))
        np.minimum.at(best, a, order)
        np.minimum.at(best, b, order)
        wins = np.flatnonzero((best[a] == order) & (best[b] == order))
        chosen.append(order[wins])
        taken[a[wins]] = taken[b[wins]] = True
        free = np.flatnonzero(~(taken[a] | taken[b]))
        a, b, order = a[free], b[free], order[free]
    return np.sort(candidates[np.sort(np.concatenate(chosen))[:most]])


def _collapse(mesh: Mesh, pairs: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, Mesh]:
    """Collapse the edges, except those that would fold a face over or put three faces on an edge.

    Returns which were collapsed, and the mesh with its vertices still numbered as before.
    """
    a, b = pairs.T
    start = mesh.vertices.take(a, axis=0)
    vertices = mesh.vertices.copy()
    vertices[a] = start + along[:, None] * (mesh.vertices.take(b, axis=0) - start)
    target = np.arange(len(vertices))
    target[b] = a
    done = np.ones(len(pairs), bool)
    changed = np.zeros(len(vertices), bool)
    changed[pairs] = True
    old = mesh.faces.T
    while True:
        near = np.flatnonzero(changed.take(old).any(axis=0))
        corners = target.take(old.take(near, axis=1))
        alive = _are_triangles(corners)
        near, moved = near[alive], Mesh(vertices, corners.compress(alive, axis=1).T)
        turn = np.einsum("ij,ij->i", moved.area_vectors, mesh.face_normals.take(near, axis=0))
        blamed = np.zeros(len(vertices), bool)
        blamed[moved.faces[turn < 0.1 * moved.areas]] = True
        keys = np.sort(edge_keys(moved.faces))
        crowded = keys[2:][keys[2:] == keys[:-2]]
        blamed[crowded >> 32] = blamed[crowded & 0xFFFFFFFF] = True
        undo = np.flatnonzero(done & blamed[a])
        if not len(undo):
            corners = target.take(old)
            return done, Mesh(vertices, corners.compress(_are_triangles(corners), axis=1).T)
        done[undo] = False
        vertices[a[undo]], target[b[undo]] = start[undo], b[undo]
        changed[:] = False
        changed[pairs[undo]] = True


def _are_triangles(corners: np.ndarray) -> np.ndarray:
    return (corners[0] != corners[1]) & (corners[1] != corners[2]) & (corners[2] != corners[0])


def _merge_quadrics(quadrics: np.ndarray, before: np.ndarray, after: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Give each pair's first vertex the sum of both quadrics, taken about its new position."""
    merged = np.zeros((10, len(pairs)), np.float32)
    position = after.take(pairs[:, 0], axis=0)
    for end in pairs.T:
        q, step = quadrics.take(end, axis=1), (position - before.take(end, axis=0)).T
        pull = _times(q, step)
        q[9] += np.einsum("ij,ij->j", step, pull + 2 * q[6:9])
        q[6:9] += pull
        merged += q
    quadrics[:, pairs[:, 0]] = merged
    return quadrics
