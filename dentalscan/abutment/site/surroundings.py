"""The surfaces around a site, sorted once so that measuring again after a drag is quick."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.implant.emergence import Floor
from dentalscan.abutment.implant.hardware import Hardware
from dentalscan.abutment.site.patch import Patch, patch_at
from dentalscan.abutment.surfaces import distances_to, faces_within, sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, unit
from dentalscan.segmentation.teeth import GINGIVA

_ROOT_TAPER = 0.15  # mm by which a root draws back from the gap for each mm of depth
_MOST_MISMATCH = 0.25  # mm: the median distance between two scans of one jaw that are in one set of axes


@dataclass(frozen=True, eq=False)
class Surroundings:
    """In the scan's coordinates: the `patch` on which tissue is measured, any `hardware` that stands in its
    gum, (N, 3) points on the `teeth` beside the gap and their assumed roots, the nearby `antagonist`, and the
    `floor` of an open profile, if one was looked for and found.
    """

    patch: Patch
    hardware: Hardware | None
    teeth: np.ndarray
    antagonist: Mesh | None
    floor: Floor | None


def gather(
    scan: Patch, tissue: Patch, hardware: Hardware | None, antagonist: Mesh | None, floor: Floor | None
) -> Surroundings:
    """Take the teeth from `scan` and the gum from `tissue`, which is the same patch unless there is a tissue scan."""
    frame = scan.site.frame
    crowns = np.intersect1d(np.flatnonzero(scan.labels), faces_within(scan.mesh, frame, (-11, -11, -20), (11, 11, 20)))
    teeth = sample_evenly(scan.mesh.submesh(crowns), 20, 8000).points
    teeth = np.concatenate([teeth, _roots(scan, teeth)])
    if antagonist:
        antagonist = antagonist.submesh(faces_within(antagonist, frame, (-20, -20, -20), (20, 20, 30)))
    return Surroundings(tissue, hardware, teeth, antagonist, floor)


def _roots(scan: Patch, crowns: np.ndarray) -> np.ndarray:
    """Points where the roots must be, since a shoulder lies under the gum: the necks, carried down and narrowing."""
    frame = scan.site.frame
    gum = sample_evenly(scan.mesh.submesh(scan.labels == GINGIVA), 10, 20_000).points
    necks = crowns[np.isfinite(cKDTree(gum, balanced_tree=False).query(crowns, distance_upper_bound=0.4)[0])]
    away = unit(frame.local(necks) * [1, 1, 0]) @ frame.axes
    return np.concatenate([necks + depth * (_ROOT_TAPER * away - frame.up) for depth in range(1, 8)])


def tissue_patch(scan: Patch, tissue_scan: Mesh, name: str) -> Patch:
    """A second scan of the site, without the scan body, numbered from the first. It must already lie on the first."""
    site = scan.site
    mesh = patch_at(site, tissue_scan, np.zeros(len(tissue_scan.faces), int)).mesh
    points = sample_evenly(mesh, 10, 3000).points
    away = points[site.frame.cylindrical(points)[0] > 4.5]
    if len(away) < 20 or np.median(distances_to(scan.mesh, away)) > _MOST_MISMATCH:
        raise DentalScanError(
            f"{name} does not lie on the scan around site {site.tooth}; export both scans in one set of axes"
        )
    samples = sample_evenly(scan.mesh, 20)
    distances, nearest = cKDTree(samples.points).query(mesh.centroids)
    return Patch(site, mesh, np.where(distances < 0.5, scan.labels[samples.faces[nearest]], GINGIVA))
