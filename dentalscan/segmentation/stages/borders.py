"""From probabilities on the downsampled faces to clean labels on the full-resolution ones."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from dentalscan.mesh.curvature import mean_curvature
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.mesh.topology import components, face_adjacency, half_edges, paired_sides

_ISLAND = 0.15  # a piece with less than this share of its label's largest is an island
_LARGEST_GUM_ISLAND = 4.0  # square millimetres; papillae between crowded teeth can be cut off from the rest
_CREASE = 0.35  # 1/mm of concave mean curvature at which a border costs half
_BORDER_COST = 0.35  # mm: the cost of a flat border's length against a unit of log-odds over an area
_CAPACITY = 2000  # whole units of flow to a unit of cost, since scipy's maximum flow takes only integers
_SURE = 0.95  # A coarse face with a lower probability than this is cut anew at full resolution.
_ISLAND_KEEPS = 0.2  # of its own probabilities
_CHEAPEST_BORDER = 0.03  # of a flat border's cost, which even the sharpest crease keeps


def pieces(labels: np.ndarray, areas: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each face's connected piece of one label, given (P, 2) adjacent faces. Then each piece's label and area, and
    whether it is small beside its label's largest."""
    piece = components(pairs[labels[pairs[:, 0]] == labels[pairs[:, 1]]], len(labels))
    area = np.bincount(piece, areas)
    label = np.zeros(len(area), np.int64)
    label[piece] = labels
    largest = np.zeros(label.max(initial=0) + 1)
    np.maximum.at(largest, label, area)
    return piece, label, area, area < _ISLAND * largest[label]


def without_islands(mesh: Mesh, probabilities: np.ndarray) -> np.ndarray:
    """(F, L) probabilities in which stray patches have gone to the label around them. Label 0 is gingiva."""
    labels, pairs = probabilities.argmax(axis=1), face_adjacency(mesh.faces)
    same = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    piece, label, area, minor = pieces(labels, mesh.areas, pairs)
    island = np.where(label == 0, area < _LARGEST_GUM_ISLAND, minor)
    inner, outer = piece[np.concatenate([pairs[~same], pairs[~same, ::-1]])].T
    touching = np.zeros((len(area), probabilities.shape[1]))
    np.add.at(touching, (inner, label[outer]), ~island[outer])
    # Gum between two teeth is a papilla, and stays.
    island &= (label > 0) | (np.count_nonzero(touching, axis=1) == 1)
    stray = np.flatnonzero(island[piece])
    probabilities = probabilities.copy()
    probabilities[stray] *= _ISLAND_KEEPS
    probabilities[stray, touching.argmax(axis=1)[piece[stray]]] += 1 - _ISLAND_KEEPS
    return probabilities


