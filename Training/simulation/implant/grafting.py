"""A freshly meshed opening sewn into the scan, in the implant's frame."""

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.topology import components, half_edges
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.cutting import bearing, clip, joined, loop_of, radius, stitch
from Training.simulation.implant.features import UnsuitableSite
from Training.simulation.implant.mucosa import at_bearing
from Training.simulation.implant.opening import Opening
from Training.simulation.isosurface import scanned
from Training.simulation.surfaces import smooth

FINISHED = -1  # the label of an implant's site, which the next implant must leave alone as it does a tooth
_UNDERCUT = 1.0  # mm below the crest, from where mucosa is the flank curling back under it
_JUST_OUTSIDE = 0.02  # mm


def grafted(
    mesh: Mesh, labels: np.ndarray, opening: Opening, spacing: float, rng: np.random.Generator
) -> tuple[Mesh, np.ndarray]:
    """The scan and its labels, with the crest inside the opening's border replaced by the opening's own surface."""
    beyond = _beyond_border(mesh, labels, opening)[mesh.faces]
    triangles, cut = mesh.vertices[mesh.faces], (beyond <= 0).any(axis=1)
    around, outer = clip(triangles[cut], beyond[cut])

    (low, high), margin, rim = opening.span, 2.5 * spacing, radius(opening.rim)
    fresh = scanned(opening.field, opening.border.max() + margin, (low - margin, high + margin), spacing, rng)
    inset = opening.border - np.minimum(spacing, opening.border - rim) / 2
    within = at_bearing(inset, fresh.vertices) - radius(fresh.vertices)
    site, inner = clip(fresh.vertices[fresh.faces], within[fresh.faces])
    seam = stitch(_anticlockwise(outer[:, ::-1]), _anticlockwise(inner))

    whole = joined(np.concatenate([triangles[~cut], around, seam, site]))
    labels = np.concatenate([labels[~cut], np.full(len(around), GINGIVA), np.full(len(seam) + len(site), FINISHED)])
    # Relaxing the seam's vertices evens out the slivers that cutting left.
    movable = np.zeros(len(whole.vertices), bool)
    movable[whole.faces[-len(site) - len(seam) : -len(site)]] = True
    on_seam = whole.vertices[movable]
    movable[movable] = radius(on_seam) > at_bearing(rim, on_seam) + 1.5 * spacing
    return smooth(whole, movable, 3), labels


def _beyond_border(mesh: Mesh, labels: np.ndarray, opening: Opening) -> np.ndarray:
    """(V,) values that are negative on one patch of crest within the border, and never on a tooth."""
    points = mesh.vertices
    values = radius(points) - at_bearing(opening.border, points)
    near = values < 1
    below = opening.mucosa.height(points[near]) - points[near, 2]
    values[near] = np.maximum(values[near], np.abs(below) - _UNDERCUT)
    inside = values <= 0
    inside[mesh.faces[labels != GINGIVA]] = False
    if not inside.any():
        raise UnsuitableSite("the ridge is too narrow or uneven")
    sides = np.stack(half_edges(mesh.faces[inside[mesh.faces].any(axis=1)]), axis=1)
    patch = components(sides[inside[sides].all(axis=1)], len(points))
    return np.where(patch == np.bincount(patch[inside]).argmax(), values, np.maximum(values, _JUST_OUTSIDE))


def _anticlockwise(sides: np.ndarray) -> np.ndarray:
    """The (N, 3) points of a border that goes once round the axis."""
    loop = loop_of(sides)
    if loop is None or np.diff(np.unwrap(bearing(loop))).sum() < np.pi:
        raise UnsuitableSite("the ridge is too narrow or uneven")
    return loop
