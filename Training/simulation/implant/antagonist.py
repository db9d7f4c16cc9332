"""The opposing teeth above a site, as a sheet of cusps."""

import numpy as np
from scipy.spatial import Delaunay, cKDTree
from scipy.spatial.distance import cdist
from scipy.special import softmax

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.cutting import polar, radius

_REACH = 14.0  # mm that the sheet extends beyond the outermost rim's centre, at the least
_CUSP_AREA = 35.0  # square millimetres of sheet for each cusp
_CUSP_WIDTH = 2.6  # mm from its tip, where a cusp has a third of its height
_ABOVE_RIM = 2.0  # mm that an over-erupted tooth still leaves above the mucosa
_BLEND = 4.0  # mm over which the sheet passes from one tooth's height to the next one's
_SETTLING_ROUNDS = 6


def opposing_patch(scan: Segmentation, rims: np.ndarray, spacing: float, rng: np.random.Generator) -> Mesh:
    """A sheet over (N, 72, 3) rims that rests on the teeth beside them, in the scan's coordinates.

    It touches at least one tooth and passes through none. As in a real bite, hardware may stand through it.
    """
    rims = transform_points(scan.pose, rims)
    centre = rims.mean(axis=(0, 1)) * [1, 1, 0]
    rims, points = rims - centre, transform_points(scan.pose, scan.mesh.vertices) - centre
    crowns = [
        points[np.unique(scan.mesh.faces[scan.labels == number])]
        for number in np.unique(scan.labels)
        if number != GINGIVA
    ]
    nearest = min(radius(crown.mean(axis=0)) for crown in crowns)
    reach = max(radius(rims.mean(axis=1)).max() + _REACH, nearest + 5)
    crowns = [crown for crown in crowns if radius(crown).min() < reach]
    middles = np.array([crown[:, :2].mean(axis=0) for crown in crowns])

    over_sites = rims.mean(axis=1)[:, :2] + rng.normal(0, 1.5, (len(rims), 2))
    cusps = np.vstack([over_sites, rng.uniform(-reach, reach, (int(4 * reach**2 / _CUSP_AREA), 2))])
    drops, lifts = rng.uniform(0.5, 2, len(cusps)), np.zeros(len(crowns))

    rim_tree, rim_tops = cKDTree(rims.reshape(-1, 3)[:, :2]), np.repeat(rims[..., 2].max(axis=1), rims.shape[1])

    def height(at: np.ndarray) -> np.ndarray:
        hanging = (np.exp(-_squared_distances(at, cusps) / _CUSP_WIDTH**2) ** 3 @ drops**3) ** (1 / 3)
        sheet = softmax(-_squared_distances(at, middles) / (2 * _BLEND**2), axis=1) @ lifts - hanging
        from_rim, index = rim_tree.query(at[:, :2])
        return np.maximum(sheet, rim_tops[index] + _ABOVE_RIM - from_rim**2 / 8)

    tops = [crown[crown[:, 2] > crown[:, 2].max() - 3] for crown in crowns]
    for _ in range(_SETTLING_ROUNDS):
        lifts += [(top[:, 2] - height(top)).max() for top in tops]
    under, flat = np.vstack([crown[radius(crown) < reach] for crown in crowns]), _scattered(reach, spacing, rng)
    vertices = np.column_stack([flat, height(flat) + (under[:, 2] - height(under)).max()]) + centre
    return Mesh(vertices, Delaunay(flat).simplices[:, ::-1].astype(np.int64)).transformed(np.linalg.inv(scan.pose))


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return cdist(points[:, :2], others, "sqeuclidean")


def _scattered(reach: float, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """(N, 2) points that fill a disc evenly, on a jittered sunflower spiral with a ring for its border."""
    count = np.arange(int(np.pi * (reach / spacing - 0.7) ** 2)) + 0.5
    spiral = polar(count * np.pi * (3 - 5**0.5), spacing * np.sqrt(count / np.pi))[:, :2]
    ring = polar(np.linspace(0, 2 * np.pi, int(2 * np.pi * reach / spacing), endpoint=False), reach)[:, :2]
    return np.vstack([spiral + rng.uniform(-0.2, 0.2, spiral.shape) * spacing, ring])
