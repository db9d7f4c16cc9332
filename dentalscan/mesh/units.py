"""Mesh files do not say what their unit is. The engine works in millimetres and writes in the file's own unit."""

from dataclasses import dataclass

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "um": 0.001}
_NAMES = {"mm": "millimetres", "cm": "centimetres", "m": "metres", "in": "inches", "um": "micrometres"}
_SMALLEST, _LARGEST = 15.0, 400.0  # Diagonals in millimetres: two teeth, and several casts side by side.
_USUAL = (30.0, 130.0)  # From a sextant to a cast on its base.


@dataclass(frozen=True, eq=False)
class ConvertedMesh(Mesh):
    """A mesh in millimetres that remembers its file's other unit."""

    units: str = "mm"


def in_millimetres(mesh: Mesh, units: str | None = None) -> Mesh:
    """Scale a mesh whose coordinates are in `units`, and refuse a size that no scan has.

    Without `units` it must already look like millimetres. With "mm" it may be as small as a scan body or a patch.
    """
    if units is not None and units not in MILLIMETRES:
        raise DentalScanError(f"{units!r} is not a unit: use one of {', '.join(MILLIMETRES)}")
    size = _diagonal(mesh)
    if size == 0:
        raise DentalScanError("has no extent: all of its faces lie on one point")
    scale = MILLIMETRES[units or "mm"]
    if not (0 if units == "mm" else _SMALLEST) <= size * scale <= _LARGEST:
        raise DentalScanError(_wrong_size(size, scale))
    if scale == 1:
        return mesh
    return ConvertedMesh(mesh.vertices * scale, mesh.faces, mesh.space, str(units), source=mesh.source)


def units_of(mesh: Mesh) -> str:
    """The unit of the file that a mesh came from."""
    return mesh.units if isinstance(mesh, ConvertedMesh) else "mm"


def in_file_units(mesh: Mesh) -> Mesh:
    """A mesh in the coordinates of the file it came from, as float32 where that loses nothing."""
    vertices = mesh.vertices / MILLIMETRES[units_of(mesh)]
    single = vertices.astype(np.float32)
    exact = (np.abs(single - vertices) <= 1e-15 * np.abs(vertices)).all()
    return Mesh(single if exact else vertices, mesh.faces, mesh.space)


def _diagonal(mesh: Mesh) -> float:
    """Of the box around nearly all the faces, so that a stray fragment far away does not count."""
    corners = mesh.vertices[mesh.faces[:: len(mesh.faces) // 2000 + 1].ravel()]
    low, high = np.percentile(corners, [1, 99], axis=0)
    return float(np.linalg.norm(high - low))


def _wrong_size(size: float, scale: float) -> str:
    likely = [unit for unit, factor in MILLIMETRES.items() if _USUAL[0] <= size * factor <= _USUAL[1]]
    problem = f"is {size * scale:.3g} mm across, too {'small' if size * scale < _SMALLEST else 'large'} for a jaw"
    if not likely:
        return f"{problem}; if it is not in millimetres, give its unit"
    names = " or ".join(_NAMES[unit] for unit in likely)
    return f"{problem}; its size suggests {names}, so give its unit as {' or '.join(likely)}"
