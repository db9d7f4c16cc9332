"""The opposing jaw: whether it is in bite, and where it is above the implant."""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.hardware import Hardware
from dentalscan.abutment.measure.sections import crossings, cut, highest
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.surfaces import faces_within, sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation

MOST_PENETRATION = 2.0  # mm
MOST_SEPARATION = 5.0  # mm
FOOTPRINT = 2.0  # mm around the axis over which the restorative space is the least

_CELL = 0.6
_RADII = np.arange(1, 121) / 20
_AZIMUTHS = np.arange(24) * np.pi / 24
_HIGHEST = 25.0  # mm above the platform beyond which a surface opposes nothing


def check_bite(segmentation: Segmentation, site: Site, antagonist: Mesh, hardware: Hardware | None, name: str) -> None:
    """Refuse an antagonist that is plainly not in bite. A scan body may pass through it."""
    jaw = sample_evenly(segmentation.mesh, 8, 80_000).points
    if hardware:
        jaw = jaw[~hardware.covers(jaw, 0.5)]
    jaw = site.local(jaw)
    # The missing crown counts as part of the jaw, since a small patch may face nothing else.
    crown = np.array([[0, 0, 3.0]])
    reach = np.vstack([jaw, crown])
    low, high = reach.min(0) - MOST_SEPARATION, reach.max(0) + MOST_SEPARATION
    near = antagonist.submesh(faces_within(antagonist, site.frame, tuple(low), tuple(high)))
    other = site.local(sample_evenly(near, 25, 20_000).points)
    tree = cKDTree(jaw, balanced_tree=False, compact_nodes=False)
    below = other[_under(jaw, other)]
    depths = tree.query(below, distance_upper_bound=MOST_PENETRATION + 0.05)[0]
    problem = None
    if np.isinf(depths).sum() >= 3:
        problem = f"it reaches more than {MOST_PENETRATION:g} mm into the scan"
    elif _coincide(jaw, other, tree):
        problem = "it lies on the scan itself"
    elif not (len(below) or _any_within(tree, other) or _any_within(cKDTree(crown), other)):
        problem = f"it is more than {MOST_SEPARATION:g} mm from the scan"
    if problem:
        raise DentalScanError(f"{name} is not in bite: {problem}; export both jaws in occlusion, in one set of axes")


def overhead(antagonist: Mesh, frame: Frame) -> np.ndarray:
    """(N, 3) local points of the antagonist's underside along rays from the axis. z is NaN where it is absent."""
    reach = _RADII[-1]
    near = antagonist.submesh(faces_within(antagonist, frame, (-reach, -reach, -5), (reach, reach, _HIGHEST)))
    local = Mesh(frame.local(near.vertices), near.faces)
    signed = np.concatenate([-_RADII[::-1], _RADII])
    points = []
    for azimuth in _AZIMUTHS:
        index, heights = crossings(cut(local, azimuth)[0], signed)
        lowest = -highest(index, -heights, len(signed))
        points.append(np.column_stack([signed * np.cos(azimuth), signed * np.sin(azimuth), lowest]))
    return np.concatenate(points)


def _under(jaw: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points have the jaw's surface above them."""
    low = jaw[:, :2].min(0) - _CELL
    shape = (np.ptp(jaw[:, :2], axis=0) / _CELL).astype(int) + 3

    def cell(of: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(((of[:, :2] - low) / _CELL).astype(int).T), tuple(shape), mode="clip")

    return points[:, 2] < highest(cell(jaw), jaw[:, 2], int(shape.prod()))[cell(points)]


def _coincide(jaw: np.ndarray, points: np.ndarray, tree: cKDTree) -> bool:
    """Whether most points are on the jaw, as when one file is given twice."""
    few = points[:: len(points) // 500 + 1]
    wide = len(few) > 0 and np.ptp(few[:, :2], axis=0).max() > 0.5 * np.ptp(jaw[:, :2], axis=0).max()
    return bool(wide and np.isfinite(tree.query(few, distance_upper_bound=0.35)[0]).mean() > 0.6)


def _any_within(tree: cKDTree, points: np.ndarray) -> bool:
    few = points[:: len(points) // 4000 + 1]
    return bool(np.isfinite(tree.query(few, distance_upper_bound=MOST_SEPARATION)[0]).any())
