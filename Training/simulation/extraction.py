"""Teeth taken out of a labelled jaw, or ground down, with the gum and the neighbours' walls made whole."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.sparse import diags
from scipy.sparse.linalg import splu
from scipy.spatial import cKDTree

from dentalscan.mesh.arrays import sum_by, unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import edges, graph, half_edges, paired_sides
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import crown_centres
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.surfaces import smooth, waves

_LEAST_ERUPTED_AREA = 10.0  # square millimetres


def extract(jaw: Segmentation, numbers: Collection[int], rng: np.random.Generator) -> Segmentation:
    """Remove teeth and heal the ridge. The rest of the scan stays where it was, in its own coordinates."""
    mesh = jaw.mesh.transformed(jaw.pose)
    socket = _with_collar(mesh, jaw.labels, numbers, rng.uniform(0.6, 2.2))
    mesh, labels, socket, wall_foot = _part_from_neighbours(mesh, jaw.labels, socket)
    inner = _only_in(mesh, socket)
    flat, dome = _span(mesh, inner, wall_foot)
    height = rng.uniform(-0.3, 1.6) + waves(flat, rng, 9) * 0.4 + waves(flat, rng, 3.5) * rng.uniform(0, 0.12)
    flat[:, 2] += dome * height + wall_foot * rng.uniform(0, 0.5)
    labels[socket] = GINGIVA
    gum = _only_in(mesh, labels == GINGIVA)
    around = gum & (graph(edges(mesh.faces)[0], len(flat)) @ (inner | _rim(mesh, socket)) > 0)
    healed = smooth(Mesh(flat, mesh.faces), around, int(rng.integers(2, 7)))
    return _back_in_place(jaw, healed, labels)


def erase(jaw: Segmentation, numbers: Collection[int], patched: bool) -> Segmentation:
    """Remove teeth as scanner software does: the hole is left open, or `patched` with a membrane."""
    gone = np.isin(jaw.labels, list(numbers))
    if not patched:
        return replace(jaw, mesh=jaw.mesh.submesh(~gone), labels=jaw.labels[~gone])
    inner = _only_in(jaw.mesh, gone)
    flat, _ = _span(jaw.mesh, inner, np.zeros_like(inner))
    return replace(jaw, mesh=replace(jaw.mesh, vertices=flat), labels=np.where(gone, GINGIVA, jaw.labels))


def prepare_stump(jaw: Segmentation, number: int, rng: np.random.Generator) -> Segmentation:
    """Grind a tooth down for a crown: lower, narrower, tapered and without cusps. It keeps its number."""
    mesh, labels, crown, wall_foot = _part_from_neighbours(
        jaw.mesh.transformed(jaw.pose), jaw.labels, jaw.labels == number
    )
    inner = _only_in(mesh, crown)
    flat, _ = _span(mesh, inner, wall_foot)
    rise = np.maximum(mesh.vertices[inner, 2] - flat[inner, 2], 0)
    centre = mesh.vertices[inner, :2].mean(axis=0)
    taper = rng.uniform(0.7, 0.9) - rng.uniform(0.1, 0.25) * rise / max(rise.max(), 1)
    flat[inner, :2] = centre + (mesh.vertices[inner, :2] - centre) * taper[:, None]
    flat[inner, 2] += np.minimum(rise, rng.uniform(0.45, 0.85) * rise.max())
    return _back_in_place(jaw, smooth(Mesh(flat, mesh.faces), inner, int(rng.integers(1, 6))), labels)


def partly_erupted(jaw: Segmentation, number: int, rng: np.random.Generator) -> Segmentation:
    """Sink a crown into the gum, which swells round the part that still shows. The distal side may lie deeper."""
    mesh, labels, crown, wall_foot = _part_from_neighbours(
        jaw.mesh.transformed(jaw.pose), jaw.labels, jaw.labels == number
    )
    inner = _only_in(mesh, crown)
    # On the smoothed crown, so that no gum shows through a fissure.
    rise = smooth(mesh, inner, 8).vertices[:, 2] - _span(mesh, inner, wall_foot)[0][:, 2]
    depth = rng.uniform(0.2, 0.6) * rise.max()
    distal = (jaw.arch.centre(number) - mesh.vertices) @ jaw.arch.axes(number)[0]
    shows = inner & (rise > depth + rng.uniform(0, 0.2) * distal)
    on_crown = shows[mesh.faces].all(axis=1)
    if mesh.areas[on_crown].sum() < _LEAST_ERUPTED_AREA:
        return jaw
    shows = ~_only_in(mesh, ~on_crown)
    sunk = Mesh(mesh.vertices - shows[:, None] * [0, 0, depth], mesh.faces)
    vertices, dome = _span(sunk, inner & ~shows, wall_foot)
    vertices[:, 2] += dome * rng.uniform(0.2, 0.9)
    labels[crown & ~on_crown] = GINGIVA
    return _back_in_place(jaw, smooth(Mesh(vertices, mesh.faces), _only_in(mesh, labels == GINGIVA) & inner, 2), labels)


def close_gap(jaw: Segmentation, number: int, rng: np.random.Generator) -> Segmentation:
    """Remove a tooth that has both neighbours and move the teeth behind it forward into contact, as braces do."""
    mesh = jaw.mesh.transformed(jaw.pose)
    socket = jaw.labels == number
    width = float(jaw.extent(number)[0])
    inner = _only_in(mesh, socket)
    flat, _ = _span(mesh, inner, np.zeros_like(inner))
    moved = drift(
        replace(jaw, mesh=Mesh(flat, mesh.faces), pose=np.eye(4)), number, width * rng.uniform(0.75, 0.86), width
    )
    kept = np.flatnonzero(~socket)
    labels = jaw.labels.copy()
    labels[socket] = labels[kept[cKDTree(moved.mesh.centroids[kept]).query(moved.mesh.centroids[socket])[1]]]
    return _back_in_place(jaw, moved.mesh, labels)


def drift(jaw: Segmentation, gap: int, distance: float, width: float) -> Segmentation:
    """Move the teeth behind a gap of `width` millimetres forward by `distance`."""
    mesh = jaw.mesh.transformed(jaw.pose)
    centre, mesial = jaw.arch.centre(gap), jaw.arch.axes(gap)[0]
    offsets = mesh.vertices - centre
    # Away from the crowns the gum takes up the movement over a longer stretch, which leaves no seam.
    along = offsets @ mesial
    stretch = 0.9 * width + 2.5 * np.maximum(np.linalg.norm(offsets - along[:, None] * mesial, axis=1) - 4.5, 0)
    behind = np.clip(0.5 - along / stretch, 0, 1)
    this_side = np.clip(mesh.vertices[:, 0] * np.sign(centre[0]) / min(10, abs(centre[0])), 0, 1)
    forward = unit(mesial + np.array([0, 0.3, 0]))
    moved = Mesh(mesh.vertices + (distance * behind * this_side)[:, None] * forward, mesh.faces)
    return _back_in_place(jaw, moved, jaw.labels)


def _back_in_place(jaw: Segmentation, mesh: Mesh, labels: np.ndarray) -> Segmentation:
    return replace(jaw, mesh=replace(mesh.transformed(np.linalg.inv(jaw.pose)), space=jaw.mesh.space), labels=labels)


def _only_in(mesh: Mesh, region: np.ndarray) -> np.ndarray:
    """(V,) vertices all of whose faces are in a region."""
    inside = np.zeros(len(mesh.vertices), bool)
    inside[mesh.faces[region]] = True
    inside[mesh.faces[~region]] = False
    return inside


def _rim(mesh: Mesh, region: np.ndarray) -> np.ndarray:
    return ~_only_in(mesh, region) & ~_only_in(mesh, ~region)


def _with_collar(mesh: Mesh, labels: np.ndarray, numbers: Collection[int], collar: float) -> np.ndarray:
    """(F,) the teeth, and the gum within `collar` millimetres of them that is not under another tooth."""
    teeth = np.isin(labels, list(numbers))
    distance = cKDTree(mesh.centroids[teeth]).query(mesh.centroids, distance_upper_bound=collar)[0]
    near = np.flatnonzero(np.isfinite(distance) & (labels == GINGIVA))
    others = cKDTree(mesh.centroids[~teeth & (labels != GINGIVA)]).query(mesh.centroids[near])[0]
    teeth[near[distance[near] < others + 0.5]] = True
    return teeth


def _part_from_neighbours(
    mesh: Mesh, labels: np.ndarray, region: np.ndarray
) -> tuple[Mesh, np.ndarray, np.ndarray, np.ndarray]:
    """Cut a region from the teeth that it touches and put a strip of faces, labelled as those teeth, in the cut.

    A scan does not see below a contact. The strip becomes the neighbour's wall once its foot is lowered to the gum.
    Returns the mesh, its labels, the region and the (V,) vertices at the foot.
    """
    sides = paired_sides(mesh.faces)
    sides = np.concatenate([sides, sides[:, ::-1]])
    own, other = sides[region[sides[:, 0] // 3] & ~region[sides[:, 1] // 3] & (labels[sides[:, 1] // 3] != GINGIVA)].T
    start, end = (corner[own] for corner in half_edges(mesh.faces))
    on_cut = np.zeros(len(mesh.vertices), bool)
    on_cut[start] = on_cut[end] = True
    on_cut[mesh.faces[~region & (labels == GINGIVA)]] = False
    twin = np.where(on_cut, len(on_cut) + np.cumsum(on_cut) - 1, np.arange(len(on_cut)))

    # The foot stands a little under the contact, as a crown narrows towards its neck.
    centres = np.zeros((labels.max() + 1, 3))
    for number, centre in crown_centres(mesh, labels).items():
        centres[number] = centre
    inwards = unit(sum_by(start, centres[labels[other // 3]] - mesh.vertices[start], len(on_cut)) * [1, 1, 0])
    vertices = np.concatenate([mesh.vertices, (mesh.vertices + 0.35 * inwards)[on_cut]])

    strip = np.concatenate([np.stack([start, end, twin[end]], 1), np.stack([start, twin[end], twin[start]], 1)])
    real = np.concatenate([on_cut[end], on_cut[start]])
    faces = np.concatenate([np.where(region[:, None], twin[mesh.faces], mesh.faces), strip[real]])
    labels = np.concatenate([labels, np.tile(labels[other // 3], 2)[real]])
    return Mesh(vertices, faces), labels, np.pad(region, (0, real.sum())), np.arange(len(vertices)) >= len(on_cut)


def _span(mesh: Mesh, inner: np.ndarray, wall_foot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices with the `inner` ones stretched like a membrane, and a (V,) dome from 0 at its edge to 1.

    The feet of walls keep their place seen from above, and settle at the membrane's height.
    """
    pairs, _ = edges(mesh.faces)
    pairs = pairs[inner[pairs].any(axis=1) | wall_foot[pairs].all(axis=1)]
    # Long edges pull less, which keeps the crown's vertices spread over the membrane.
    lengths = np.linalg.norm(mesh.vertices[pairs[:, 0]] - mesh.vertices[pairs[:, 1]], axis=1)
    links = graph(pairs, len(inner), 1 / (lengths + 0.1))
    laplacian = (diags(np.asarray(links.sum(axis=1)).ravel() + 1e-7) - links).tocsr()
    flat, dome = mesh.vertices.copy(), np.zeros(len(inner))
    for free, axes in ((inner, slice(0, 2)), (inner | wall_foot, slice(2, 3))):
        solver = splu(laplacian[free][:, free].tocsc())
        flat[free, axes] = solver.solve(links[free][:, ~free] @ flat[~free, axes] + 1e-7 * flat[free, axes])
    share = Mesh(flat * [1, 1, 0], mesh.faces)
    dome[free] = solver.solve(share.sum_at_vertices(share.areas[:, None])[free, 0] * (links[free].getnnz(axis=1) > 0))
    return flat, np.minimum(dome / (np.quantile(dome[free], 0.9) + 1e-9), 1.2)
