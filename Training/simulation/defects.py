"""What scanning, trimming and model making do to a jaw. Each function takes and returns a jaw in the jaw frame."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.mesh.topology import border_sides, components, face_adjacency, graph, subdivide
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA, SLOTS
from Training.simulation.surfaces import smooth, waves


def crop(jaw: Segmentation, first: float, last: float, rng: np.random.Generator) -> Segmentation:
    """Keep the arch between two fractional slots. A cut tooth keeps its number."""
    slot, distance = _along_arch(jaw, jaw.mesh.centroids)
    slot = slot + waves(jaw.mesh.centroids, rng, 14) * rng.uniform(0, 0.15)
    reach = rng.uniform(9, 24) + waves(jaw.mesh.centroids, rng, 12)
    return _keep_whole(jaw, (slot >= first) & (slot <= last) & (distance < reach))


def cut(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Keep one side of an upright plane, mostly one near the midline."""
    angle = rng.choice([0, np.pi]) + rng.normal(0, 0.12) if rng.random() < 0.75 else rng.uniform(0, 2 * np.pi)
    beyond = (jaw.mesh.centroids[:, :2] - [0, 5]) @ [np.cos(angle), np.sin(angle)]
    return _keep_whole(jaw, beyond > rng.normal(0, 3))


def trim(jaw: Segmentation, margin: float, raggedness: float, rng: np.random.Generator) -> Segmentation:
    """Cut away the palate and the gum further than about `margin` millimetres from the teeth or their places."""
    points = jaw.mesh.centroids
    gaps = [jaw.arch.centre(number) + np.array([0, 0, -drop]) for number in jaw.arch.missing for drop in (3, 5)]
    distance = cKDTree(np.vstack([points[jaw.labels != GINGIVA][::12], *gaps])).query(points)[0]
    if gaps:
        distance = np.minimum(distance, cKDTree(gaps).query(points)[0] - 4)
    limit = margin + raggedness * (waves(points, rng, 15) + 0.5 * waves(points, rng, 4))
    return _keep_whole(jaw, (distance < limit) | (jaw.labels != GINGIVA))


