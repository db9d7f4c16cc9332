"""The unopened ridge about an implant, in a frame whose z is the implant's axis."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates
from scipy.spatial import cKDTree

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import BACKGROUND, Camera, rasterise
from dentalscan.teeth.numbers import GINGIVA
from Training.simulation.cutting import bearing, joined, polar, radius, refine
from Training.simulation.implant.features import Features, UnsuitableSite
from Training.simulation.surfaces import smooth

BEARINGS = np.radians(np.arange(0, 360, 5))
RADII = np.arange(0, 6.5, 0.05)  # mm, at which each bearing is sampled
_PIXEL, _PIXELS = 0.1, 141  # mm, and the height map's side
_CREST_DEPTH = 6.0  # mm above and below the origin, beyond which mucosa is not this ridge's crest
_STEEPEST = 3.5  # the slope at which the crest ends and the ridge's flank begins
_RECESSION_WIDTH = 1.3  # mm to either side, where a notch has a third of its depth
_FADE = 1.2  # mm from a tooth, within which the mucosa is held up


@dataclass(frozen=True, eq=False)
class Mucosa:
    """The crest as a smooth map of `heights`, with the `stretch` of its area by its slope.

    `reach` has, for each of `BEARINGS`, the radius at which a tooth, another implant's site or the flank begins.
    """

    heights: np.ndarray
    stretch: np.ndarray
    reach: np.ndarray

    def height(self, points: np.ndarray, offset: np.ndarray | float = 0.0) -> np.ndarray:
        """At the x and y of (..., 3) points, the height that lies `offset` millimetres outside the surface."""
        return _look_up(self.heights, points) + offset * _look_up(self.stretch, points)

    def field(self, points: np.ndarray) -> np.ndarray:
        """About the distance of (..., 3) points from the surface, negative inside."""
        return (points[..., 2] - _look_up(self.heights, points)) / _look_up(self.stretch, points)

    def ring(self, radii: np.ndarray | float, offset: np.ndarray | float = 0.0) -> np.ndarray:
        """(72, 3) points at `BEARINGS`, `offset` millimetres outside the surface."""
        return polar(BEARINGS, radii, self.height(polar(BEARINGS, radii), offset))

    def raised(self, lift: float) -> "Mucosa":
        """The same crest, higher up."""
        return replace(self, heights=self.heights + lift)


def dense_ridge(mesh: Mesh, labels: np.ndarray, features: Features, spacing: float) -> tuple[Mesh, np.ndarray]:
    """The scan and its labels, with the mucosa about the origin refined, rounded and given its recession."""
    extent = features.width / 2 + 2.5

    def longest(points: np.ndarray) -> np.ndarray:
        return 2 * spacing + 0.4 * np.maximum(np.linalg.norm(points, axis=-1) - extent, 0)

    triangles, parents = refine(mesh.vertices[mesh.faces], longest)
    dense, labels = joined(triangles), labels[parents]
    held = np.zeros(len(dense.vertices), bool)
    held[dense.faces[labels != GINGIVA]] = True
    distance = np.linalg.norm(dense.vertices, axis=1)
    vertices = smooth(dense, ~held & (distance < extent + 1), 4).vertices
    if features.recession:
        near = distance < extent + 8
        clear = cKDTree(vertices[held & near]).query(vertices[near], distance_upper_bound=_FADE)[0]
        vertices[near, 2] -= np.minimum(clear / _FADE, 1) * _notch(vertices[near], features)
    return Mesh(vertices, dense.faces), labels


def crest_of(mesh: Mesh, labels: np.ndarray) -> Mucosa:
    """The mucosa about the origin, as seen from above with the teeth left out."""
    half = _PIXEL * _PIXELS / 2
    centres = mesh.centroids
    crest = mesh.submesh((labels == GINGIVA) & (radius(centres) < half + 1) & (np.abs(centres[:, 2]) < _CREST_DEPTH))
    if not len(crest.faces):
        raise UnsuitableSite("the ridge was not scanned")
    far = 2000.0  # mm, from where the view is as good as parallel
    camera = Camera(np.array([0, 0, far]), np.eye(3), 2 * np.degrees(np.arctan(half / far)))
    faces = rasterise(crest, camera, _PIXELS)[::-1].T
    normals, centres = crest.face_normals[faces], crest.centroids[faces]
    seen = (faces != BACKGROUND) & (np.abs(normals[..., 2]) > 0.05)
    if not seen[_PIXELS // 2, _PIXELS // 2]:
        raise UnsuitableSite("the ridge was not scanned")
    offsets = (np.moveaxis(np.indices(seen.shape), 0, -1) - _PIXELS // 2) * _PIXEL - centres[..., :2]
    heights = centres[..., 2] - (offsets * normals[..., :2]).sum(axis=-1) / np.where(seen, normals[..., 2], 1)
    nearest = distance_transform_edt(~seen, return_distances=False, return_indices=True)
    heights = gaussian_filter(heights[tuple(nearest)], 1.5)
    slopes = np.hypot(*np.gradient(heights, _PIXEL))
    usable = _look_up((seen & (slopes < _STEEPEST)).astype(float), polar(BEARINGS[:, None], RADII)) > 0.5
    usable[:, -1] = False
    return Mucosa(heights, gaussian_filter(np.hypot(1, np.minimum(slopes, _STEEPEST)), 2), RADII[usable.argmin(axis=1)])


def at_bearing(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(72,) values given at `BEARINGS`, interpolated at the bearings of (..., 3) points."""
    place = bearing(points) * (len(BEARINGS) / (2 * np.pi))
    before = np.floor(place).astype(int)
    return values[before] + (place - before) * (values[before + 1] - values[before])


def _look_up(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    pixels = np.moveaxis(points[..., :2], -1, 0) / _PIXEL + _PIXELS // 2
    return map_coordinates(image, pixels, order=1, mode="nearest")


def _notch(points: np.ndarray, features: Features) -> np.ndarray:
    """How far (N, 3) points sink: a groove from the axis out over the rim, which fades down the ridge's flank."""
    turn, out = bearing(points) - np.radians(features.recession_bearing), radius(points)
    along, across = out * np.cos(turn), out * np.sin(turn)
    beyond = np.maximum(along - features.width / 2 - 1, 0) ** 2 + np.maximum(-points[:, 2] - 3, 0) ** 2
    start = np.clip(along / min(features.width / 2, 1.8), 0, 1)
    return features.recession * start**2 * (3 - 2 * start) * np.exp(-((across / _RECESSION_WIDTH) ** 2) - beyond / 6)
