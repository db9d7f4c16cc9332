"""Fitting the shape model to a tooth that is in the scan, by point-to-plane ICP over its pose and modes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from dentalscan.abutment.implant.fitting import annealing, robust_weights
from dentalscan.abutment.restoration.crown.model import POSITION, TURN, ShapeModel, side_of
from dentalscan.abutment.rings import ring_normals, smoothed
from dentalscan.abutment.site.surfaces import Samples, sample_evenly
from dentalscan.mesh.mesh import transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import typical_centres
from dentalscan.teeth.numbers import slot_of

NORMAL_REACH = 1.2  # mm that a difference of one between two normals counts for, when points are matched
_SAMPLES = 400
_SCALES = annealing(1.5, 0.3, 8)  # mm
_STIFFNESS = np.geomspace(20, 0.08, len(_SCALES))  # The modes are let go once the pose has settled.
_SLIDING = 0.02  # the weight of a distance along the surface, beside one across it
_DETAIL_SIGMA = 1.0  # rings over which a tooth's fine anatomy is smoothed
_DETAIL_PRIOR = 0.1  # the share of the usual samples at a point at which its detail counts half
_MOST_DETAIL = 0.6  # mm: a sample further from the model counts for little


@dataclass(frozen=True, eq=False)
class CrownFit:
    """A tooth's `state`, and the mean distance in millimetres of its surface from the model's."""

    state: np.ndarray
    residual: float


def crown_samples(segmentation: Segmentation, tooth: int, count: int = _SAMPLES) -> Samples:
    """A tooth's surface on the +x side of the jaw frame, with outward normals."""
    crown = segmentation.mesh.submesh(segmentation.labels == tooth)
    samples, side = sample_evenly(crown, count, count), side_of(tooth)
    outwards = side * np.sign(crown.bulge())
    pose = segmentation.pose
    return Samples(
        transform_points(pose, samples.points) * side, samples.normals @ pose[:3, :3].T * outwards, samples.faces
    )


def first_pose(segmentation: Segmentation, tooth: int, samples: Samples) -> np.ndarray:
    """A rough pose: at the surface's centre, and turned as far as the arch is from the typical one there."""
    slot, side, typical = slot_of(tooth), side_of(tooth), typical_centres(segmentation.jaw)
    ends = [min(slot + 1, len(typical) - 1), max(slot - 1, 0)]
    (x, y, _), (u, v, _) = (np.subtract(*centres[ends]) * side for centres in (typical, segmentation.arch.centres))
    return np.array([0, 0, np.arctan2(x * v - y * u, x * u + y * v), *samples.points.mean(0)])


def fit_crown(model: ShapeModel, samples: Samples, pose: np.ndarray) -> CrownFit:
    """The likeliest pose and shape, from a rough `pose`."""
    turn, place, weights = Rotation.from_rotvec(pose[TURN]).as_matrix(), pose[POSITION], np.zeros(len(model.modes))
    modes = model.modes.reshape(len(weights), -1, 3)
    rings, normals, tree = model.mean, model.normals, None
    for step, (scale, stiffness) in enumerate(zip(_SCALES, _STIFFNESS, strict=True)):
        if step % 2 == 0:
            normals = ring_normals(rings) if step else normals
            tree = matching_tree(rings, normals)
        assert tree is not None
        points = (samples.points - place) @ turn
        nearest = tree.query(np.hstack([points, NORMAL_REACH * samples.normals @ turn]))[1]
        at, facing = rings.reshape(-1, 3)[nearest], normals.reshape(-1, 3)[nearest]
        distances = np.einsum("ni,ni->n", points - at, facing)
        jacobian = np.hstack([np.cross(at, facing), facing, np.einsum("kni,ni->nk", modes[:, nearest], facing)])
        weighted = jacobian.T * robust_weights(distances, scale) * (_SAMPLES / len(points))
        prior = np.append(np.full(6, _SLIDING * _SAMPLES), np.full(len(weights), stiffness))
        change = np.linalg.solve(
            weighted @ jacobian + np.diag(prior), weighted @ distances - prior * np.append(np.zeros(6), weights)
        )
        turn, place = turn @ Rotation.from_rotvec(change[TURN]).as_matrix(), place + turn @ change[POSITION]
        weights = weights + change[6:]
        rings = model.shape(weights)
    state = np.concatenate([Rotation.from_matrix(turn).as_rotvec(), place, weights])
    return CrownFit(state, float(np.abs(distances - jacobian @ change).mean()))


def fine_detail(rings: np.ndarray, samples: Samples) -> np.ndarray:
    """(R, B) distances of a surface outside the rings that were fitted to it. They fade where it was not scanned."""
    normals = ring_normals(rings)
    nearest = matching_tree(rings, normals).query(np.hstack([samples.points, NORMAL_REACH * samples.normals]))[1]
    offsets = samples.points - rings.reshape(-1, 3)[nearest]
    distances = np.einsum("ni,ni->n", offsets, normals.reshape(-1, 3)[nearest])
    weights = robust_weights(np.linalg.norm(offsets, axis=1), _MOST_DETAIL)
    total, count = (
        smoothed(np.bincount(nearest, values, rings[..., 0].size).reshape(rings.shape[:2]), _DETAIL_SIGMA)
        for values in (distances * weights, weights)
    )
    return total / (count + _DETAIL_PRIOR * count.mean())


def matching_tree(rings: np.ndarray, normals: np.ndarray) -> cKDTree:
    """A tree over places and normals together, so that a thin crown's two faces are told apart."""
    return cKDTree(np.concatenate([rings, NORMAL_REACH * normals], axis=-1).reshape(-1, 6), balanced_tree=False)