def punch_holes(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Leave out small patches, as where the scanner could not see."""
    spots = jaw.mesh.centroids[rng.integers(len(jaw.labels), size=rng.integers(3, 25))]
    distance, spot = cKDTree(spots).query(jaw.mesh.centroids, distance_upper_bound=3)
    return _keep(jaw, distance > rng.uniform(0.5, 2.2, len(spots) + 1)[spot])


def add_debris(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Add crumpled debris beside the scan, like the bits of cheek and tongue that a scanner picks up."""
    rim = jaw.mesh.vertices[border_sides(jaw.mesh.faces)[:, 0]]
    debris = []
    for spot in rim[rng.integers(len(rim), size=rng.integers(1, 5))] if len(rim) else []:
        near = (np.linalg.norm(jaw.mesh.centroids - spot, axis=1) < rng.uniform(4, 11)) & (jaw.labels == GINGIVA)
        piece = jaw.mesh.submesh(near)
        crumple = np.stack([waves(piece.vertices, rng, 9) for _ in range(3)], axis=1)
        away = unit((spot - jaw.arch.centres[np.argmin(np.linalg.norm(jaw.arch.centres - spot, axis=1))]) * [1, 1, 0])
        debris.append(
            Mesh(piece.vertices + crumple + away * rng.uniform(3, 7) + [0, 0, rng.uniform(-2, 6)], piece.faces)
        )
    return _with_gingiva(jaw, concatenate([jaw.mesh, *debris]))


def add_base(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Stand the scan on a cast's or a printed model's base: a flared skirt, upright walls and perhaps a floor."""
    mesh, sides = jaw.mesh, border_sides(jaw.mesh.faces)
    if not len(sides):
        return jaw
    loop = components(sides, len(mesh.vertices))[sides[:, 0]]
    sides = sides[loop == np.bincount(loop).argmax()]
    rim, ends = np.unique(sides, return_inverse=True)
    ends = ends.reshape(-1, 2)
    links = graph(ends, len(rim))

    def relaxed(points: np.ndarray, rounds: int) -> np.ndarray:
        for _ in range(rounds):
            points = (points + links @ points / links.getnnz(axis=1)[:, None]) / 2
        return points

    edge = relaxed(mesh.vertices[rim], int(rng.integers(0, 12)))
    outline = relaxed(edge, 120)
    curve = _arch_curve(jaw)[8:-8]
    away = relaxed(unit((outline - curve[cKDTree(curve[:, :2]).query(outline[:, :2])[1]]) * [1, 1, 0]), 60)
    level = np.quantile(edge[:, 2], 0.1) - rng.uniform(0, 4)
    flare = rng.choice([0.3, rng.uniform(2, 12)], p=[0.3, 0.7])
    shoulder = outline + away * flare
    shoulder[:, 2] += rng.choice([rng.uniform(0, 1), 1]) * np.minimum(level - shoulder[:, 2], 0) * min(flare / 3, 1)
    bottom = shoulder * [1, 1, 0] + [0, 0, min(level, shoulder[:, 2].min()) - rng.uniform(2, 13)]
    rings = [(edge + shoulder) / 2, shoulder, (shoulder + bottom) / 2, bottom]
    if rng.random() < 0.6:
        rings += [bottom + share * (bottom.mean(axis=0) - bottom) for share in (0.3, 0.6, 0.99)]

    vertices = np.concatenate([mesh.vertices, *rings])
    vertices[rim] = edge
    levels = np.vstack([rim, len(mesh.vertices) + np.arange(len(rings) * len(rim)).reshape(len(rings), -1)])
    a, b = levels[:, ends[:, 0]], levels[:, ends[:, 1]]
    skirt = np.stack([b[:-1], a[:-1], a[1:], b[:-1], a[1:], b[1:]], axis=-1).reshape(-1, 3)
    return _with_gingiva(jaw, Mesh(vertices, np.concatenate([mesh.faces, skirt])))


def add_brackets(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Raise a bracket or an aligner's attachment on the cheek side of most teeth. It counts as tooth."""
    vertices = jaw.mesh.vertices.copy()
    share, height = rng.uniform(0.3, 1.2), rng.uniform(0.7, 2)
    for tooth in jaw.teeth:
        own = np.unique(jaw.mesh.faces[jaw.labels == tooth.number])
        axes = jaw.arch.axes(tooth.number)
        along, across, up = axes @ (vertices[own] - tooth.centroid).T
        inside = (np.abs(along) < rng.uniform(1, 1.8)) & (np.abs(up + 0.7) < rng.uniform(1, 1.6)) & (across > 0.5)
        vertices[own[inside]] += axes[1] * height * (rng.random() < share)
    return replace(jaw, mesh=Mesh(vertices, jaw.mesh.faces))


def rescan(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Four times the faces, rounded and a little noisy, so that downsampling has a dense scan to work on."""
    dense = subdivide(jaw.mesh)
    everywhere = np.ones(len(dense.vertices), bool)
    dense = smooth(dense, everywhere, int(rng.choice([1, 1, 2, 4])), rng.uniform(0, 0.6))
    noise = rng.normal(0, 0.04 * rng.random() ** 4, len(everywhere)) + waves(dense.vertices, rng, 2.5) * rng.uniform(
        0, 0.02
    )
    mesh = Mesh(dense.vertices + noise[:, None] * dense.vertex_normals, dense.faces)
    return replace(jaw, mesh=mesh, labels=np.repeat(jaw.labels, 4))


def _arch_curve(jaw: Segmentation) -> np.ndarray:
    """The line through the crowns, eight points a slot, carried on for a slot at each end."""
    centres = jaw.arch.centres
    centres = np.vstack([2 * centres[0] - centres[1], centres, 2 * centres[-1] - centres[-2]])
    slots = np.arange(8 * (SLOTS + 1) + 1) / 8
    return np.stack([np.interp(slots, np.arange(SLOTS + 2), column) for column in centres.T], axis=1)


def _along_arch(jaw: Segmentation, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's fractional slot, and its distance from the arch as seen from above."""
    distance, nearest = cKDTree(_arch_curve(jaw)[:, :2]).query(points[:, :2])
    return nearest / 8 - 1, distance


def _keep(jaw: Segmentation, faces: np.ndarray) -> Segmentation:
    return replace(jaw, mesh=jaw.mesh.submesh(faces), labels=jaw.labels[faces])


def _keep_whole(jaw: Segmentation, faces: np.ndarray) -> Segmentation:
    """The selected faces without the islands that the selection leaves."""
    jaw = _keep(jaw, faces)
    piece = components(face_adjacency(jaw.mesh.faces), len(jaw.labels))
    area = np.bincount(piece, jaw.mesh.areas)
    return _keep(jaw, (area > min(20, area.max(initial=0) / 2))[piece])


def _with_gingiva(jaw: Segmentation, mesh: Mesh) -> Segmentation:
    """The jaw on a mesh that has further faces after its own, none of them tooth."""
    return replace(jaw, mesh=mesh, labels=np.pad(jaw.labels, (0, len(mesh.faces) - len(jaw.labels))))
