"""Tooth labels made fit for measuring, since one wrongly labelled face would set the width of a gap."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from dentalscan.abutment.site.gap import neighbours_of, place_of
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import on_repaired, repair, weld
from dentalscan.mesh.topology import border_sides, face_adjacency
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.stages.borders import cut_along_creases, pieces
from dentalscan.teeth.numbers import GINGIVA

_ISLAND_AREA = 2.0  # square millimetres
_REACH = 10.0  # mm around each end of the gap
_FEW = 600  # points of a crown
_PLAY = 1.2  # mm by which a gum line may move
_HARDWARE_MARGIN = 0.15  # mm outside a body's outline that still count as its surface
_HARDWARE_APRON = 2.0  # mm of mucosa round a body that the network may number with it
_FLAT = 0.85  # the least part of a flat face's normal along the occlusal direction
_MOSTLY = 0.8  # of a label's area
_TRUST = 0.03  # log-odds for a label that near the gum line: enough to keep it only where the shape says nothing


def without_stray_labels(segmentation: Segmentation) -> Segmentation:
    """Take the number off every stray patch, unless a person drew that tooth."""
    labels, teeth = segmentation.labels.copy(), np.flatnonzero(segmentation.labels)
    crowns = weld(segmentation.mesh.submesh(teeth))
    if len(crowns.vertices) < len(crowns.faces):
        labels[teeth[_islands(crowns, labels[teeth])]] = GINGIVA
    else:  # Corners that differ by rounding take the slower, full repair.
        mesh, index = repair(segmentation.mesh)
        labels[_islands(mesh, on_repaired(labels, index))[index] & (index >= 0)] = GINGIVA
    drawn = np.isin(segmentation.labels, list(segmentation.drawn))
    return _relabelled(segmentation, np.where(drawn, segmentation.labels, labels))


def without_hardware(segmentation: Segmentation, bodies: Sequence[Hardware]) -> Segmentation:
    """Take tooth numbers off healing abutments and scan bodies, and off the mucosa that shares such a number."""
    mesh, labels = segmentation.mesh, segmentation.labels.copy()
    for body in bodies:
        numbered = np.flatnonzero(labels)
        covered = numbered[body.covers(mesh.centroids[numbered], _HARDWARE_MARGIN)]
        for number in np.unique(labels[covered]):
            faces = numbered[labels[numbered] == number]
            beside = body.covers(mesh.centroids[faces], _HARDWARE_APRON)
            if np.average(beside, weights=mesh.areas[faces] + 1e-12) > _MOSTLY:
                labels[faces] = GINGIVA
        labels[covered] = GINGIVA
    return _relabelled(segmentation, labels)


def with_gum_lines_in_creases(
    segmentation: Segmentation, teeth: Sequence[int], bodies: Sequence[Hardware]
) -> Segmentation:
    """Move the borders of the neighbours of missing `teeth` into the crease between tooth and gum, where there is one.

    Only the network's borders move. A tooth that a person drew or numbered stands as it is.
    """
    labels, centroids = segmentation.labels.copy(), segmentation.mesh.centroids
    # The teeth of one span share their neighbours.
    for tooth in {neighbours_of(segmentation, tooth): tooth for tooth in teeth}.values():
        neighbours, up = list(filter(None, neighbours_of(segmentation, tooth))), place_of(segmentation, tooth).up
        if len(neighbours) < 2:
            continue
        crowns = [centroids[labels == number] for number in neighbours]
        for number, end in zip(neighbours, _facing_points(*crowns), strict=True):
            if number not in segmentation.confidence or number in segmentation.drawn:
                continue
            near = np.flatnonzero((np.linalg.norm(centroids - end, axis=1) < _REACH) | (labels == number))
            mesh, index = repair(segmentation.mesh.submesh(near))
            crown = on_repaired(labels[near] == number, index)
            flat = np.abs(mesh.face_normals @ up) > _FLAT
            for body in (body for body in bodies if body.covers(end[None], _PLAY / 2).all()):
                # The crease at the hardware's foot has drawn the label across the gum, which is flatter than a crown.
                crown &= ~(body.covers(mesh.centroids, _HARDWARE_APRON) & flat)
            crown = _to_crease(mesh, crown, flat, end)[index] & (index >= 0)
            free = np.isin(labels[near], (GINGIVA, number))
            if crown.any():
                labels[near[free]] = np.where(crown[free], number, GINGIVA)
    return _relabelled(segmentation, labels)


def _facing_points(*crowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """About the nearest points of two crowns' (N, 3) points."""
    first, second = (points[:: len(points) // _FEW + 1] for points in crowns)
    i, j = divmod(int(cdist(first, second).argmin()), len(second))
    return first[i], second[j]


def _to_crease(mesh: Mesh, crown: np.ndarray, flat: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The (F,) faces of a crown, with its border near a point redrawn by a minimum cut. `flat` faces may be either."""
    crown = crown & ~_islands(mesh, crown)
    border = np.intersect1d(mesh.faces[crown], mesh.faces[~crown])
    if not len(border):
        return crown
    if mesh.bulge(crown) < 0:
        mesh = mesh.inside_out()
    loose = np.linalg.norm(mesh.centroids - end, axis=1) < _REACH - _PLAY
    loose[loose] = _near(mesh.vertices[border], mesh.centroids[loose])
    # A border through a hole would cost nothing.
    loose[loose] = ~_near(mesh.vertices[border_sides(mesh.faces)[:, 0]], mesh.centroids[loose])
    if not loose.any():
        return crown
    band = np.flatnonzero(np.isin(mesh.faces, mesh.faces[loose]).any(1))
    odds = np.where(crown, -1, 1) * np.where(loose, _TRUST, 1e4)
    odds[loose & flat & crown] = 0
    crown[band] = cut_along_creases(mesh.submesh(band), np.zeros(len(band), int), np.ones(len(band), int), odds[band])
    return crown & ~_islands(mesh, crown)


def _near(marks: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.isfinite(cKDTree(marks).query(points, distance_upper_bound=_PLAY)[0])


def _islands(mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """Which faces of a welded mesh are in a small piece of their tooth."""
    faces = np.flatnonzero(labels)
    piece, _, area, minor = pieces(labels[faces], mesh.areas[faces], face_adjacency(mesh.faces[faces]))
    islands = np.zeros(len(labels), bool)
    islands[faces] = (minor | (area < _ISLAND_AREA))[piece]
    return islands


def _relabelled(segmentation: Segmentation, labels: np.ndarray) -> Segmentation:
    return segmentation if (labels == segmentation.labels).all() else replace(segmentation, labels=labels)
