"""A shape model for one kind of crown: non-rigid ICP brings the crowns into correspondence, and PCA gives the modes."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from dentalscan.abutment.implant.fitting import annealing, robust_weights
from dentalscan.abutment.restoration.crown.fit import NORMAL_REACH, fine_detail, fit_crown, matching_tree
from dentalscan.abutment.restoration.crown.model import MODES, POSITION, TURN, WEIGHTS, ShapeModel
from dentalscan.abutment.rings import ring_normals, without_ripples
from dentalscan.abutment.site.surfaces import Samples
from dentalscan.mesh.mesh import nearest_rotation
from dentalscan.mesh.sampling import grid_cells
from Training.crowns.template import first_template

_FIRST_CROWNS = 40  # that the first round sees
_FITTED = 500  # samples of each crown
_WARP_REACH, _WARP_PRIOR = 2.2, 0.6  # mm over which a warp varies, and the price of a squared millimetre of it
_SCALES = annealing(0.8, 0.25, 5)  # mm
_SLIDING = 0.08  # the weight of a distance along the surface, which draws a cusp to its match
_STRAIN = 0.07  # the usual change of a crown's size along one axis
_WORST_SHARE = 0.08  # of the crowns, which fit worst and are left out: broken, erupting or misnumbered ones


def learn_shape(
    crowns: Sequence[Samples], poses: Sequence[np.ndarray], buccal: np.ndarray, is_front: bool
) -> ShapeModel:
    """The model of crowns of one kind, from their samples and their rough poses."""
    mean = first_template([_local(*each).points for each in zip(crowns, poses, strict=True)], buccal, is_front)
    axes = np.stack([np.cross(buccal, [0, 0, 1]), buccal, [0, 0, 1]])
    stretches = _STRAIN * np.einsum("rbi,ki,kj->krbj", mean, axes, axes)
    model = ShapeModel(mean, stretches.astype(np.float32), np.zeros(3))
    for step in (max(len(crowns) // _FIRST_CROWNS, 1), 1, 1):
        shapes, residuals = zip(
            *(_registered(model, *each) for each in zip(crowns[::step], poses[::step], strict=True)), strict=True
        )
        model = _principal_components(np.array(shapes)[np.array(residuals) <= np.quantile(residuals, 1 - _WORST_SHARE)])
    return model


def _local(samples: Samples, pose: np.ndarray) -> Samples:
    turn = Rotation.from_rotvec(pose[TURN]).as_matrix()
    return Samples((samples.points - pose[POSITION]) @ turn, samples.normals @ turn, samples.faces)


def _registered(model: ShapeModel, samples: Samples, pose: np.ndarray) -> tuple[np.ndarray, float]:
    """The model's rings laid exactly on a crown, in the model's own frame, and how badly the modes alone fitted."""
    fit = fit_crown(model, samples.thinned(_FITTED), pose)
    samples, start = _local(samples, fit.state), model.shape(fit.state[WEIGHTS])
    few, vertices = samples.thinned(_FITTED), start.reshape(-1, 3)
    basis = np.exp(-0.5 * (cdist(vertices, grid_cells(vertices, _WARP_REACH * 1.2)[0]) / _WARP_REACH) ** 2)
    rings = start
    for scale in _SCALES:
        normals = ring_normals(rings)
        nearest = matching_tree(rings, normals).query(np.hstack([few.points, NORMAL_REACH * few.normals]))[1]
        facing, near = normals.reshape(-1, 3)[nearest], basis[nearest]
        weights = robust_weights(np.linalg.norm(few.points - rings.reshape(-1, 3)[nearest], axis=1), 2 * scale)
        across = (near[:, :, None] * facing[:, None]).reshape(len(near), -1)
        offsets = few.points - vertices[nearest]
        matrix = across.T * weights @ across + np.kron(
            _SLIDING * near.T * weights @ near + _WARP_PRIOR * np.eye(near.shape[1]), np.eye(3)
        )
        targets = (
            across.T @ (weights * np.einsum("ni,ni->n", offsets, facing))
            + _SLIDING * (near.T * weights @ offsets).ravel()
        )
        rings = start + (basis @ np.linalg.solve(matrix, targets).reshape(-1, 3)).reshape(start.shape)
    return without_ripples(rings + ring_normals(rings) * fine_detail(rings, samples)[..., None]), fit.residual


def _principal_components(shapes: np.ndarray) -> ShapeModel:
    """The mean and the modes of (N, R, B, 3) shapes, once they are aligned by their area."""
    mean = shapes.mean(0)
    area = np.linalg.norm(np.cross(np.gradient(mean, axis=0), np.roll(mean, 1, axis=1) - mean), axis=-1).reshape(-1, 1)
    points = shapes.reshape(len(shapes), -1, 3)
    centre = (mean.reshape(-1, 3) * area).sum(0) / area.sum()
    points = points - (points * area).sum(1, keepdims=True) / area.sum()
    target = points.mean(0) * area
    points = np.array([each @ nearest_rotation(each.T @ target) for each in points]) + centre
    deviations = points - points.mean(0)
    scores = np.linalg.svd((deviations * np.sqrt(area)).reshape(len(points), -1), full_matrices=False)[0][:, :MODES]
    modes = np.zeros((MODES, *mean.shape), np.float32)
    modes[: scores.shape[1]] = np.einsum("nk,npi->kpi", scores, deviations).reshape(-1, *mean.shape) / np.sqrt(
        len(points)
    )
    return ShapeModel(points.mean(0).reshape(mean.shape), modes, np.zeros(MODES))
