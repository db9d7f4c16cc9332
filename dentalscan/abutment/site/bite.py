"""Whether an opposing scan is in bite with the jaw."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.surfaces import Samples, faces_within, sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import max_by
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA

MOST_SEPARATION = 5.0  # mm between a patch and the jaw or the missing crown
MOST_OPENING = 0.5  # mm by which jaws in contact can still close, given the scans' error
_MOST_PENETRATION = 2.0  # mm, for a patch
_MOST_ARCH_PENETRATION = 1.0  # mm
_ARCH_LENGTH = 30.0  # mm: an antagonist this long, over as many teeth as follows, must touch them
_ARCH_TEETH = 4
_OPPOSED_SHARE = 0.4  # of a tooth's surface
_MOST_SHARED = 80.0  # square millimetres of mucosa and of the teeth's sides that an antagonist can lie on
_COINCIDENT = 0.2  # mm between two scans of one surface
_PARALLEL = 0.9  # the least cosine between those scans' normals
_OCCLUDING = 0.5  # the least cosine between the occlusal direction and a surface that a closing jaw meets
_STRAY = 3  # samples that may be a scan's debris
_CELL = 0.6  # mm
_DENSITY = 8.0  # samples to the square millimetre
_CROWN_TOP = 3.0  # mm above a missing crown's centre

_NO_CONTACT = "The antagonist does not touch the neighbouring teeth. Check that it was exported in bite."


def check_bite(
    segmentation: Segmentation, places: Sequence[Frame], antagonist: Mesh, bodies: Sequence[Hardware], name: str
) -> list[str]:
    """Refuse an antagonist that is not in bite, and return warnings on one that may not be.

    `places` are those of the missing crowns. The `bodies` may pass through the antagonist.
    """
    frame, jaw = places[0], sample_evenly(segmentation.mesh, _DENSITY, 60_000)
    for body in bodies:
        jaw = jaw[~body.covers(jaw.points, _CELL)]
    labels, jaw = segmentation.labels[jaw.faces], _in_frame(jaw, frame)
    # The missing crowns count as part of the jaw, since a small patch may face nothing else.
    crowns = frame.local(np.array([place.raised(_CROWN_TOP).origin for place in places]))
    reach = np.vstack([jaw.points, crowns])
    box = tuple(reach.min(0) - MOST_SEPARATION), tuple(reach.max(0) + MOST_SEPARATION)
    near = antagonist.submesh(faces_within(antagonist, frame, *box))
    other = _in_frame(sample_evenly(near, 25, 20_000), frame)

    def refusal(problem: str) -> DentalScanError:
        return DentalScanError(f"{name} is not in bite: {problem}; export both jaws in occlusion, in one set of axes")

    tree = cKDTree(jaw.points, balanced_tree=False, compact_nodes=False)
    distances, nearest = tree.query(other.points, distance_upper_bound=_MOST_PENETRATION)
    close = distances < _CELL
    facing = jaw[nearest[close]]
    gaps = np.abs(np.einsum("ni,ni->n", other.points[close] - facing.points, facing.normals))
    upward = np.abs(facing.normals[:, 2])
    shared = (gaps < _COINCIDENT) & (np.abs(np.einsum("ni,ni->n", other.normals[close], facing.normals)) > _PARALLEL)
    shared &= (labels[nearest[close]] == GINGIVA) | (upward < _OCCLUDING)
    if shared.sum() * near.areas.sum() > _MOST_SHARED * len(other):
        raise DentalScanError(
            f"{name} holds a part of the scan's own jaw, so it is a bite scan or the same jaw; "
            "give the scan of the opposing jaw as the antagonist"
        )
    opposed = _opposed_teeth(jaw.points, labels, other.points)
    is_arch = opposed >= _ARCH_TEETH and np.ptp(other.points[:, :2], axis=0).max() > _ARCH_LENGTH
    # Only teeth are held against it: soft tissue gives way, and scan bodies elsewhere in the jaw have no label.
    depths = distances[other.points[:, 2] < _top_over(jaw.points[labels != GINGIVA], other.points)]
    deepest = _MOST_ARCH_PENETRATION if is_arch else _MOST_PENETRATION
    if (depths > deepest).sum() >= _STRAY:
        raise refusal(f"it reaches more than {deepest:g} mm into the scan")
    if not (len(depths) or _any_within(tree, other.points) or _any_within(cKDTree(crowns), other.points)):
        raise refusal(f"it is more than {MOST_SEPARATION:g} mm from the scan")
    # A gap along a surface's normal takes a longer way to close along the occlusal direction.
    touches = (distances < _CELL / 2).any() if not is_arch else _touches(gaps, upward)
    if is_arch and not touches:
        raise refusal("the two arches do not touch")
    return [_NO_CONTACT] if opposed and not (touches or len(depths)) else []


def _in_frame(samples: Samples, frame: Frame) -> Samples:
    return Samples(frame.local(samples.points), samples.normals @ frame.axes.T, samples.faces)


def _touches(gaps: np.ndarray, cosines: np.ndarray) -> bool:
    return bool(((cosines > _OCCLUDING) & (gaps < MOST_OPENING * cosines)).any())


def _opposed_teeth(jaw: np.ndarray, labels: np.ndarray, antagonist: np.ndarray) -> int:
    """How many teeth have the antagonist above them."""
    covered = np.bincount(labels, np.isfinite(_top_over(antagonist, jaw)))
    return int((covered > _OPPOSED_SHARE * np.bincount(labels))[1:].sum())


def _top_over(surface: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The height of a surface's highest sample over or under each point, NaN where it has none."""
    if not len(surface):
        return np.full(len(points), np.nan)
    low = surface[:, :2].min(0) - _CELL
    shape = (np.ptp(surface[:, :2], axis=0) / _CELL).astype(int) + 3

    def cell(of: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(tuple(((of[:, :2] - low) / _CELL).astype(int).T), tuple(shape), mode="clip")

    return max_by(cell(surface), surface[:, 2], int(shape.prod()))[cell(points)]


def _any_within(tree: cKDTree, points: np.ndarray) -> bool:
    few = points[:: len(points) // 4000 + 1]
    return bool(np.isfinite(tree.query(few, distance_upper_bound=MOST_SEPARATION)[0]).any())