def refine(fine: Mesh, coarse: Mesh, owners: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(F,) labels on the fine mesh, with borders drawn along its creases.

    `owners` is the coarse vertex of each fine vertex. Each fine face near a border chooses between its two likeliest
    labels, all in one minimum cut. If the network saw the mesh subdivided, each face takes the mean of its parts.
    """
    if len(coarse.faces) > len(fine.faces):
        coarse, probabilities = fine, probabilities.reshape(len(fine.faces), 4, -1).mean(axis=1)
    coarse_labels = probabilities.argmax(axis=1)
    at_vertex = np.zeros(len(coarse.vertices), np.int64)
    at_vertex[coarse.faces] = coarse_labels[:, None]
    unsure = np.ones(len(at_vertex), bool)
    unsure[coarse.faces] = False
    unsure[
        coarse.faces[
            (at_vertex[coarse.faces] != coarse_labels[:, None]).any(axis=1) | (probabilities.max(axis=1) < _SURE)
        ]
    ] = True
    labels = at_vertex[owners][fine.faces[:, 0]]
    in_band = np.flatnonzero(unsure[owners].take(fine.faces.T).any(axis=0))
    if len(in_band):
        band = fine.submesh(in_band)
        own = probabilities[in_band] if fine is coarse else _interpolated(band, coarse, probabilities)
        labels[in_band] = cut_along_creases(band, *_likeliest_two(own))
    return labels


def _interpolated(band: Mesh, coarse: Mesh, probabilities: np.ndarray) -> np.ndarray:
    """The coarse faces' probabilities on the faces of a finer mesh."""
    distance, sources = nearest(coarse.centroids, band.vertices, 4)
    closeness = 1 / (distance + 0.05) ** 2
    rows = np.arange(0, sources.size + 1, 4)
    blend = csr_matrix(
        ((closeness / closeness.sum(axis=1)[:, None]).ravel(), sources.ravel(), rows),
        (len(sources), len(probabilities)),
        np.float32,
    )
    at_vertices = blend @ probabilities
    return at_vertices.take(band.faces.T, axis=0).mean(axis=0)


def _likeliest_two(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each face the lower and the higher of its two likeliest labels, and the log-odds for the lower."""
    blended = probabilities + np.float32(0.001)
    faces = np.arange(len(blended))
    first = blended.argmax(axis=1)
    first_probability = blended[faces, first]
    blended[faces, first] = 0
    second = blended.argmax(axis=1)
    odds = np.log(first_probability / blended[faces, second])
    return np.minimum(first, second), np.maximum(first, second), np.where(first < second, odds, -odds)


def cut_along_creases(band: Mesh, lower: np.ndarray, higher: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """(F,) each face's `lower` or `higher` label, by a minimum cut. `odds` are the log-odds for the lower."""
    sides = paired_sides(band.faces)
    a, b = sides.T // 3
    start, end = (corner[sides[:, 0]] for corner in half_edges(band.faces))
    concavity = np.maximum(-mean_curvature(band, np.stack([start, end], axis=1)), 0)
    length = np.linalg.norm(band.vertices.take(start, axis=0) - band.vertices.take(end, axis=0), axis=1)
    cost = (
        _BORDER_COST
        * length
        * (_CHEAPEST_BORDER + 1 / (1 + ((concavity[start] + concavity[end]) / (2 * _CREASE)) ** 2))
    )

    # A neighbour that chooses between other labels, or lies outside the band, acts as if its likeliest were settled.
    count, likeliest = len(odds), np.where(odds > 0, lower, higher)
    alike = (lower[a] == lower[b]) & (higher[a] == higher[b])
    pull = odds * band.areas
    for own, other in ((a[~alike], b[~alike]), (b[~alike], a[~alike])):
        side = (likeliest[other] == lower[own]).astype(float) - (likeliest[other] == higher[own])
        pull += np.bincount(own, side * cost[~alike], count)
    pull += np.sign(odds) * (np.bincount(sides.ravel() // 3, minlength=count) < 3) * (np.abs(odds) > 2)

    # Each pair of labels is a problem of its own. In one network, all would pay for the phases of the slowest.
    takes_lower, a, b, cost = odds > 0, a[alike], b[alike], cost[alike]
    pair = lower * (higher.max() + 1) + higher
    rank, pair_of_edge = np.empty(count, np.int64), pair[a]
    for each in np.flatnonzero(np.bincount(pair)):
        faces, inner = np.flatnonzero(pair == each), np.flatnonzero(pair_of_edge == each)
        rank[faces] = np.arange(len(faces))
        takes_lower[faces] = _minimum_cut(pull[faces], rank[a[inner]], rank[b[inner]], cost[inner])
    return np.where(takes_lower, lower, higher)


def _minimum_cut(pull: np.ndarray, a: np.ndarray, b: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """(N,) which nodes side with the source, given each one's `pull` to it and the `cost` of parting `a` from `b`."""
    count = len(pull)
    if (pull > 0).all() or (pull <= 0).all():
        return pull > 0
    nodes, source, sink = np.arange(count), count, count + 1
    tails = np.concatenate([a, b, np.where(pull > 0, source, nodes)])
    heads = np.concatenate([b, a, np.where(pull > 0, nodes, sink)])
    capacities = np.ceil(np.minimum(np.concatenate([cost, cost, np.abs(pull)]), 10) * _CAPACITY)
    network = csr_matrix((capacities.astype(np.int32), (tails, heads)), shape=(count + 2, count + 2))
    residual = network - maximum_flow(network, source, sink).flow
    residual.eliminate_zeros()
    on_source = np.zeros(count + 2, bool)
    on_source[breadth_first_order(residual, source, return_predecessors=False)] = True
    return on_source[:count]
