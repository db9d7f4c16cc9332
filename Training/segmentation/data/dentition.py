"""Crowns as other mouths have them: borrowed, worn, tipped, spaced or prepared. All work in the jaw frame."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.crowns import move_crowns
from Training.simulation.extraction import drift, erase, extract, prepare_stump
from Training.simulation.surfaces import smooth, waves

_BLEND = 1.5  # mm from a crown's border over which a graft fades in
_FEWEST_VERTICES = 30


def graft(jaw: Segmentation, number: int, donor: Segmentation, donated: int) -> Segmentation:
    """Give a crown the shape of another jaw's, scaled into its own box. Its border stays where it is."""
    (inner, border), (given, rim) = _vertices(jaw, number), _vertices(donor, donated)
    if min(len(inner), len(given), 10 * len(border), 10 * len(rim)) < _FEWEST_VERTICES:
        return jaw
    own, to_jaw = _in_unit_box(jaw, number, inner, border)
    other, _ = _in_unit_box(donor, donated, given, rim)
    # Seen from its neck a crown has one surface in each direction, so the donor's radius replaces the host's.
    distance, sources = nearest(unit(other), unit(own), 5)
    closeness = 1 / (distance + 0.03) ** 2
    radius = (np.linalg.norm(other, axis=1)[sources] * closeness).sum(axis=1) / closeness.sum(axis=1)
    vertices = jaw.mesh.vertices.copy()
    share = np.minimum(nearest(vertices[border], vertices[inner], 1)[0] / _BLEND, 1)
    vertices[inner] += share * (unit(own) * radius[:, None] - own) @ to_jaw
    return replace(jaw, mesh=smooth(Mesh(vertices, jaw.mesh.faces), np.isin(np.arange(len(vertices)), inner), 1, 0.4))


def widen(jaw: Segmentation, number: int, by: float) -> Segmentation:
    """Stretch a crown along the arch by about `by` millimetres. The teeth behind it move back."""
    return drift(jaw, number, -by, float(jaw.extent(number)[0]))


def resize(jaw: Segmentation, number: int, scales: np.ndarray) -> Segmentation:
    """Scale a crown mesiodistally, buccolingually and in height, with its neck left at the gum."""
    axes = jaw.arch.axes(number)
    change = axes.T @ np.diag(scales) @ axes, np.array([0, 0, 3 * (scales[2] - 1)])
    return replace(jaw, mesh=move_crowns(jaw, {number: change}))


def with_diastemas(jaw: Segmentation, number: int, rng: np.random.Generator) -> Segmentation:
    """Open a space with gum in it on both sides of a tooth."""
    width = float(jaw.extent(number)[0])
    jaw = widen(jaw, number, rng.uniform(1.5, 4))
    inner, _ = _vertices(jaw, number)
    healed = extract(jaw, [number], rng)
    count = len(jaw.mesh.vertices)
    stays = np.zeros(len(healed.mesh.vertices), bool)
    stays[:count] = np.abs((jaw.mesh.vertices - jaw.arch.centre(number)) @ jaw.arch.axes(number)[0]) < 0.48 * width
    vertices, labels = healed.mesh.vertices.copy(), healed.labels.copy()
    vertices[stays] = jaw.mesh.vertices[stays[:count]]
    on_crown = np.isin(healed.mesh.faces[: len(jaw.labels)], inner[stays[inner]]).any(axis=1)
    labels[np.flatnonzero(on_crown)] = number
    return replace(_moved(healed, vertices), labels=labels)


def tip(jaw: Segmentation, number: int, degrees: float) -> Segmentation:
    """Tip a crown mesially about its root, or distally if `degrees` is negative."""
    mesial, _, up = jaw.arch.axes(number)
    turn = Rotation.from_rotvec(np.cross(up, mesial) * degrees, degrees=True).as_matrix()
    return replace(jaw, mesh=move_crowns(jaw, {number: (turn, 4 * (turn @ up - up))}))


def rotate(jaw: Segmentation, number: int, degrees: float) -> Segmentation:
    """Turn a crown about its long axis."""
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    return replace(jaw, mesh=move_crowns(jaw, {number: (turn, np.zeros(3))}))


