"""A crown's width, depth and height in its own axes, so that a turned or tipped tooth measures as an upright one."""

from functools import cache

import numpy as np

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh

_LEAST_AREA = 25.0  # square millimetres; a smaller piece of a crown does not show how the tooth stands
_STRAY = 11.0  # mm from the middle of a crown, beyond which a labelled face is no part of it
_ENOUGH_POINTS = 600
_INCISAL_EDGE = 0.2  # the share of the crown's height, from its top
_ELONGATED = 2.0  # the ratio of variances above which an incisal edge has a direction
_TURNS = np.radians(np.arange(-30, 31, 2.5))
_TURN_COST = 0.1  # for a squared radian, against the logarithm of a volume; it leaves a round crown along the arch
_TRIMMED = 0.005  # the share of a front tooth's vertices that is left out at each contact, where labels fray
_MOST_TURN = np.cos(np.radians(42))  # Beyond 45 degrees, width and depth would change places.
_MOST_TIP = np.cos(np.radians(70))
_ROUNDS = 4  # in which the incisal edge and the long axis are found from each other


def crown_size(crown: Mesh, arch_axes: np.ndarray, is_anterior: bool) -> tuple[float, float, float]:
    """Mesiodistal, buccolingual and vertical extent in millimetres.

    `arch_axes` are the rows mesial, buccal and occlusal of the arch at the tooth, in the crown's coordinates.
    An incisor's or canine's width is taken on its incisal half, where the contacts are.
    """
    crown = Mesh(crown.vertices @ arch_axes.T, crown.faces)
    from_middle = np.linalg.norm(crown.centroids - np.median(crown.centroids, axis=0), axis=1)
    if from_middle.min() < _STRAY < from_middle.max():
        crown = crown.submesh(from_middle < _STRAY)
    if crown.areas.sum() < _LEAST_AREA:
        width, depth, height = np.ptp(crown.vertices, axis=0).tolist()
        return width, depth, height
    local = crown.vertices @ (_anterior_axes(crown) if is_anterior else _posterior_axes(crown)).T
    width, depth, height = np.ptp(local, axis=0).tolist()
    if is_anterior:
        incisal = local[local[:, 2] >= local[:, 2].max() - height / 2, 0]
        width = float(_trimmed_range(incisal))
    return width, depth, height


def _anterior_axes(crown: Mesh) -> np.ndarray:
    """Along the incisal edge and up towards its middle, and then tipped sideways to where the crown is narrowest.

    The search starts from the way that the crown faces, so it does not depend on how the tooth stands in the arch.
    """
    facing = crown.wound_outwards().area_vectors.sum(axis=0)
    along, up = np.array([1.0, 0, 0]), _upright(facing, np.array([0, 0, 1.0]))
    centre = np.average(crown.centroids, axis=0, weights=crown.areas)
    for _ in range(_ROUNDS):
        weights = _incisal_edge(crown, up)
        edge = np.average(crown.centroids, axis=0, weights=weights)
        variances, directions = np.linalg.eigh(np.cov(crown.centroids.T, aweights=weights, bias=True))
        if variances[2] > _ELONGATED * variances[1]:
            along = directions[:, 2]
        up = _upright(edge - centre - ((edge - centre) @ along) * along, up)
    tipped = _turns(1) @ _frame(along, up)
    return tipped[_trimmed_range(tipped[:, 0] @ _thinned(crown).T).argmin()]


def _posterior_axes(crown: Mesh) -> np.ndarray:
    """The edges of the smallest box round the crown, found by turning it about one axis after another."""
    points, axes = _thinned(crown), np.eye(3)
    for about in (2, 1, 0, 2, 1, 0):
        turned = _turns(about) @ axes
        volumes = np.ptp((turned.reshape(-1, 3) @ points.T), axis=1).reshape(-1, 3).prod(axis=1)
        from_arch = 3 - np.trace(turned, axis1=1, axis2=2)  # about the squared angle
        costs = np.log(volumes + 1e-9) + _TURN_COST * from_arch
        axes = turned[np.where(np.diagonal(turned, axis1=1, axis2=2).min(axis=1) > _MOST_TURN, costs, np.inf).argmin()]
    return axes


@cache
def _turns(about: int) -> np.ndarray:
    """(T, 3, 3) rotations about one axis, by Rodrigues' formula."""
    cross, angles = np.cross(np.eye(3), np.eye(3)[about]), _TURNS[:, None, None]
    return np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * cross @ cross


def _incisal_edge(crown: Mesh, up: np.ndarray) -> np.ndarray:
    """(F,) the areas of the faces at the top of the crown, and zero for the others."""
    heights = crown.centroids @ up
    return (crown.areas + 1e-12) * (heights >= heights.max() - _INCISAL_EDGE * np.ptp(heights))


def _thinned(crown: Mesh) -> np.ndarray:
    return crown.vertices[:: len(crown.vertices) // _ENOUGH_POINTS + 1]


def _trimmed_range(values: np.ndarray) -> np.ndarray:
    return np.ptp(np.quantile(values, [_TRIMMED, 1 - _TRIMMED], axis=-1), axis=0)


def _upright(direction: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """A direction as a unit vector, unless it leans further than a tooth does."""
    direction = unit(direction)
    return direction if direction[2] > _MOST_TIP else otherwise


def _frame(along: np.ndarray, up: np.ndarray) -> np.ndarray:
    across = unit(np.cross(up, along))
    return np.stack([np.cross(across, up), across, up])
