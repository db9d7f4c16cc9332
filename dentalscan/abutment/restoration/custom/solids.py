"""Cutting the screw channel and the interface out of a body, with manifold3d."""

from typing import TYPE_CHECKING

import numpy as np

from dentalscan.abutment.restoration.custom.interface import FAR
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

if TYPE_CHECKING:
    from manifold3d import Manifold

_SEGMENTS = 48
_FINEST = 1e-3  # mm: a shorter edge would vanish in an STL file, and leave it open


def bored(body: Mesh, channel: float | None, void: Mesh | None) -> Mesh:
    """A closed body without a `channel` of some radius about the z axis, and without a closed `void`."""
    from manifold3d import Manifold

    solid = _solid(body)
    if channel:
        solid -= Manifold.cylinder(2 * FAR, channel, channel, _SEGMENTS, True)
    if void:
        solid -= _solid(void)
    pieces = solid.simplify(_FINEST).decompose()
    if not pieces:
        raise DentalScanError("nothing is left of the abutment once the interface is cut out of it")
    # Where a channel leaves through the side of a post, it may cut a splinter off.
    mesh = max(pieces, key=lambda piece: piece.volume()).to_mesh64()
    return Mesh(np.array(mesh.vert_properties[:, :3]), np.array(mesh.tri_verts, np.int64))


def _solid(mesh: Mesh) -> "Manifold":
    from manifold3d import Manifold, Mesh64

    mesh = mesh.wound_outwards()
    solid = Manifold(Mesh64(np.array(mesh.vertices, np.float64, order="C"), np.array(mesh.faces, np.uint64, order="C")))
    if solid.is_empty():
        raise DentalScanError("the interface's surface is torn or folded; ask its maker for a sound file")
    return solid
