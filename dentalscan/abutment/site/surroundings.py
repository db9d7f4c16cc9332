"""The surfaces around a site, sorted once so that measuring again after a drag is quick."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.patch import Patch, patch_at
from dentalscan.abutment.site.surfaces import distances_to, faces_within, sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh

_ROOT_TAPER = 0.15  # mm by which a root draws back from the gap for each mm of depth
_ROOT_DEPTHS = range(1, 10)  # mm below a neighbour's neck
_NECK_WIDTH = 0.4  # mm of crown next to the mucosa
_MOST_MISMATCH = 0.25  # mm: the median distance between two scans of one jaw that are in one set of axes
_CHANGED_WITHIN = 4.5  # mm from a site's centre, where two scans of it may differ
_SAME_SURFACE = 0.5  # mm
# Corners of boxes about the site, as mesial, buccal and occlusal millimetres.
_TEETH = (-13, -11, -20), (13, 11, 20)
_ANTAGONIST = (-20, -20, -20), (20, 20, 30)


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is measured at a site, in the scan's coordinates.

    `patch` is where the mucosa is measured, `hardware` stands on this implant in that patch, and `other_hardware` on
    others. `teeth` is (N, 3) points on the neighbours and on their assumed roots.
    """

    patch: Patch
    hardware: Hardware | None
    other_hardware: tuple[Hardware, ...]
    teeth: np.ndarray
    antagonist: Mesh | None


def neighbour_points(patch: Patch) -> np.ndarray:
    """(N, 3) points on the crowns beside a gap, and where their roots must be: below the necks, and narrowing."""
    near = faces_within(patch.mesh, patch.place, *_TEETH)
    crowns = sample_evenly(patch.mesh.submesh(near[patch.on_teeth[near]]), 20, 8000).points
    mucosa = sample_evenly(patch.mesh.submesh(near[~patch.on_teeth[near]]), 10, 20_000).points
    distances = cKDTree(mucosa, balanced_tree=False).query(crowns, distance_upper_bound=_NECK_WIDTH)[0]
    necks = crowns[np.isfinite(distances)]
    away = unit(patch.place.local(necks) * [1, 1, 0]) @ patch.place.axes
    return np.concatenate([crowns, *(necks + depth * (_ROOT_TAPER * away - patch.place.up) for depth in _ROOT_DEPTHS)])


def antagonist_over(patch: Patch, antagonist: Mesh) -> Mesh:
    """The part of the opposing jaw that a site's measurements and sections can reach."""
    return antagonist.submesh(faces_within(antagonist, patch.place, *_ANTAGONIST))


def tissue_patch(scan: Patch, tissue_scan: Mesh, name: str) -> Patch:
    """A second scan of a site, without the scan body, with the first one's teeth. It must already lie on the first."""
    mesh = patch_at(scan.place, tissue_scan, np.zeros(len(tissue_scan.faces), bool)).mesh
    points = sample_evenly(mesh, 10, 3000).points
    away = points[scan.place.cylindrical(points)[0] > _CHANGED_WITHIN]
    if len(away) < 20 or np.median(distances_to(scan.mesh, away)) > _MOST_MISMATCH:
        raise DentalScanError(f"{name} does not lie on the scan around the site; export both scans in one set of axes")
    samples = sample_evenly(scan.mesh, 20)
    distances, nearest = cKDTree(samples.points, balanced_tree=False).query(mesh.centroids)
    return Patch(scan.place, mesh, (distances < _SAME_SURFACE) & scan.on_teeth[samples.faces[nearest]])
