"""SSA3D's remeshing: a coarse base whose faces are subdivided into patches of one fixed layout.

The paper maps the new vertices with MAPS, which needs a closed surface. Scans are open, so after each subdivision
the vertices are moved to the nearest point of the scan that faces the same way.
"""

import numpy as np
from scipy.spatial import cKDTree

from dentalscan.mesh.downsampling import downsample
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import repair
from dentalscan.mesh.topology import edge_keys, paired_sides, subdivide

LEVELS = 3
PATCH_FACES = 4**LEVELS
_CANDIDATES = 4
_WRONG_SHEET = 1.0  # mm added to the distance of a face that looks the other way


def remesh(mesh: Mesh, patches: int) -> Mesh:
    """A mesh of exactly `patches` * 64 faces on the surface of `mesh`. Faces `64p` to `64p + 63` are patch `p`.

    Every patch starts at its lowest corner in z, so the order of its faces does not depend on the scan's numbering.
    """
    surface = make_manifold(mesh)
    while len(surface.faces) <= patches:
        surface = subdivide(surface)
    tree = cKDTree(surface.centroids, balanced_tree=False, compact_nodes=False)
    result = _base(surface, patches)
    settled = 0
    for _ in range(LEVELS):
        result = subdivide(result)
        moved = _project(result.vertices[settled:], result.vertex_normals[settled:], surface, tree)
        result = Mesh(np.concatenate([result.vertices[:settled], moved]), result.faces, mesh.space)
        settled = len(result.vertices)
    return result


def patch_layout() -> Mesh:
    """The 64 faces and 45 vertices of any one patch. The vertices are weights of the base face's corners."""
    patch = Mesh(np.eye(3), np.array([[0, 1, 2]]))
    for _ in range(LEVELS):
        patch = subdivide(patch)
    return patch


def make_manifold(mesh: Mesh) -> Mesh:
    """The repaired mesh, less the smallest faces of any edge that more than two share."""
    clean, _ = repair(mesh)
    largest_first = np.argsort(-clean.areas)
    keys = edge_keys(clean.faces[largest_first])
    order = np.argsort(keys, kind="stable")
    surplus = order[2:][keys[order[2:]] == keys[order[:-2]]]
    return clean.submesh(np.delete(np.arange(len(clean.faces)), largest_first[surplus // 3]))


def _base(surface: Mesh, count: int) -> Mesh:
    """Decimate to exactly `count` faces. Collapses remove two at a time, so the last few are trimmed off the border."""
    base = downsample(surface, count + 1, concave_weight=1.0)
    neighbours = np.bincount(paired_sides(base.faces).ravel() // 3, minlength=len(base.faces))
    base = base.submesh(np.resize(np.lexsort((base.areas, neighbours == 3))[::-1], count))
    lowest = base.vertices[base.faces, 2].argmin(axis=1)
    return Mesh(base.vertices, np.take_along_axis(base.faces, (lowest[:, None] + np.arange(3)) % 3, axis=1))


def _project(points: np.ndarray, normals: np.ndarray, surface: Mesh, tree: cKDTree) -> np.ndarray:
    """(N, 3) points of the surface close to `points`, avoiding faces that look away from `normals`."""
    faces = tree.query(points, _CANDIDATES)[1].clip(max=len(surface.faces) - 1)
    a, b, c = (surface.vertices[surface.faces[faces, corner]] - points[:, None] for corner in range(3))
    facing = surface.face_normals[faces]
    # Barycentric weights of the foot of each point, clipped so that the result lies inside the face.
    weights = np.stack([np.einsum("nki,nki->nk", np.cross(p, q), facing) for p, q in ((b, c), (c, a), (a, b))])
    weights = np.maximum(weights, 1e-12)[..., None]
    steps = (weights[0] * a + weights[1] * b + weights[2] * c) / weights.sum(axis=0)
    cost = np.linalg.norm(steps, axis=2) + _WRONG_SHEET * (np.einsum("nki,ni->nk", facing, normals) < 0)
    return points + steps[np.arange(len(points)), cost.argmin(axis=1)]
