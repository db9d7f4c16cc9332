"""What the network sees of a scan: ordered patches with 13 features a face, in millimetres."""

from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.site.gap import Site
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.remeshing import PATCH_FACES, patch_layout, remesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA

FEATURES = 13
PATCH_VERTICES = 45
AREA, NORMAL, CENTRE, ANGLES, BENDS = slice(0, 1), slice(1, 4), slice(4, 7), slice(7, 10), slice(10, 13)

_CROP_LOW, _CROP_HIGH = np.array([-10.0, -7.0, -11.0]), np.array([10.0, 7.0, 16.0])  # mesial, buccal, occlusal
_RIDGE_RING = (3.0, 5.0)  # mm from the gap's centre: mostly clear of a funnel or of hardware
_CROWN_CENTRE_ABOVE_GUM = 4.0  # mm, where the scan shows no gum round the gap
_LEAST_AREA = 50.0  # square millimetres of scan that an estimate needs


@dataclass(frozen=True, eq=False)
class MeshPatches:
    """(P, 64, 13) face `features` and (P, 45, 3) `vertices`.

    A face has its area, normal, centre, sorted angles, and the sorted products of its normal with its vertices'.
    """

    features: np.ndarray
    vertices: np.ndarray


def scan_patches(segmentation: Segmentation, site: Site, patches: int, crop: bool) -> MeshPatches:
    """Remesh the surroundings of a gap or, without `crop`, the whole jaw."""
    surface = site_surface(segmentation, site) if crop else segmentation.mesh.transformed(segmentation.pose)
    if surface.area_vectors[:, 2].sum() < 0:  # the file is wound inside out
        surface = surface.inside_out()
    return patches_of(remesh(surface, patches))


def site_surface(segmentation: Segmentation, site: Site) -> Mesh:
    """The scan around a gap, with x mesial, y buccal, z occlusal and the origin on the ridge.

    Left and right sites look alike in this frame. It depends on the segmentation alone, never on the implant's pose.
    """
    mesh = segmentation.mesh
    centres = site.local(mesh.centroids)
    column = np.flatnonzero((np.abs(centres[:, 0]) < _CROP_HIGH[0]) & (np.abs(centres[:, 1]) < _CROP_HIGH[1]))
    to_site = np.eye(4)
    to_site[:3] = np.column_stack([site.axes, -site.axes @ site.centre])
    surface = mesh.submesh(column).transformed(to_site)
    ridge = _ridge_height(surface, segmentation.labels[column] == GINGIVA)
    height = surface.centroids[:, 2] - ridge
    keep = (height > _CROP_LOW[2]) & (height < _CROP_HIGH[2])
    if surface.areas[keep].sum() < _LEAST_AREA:
        raise DentalScanError(f"the scan shows too little around site {site.tooth} to estimate an abutment")
    return Mesh(surface.vertices - [0, 0, ridge], surface.faces).submesh(keep)


def patches_of(remeshed: Mesh) -> MeshPatches:
    """The features and vertices of a mesh that `remesh` made."""
    corners = remeshed.vertices[remeshed.faces]
    sides = unit(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-np.einsum("fci,fci->fc", sides, np.roll(sides, 1, axis=1)), -1, 1))
    bends = np.einsum("fci,fi->fc", remeshed.vertex_normals[remeshed.faces], remeshed.face_normals)
    features = np.column_stack(
        [remeshed.areas, remeshed.face_normals, remeshed.centroids, np.sort(angles), np.sort(bends)]
    )
    first_use = np.unique(patch_layout().faces, return_index=True)[1]
    vertices = corners.reshape(-1, PATCH_FACES * 3, 3)[:, first_use]
    return MeshPatches(features.reshape(-1, PATCH_FACES, FEATURES).astype(np.float32), vertices.astype(np.float32))


def _ridge_height(surface: Mesh, is_gum: np.ndarray) -> float:
    """The median height of the gum in a ring around the origin, as seen from above."""
    x, y, z = surface.centroids.T
    radius = np.hypot(x, y)
    ring = np.flatnonzero(is_gum & (radius > _RIDGE_RING[0]) & (radius < _RIDGE_RING[1]) & (np.abs(z) < 12))
    if not len(ring):
        return -_CROWN_CENTRE_ABOVE_GUM
    ring = ring[np.argsort(z[ring])]
    seen = np.cumsum(np.abs(surface.area_vectors[ring, 2]))
    return float(z[ring[np.searchsorted(seen, seen[-1] / 2)]])
