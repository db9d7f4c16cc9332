"""Writing a mesh in the format that its name asks for."""

from pathlib import Path

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import replacing
from dentalscan.files.paths import PathLike
from dentalscan.mesh.io.contents import Arrays, MeshFile
from dentalscan.mesh.io.reading import SUFFIXES, format_module
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.units import in_file_units


def write_mesh(
    path: PathLike, mesh: Mesh, point_arrays: Arrays | None = None, cell_arrays: Arrays | None = None
) -> None:
    """Write atomically, in the coordinates and with the SPACE tag of the file that the mesh came from.

    VTK and VTP keep any arrays, PLY keeps one-dimensional ones, and STL and OBJ keep none.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise DentalScanError(f"{path}: a mesh's name must end in one of {', '.join(SUFFIXES)}")
    with replacing(path) as temporary:
        format_module(suffix).write(temporary, MeshFile(in_file_units(mesh), point_arrays or {}, cell_arrays or {}))