def wear(jaw: Segmentation, numbers: Collection[int], rng: np.random.Generator) -> Segmentation:
    """Grind cusps and incisal edges flat, and smooth the fissures as fillings do."""
    vertices, worn, depth = jaw.mesh.vertices.copy(), np.zeros(len(jaw.mesh.vertices), bool), rng.uniform(0.5, 2.5)
    for number in numbers:
        inner, _ = _vertices(jaw, number)
        if len(inner) >= _FEWEST_VERTICES:
            heights = vertices[inner, 2]
            level = heights.max() - min(depth * rng.uniform(0.6, 1.2), 0.35 * np.ptp(heights))
            level = level + 0.15 * waves(vertices[inner], rng, 8)
            vertices[inner, 2] = np.minimum(heights, level + 0.15 * (heights - level))
            worn[inner[heights > level - 1]] = True
    return replace(jaw, mesh=smooth(Mesh(vertices, jaw.mesh.faces), worn, int(rng.integers(0, 5))))


def with_cingula(jaw: Segmentation, numbers: Collection[int], rng: np.random.Generator) -> Segmentation:
    """Raise the cingulum of front teeth, with a groove above it that could pass for the gum line."""
    vertices = jaw.mesh.vertices.copy()
    for number in numbers:
        inner, border = _vertices(jaw, number)
        if len(inner) >= _FEWEST_VERTICES and len(border):
            along, across, _ = jaw.arch.axes(number) @ (vertices[inner] - jaw.arch.centre(number)).T
            rise = nearest(vertices[border], vertices[inner], 1)[0][:, 0] / rng.uniform(1.5, 3)
            profile = np.sin(np.pi * np.minimum(rise, 1.5)) * np.where(rise < 1, 1, 0.4 * (rise < 1.5))
            lingual = np.clip(-across - 0.8, 0, 1) * np.exp(-((along / 2.5) ** 2))
            vertices[inner] += jaw.mesh.vertex_normals[inner] * (rng.uniform(0.2, 0.7) * profile * lingual)[:, None]
    return _moved(jaw, vertices)


def with_faint_gum_line(jaw: Segmentation, rng: np.random.Generator) -> Segmentation:
    """Round off stretches of the crease at the gum, as casts and models that software has closed do."""
    near = np.zeros(len(jaw.mesh.vertices), bool)
    near[np.intersect1d(jaw.mesh.faces[jaw.labels == GINGIVA], jaw.mesh.faces[jaw.labels != GINGIVA])] = True
    near[jaw.mesh.faces[near[jaw.mesh.faces].any(axis=1)]] = True
    near &= waves(jaw.mesh.vertices, rng, 25) > rng.uniform(-1.5, 0.5)
    return replace(jaw, mesh=smooth(jaw.mesh, near, int(rng.integers(1, 5))))


def prepare_with_shoulder(jaw: Segmentation, number: int, rng: np.random.Generator) -> Segmentation:
    """A stump with a flat shoulder round it, level with the gum. The shoulder is tooth."""
    stump = prepare_stump(jaw, number, rng)
    vertices = stump.mesh.vertices.copy()
    rise = vertices[:, 2] - erase(stump, [number], patched=True).mesh.vertices[:, 2]
    low = (rise > 0) & (rise < rng.uniform(0.8, 1.8))
    vertices[low, 2] -= 0.85 * rise[low]
    return _moved(stump, vertices)


def _vertices(jaw: Segmentation, number: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the vertices within a crown, and of those on its border."""
    own, outside = np.unique(jaw.mesh.faces[jaw.labels == number]), np.zeros(len(jaw.mesh.vertices), bool)
    outside[jaw.mesh.faces[jaw.labels != number]] = True
    return own[~outside[own]], own[outside[own]]


def _in_unit_box(
    jaw: Segmentation, number: int, inner: np.ndarray, border: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A crown's vertices about the middle of its neck, in units of its size, and the matrix that takes steps back."""
    axes = jaw.arch.axes(number)
    local = jaw.mesh.vertices[inner] @ axes.T
    size = np.ptp(local, axis=0) + 1e-6
    rim = jaw.mesh.vertices[border] @ axes.T
    neck = [*(rim.min(axis=0) + rim.max(axis=0))[:2] / 2, local[:, 2].min()]
    return (local - neck) / size, size[:, None] * axes


def _moved(jaw: Segmentation, vertices: np.ndarray) -> Segmentation:
    return replace(jaw, mesh=Mesh(vertices, jaw.mesh.faces))
