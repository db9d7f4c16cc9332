"""Reading a scan in any supported format, or saying plainly why it cannot be read."""

import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike, system_path
from dentalscan.mesh.io.contents import MeshFile, check_counts, truncated
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.units import in_millimetres

SUFFIXES = (".stl", ".ply", ".obj", ".vtk", ".vtp")
# What the programs of 3Shape, Dentsply Sirona, Medit and Carestream save unless asked to export.
SCANNER_SUFFIXES = (".dcm", ".3oxz", ".3ox", ".dxd", ".cdt", ".rst", ".meditmesh", ".csz", ".cszx")
_SIGNATURES = {rb"ply[\r\n]+format ": ".ply", rb"# vtk DataFile": ".vtk", rb"(<\?xml[^>]*>\s*)?<VTKFile": ".vtp"}
_EXPORT = "export the scan from the scanner's software as STL or PLY"
_SAMPLE_BYTES = 4096
_MOST_REPEATS_IF_RANDOM = 40  # of one byte in the sample, where 16 are expected. A mesh has far more.
_LARGEST_COORDINATE = 1e30  # Some programs write a larger number for "no value".


def read_mesh(path: PathLike, units: str | None = None) -> Mesh:
    """The file's own triangles, in its order, in millimetres.

    Args:
        path: An STL, PLY, OBJ, VTK or VTP file.
        units: The file's unit: mm, cm, m, in or um. Without it, a size that suggests another unit is refused.

    Example::

        mesh = read_mesh("lower.stl")
    """
    return read_scan(path, units).mesh


def read_scan(path: PathLike, units: str | None = None) -> MeshFile:
    """`read_mesh`, with the file's arrays."""
    contents = read_mesh_file(path)
    with _naming(path):
        return replace(contents, mesh=in_millimetres(contents.mesh, units))


def as_mesh(scan: PathLike | Mesh, units: str | None = None) -> Mesh:
    """A file's mesh, or one in hand put through the same checks, in millimetres."""
    if not isinstance(scan, Mesh):
        return read_mesh(scan, units)
    check_mesh(scan)
    return in_millimetres(scan, units)


def read_mesh_file(path: PathLike) -> MeshFile:
    """The file's triangles in its own coordinates, whatever their size, with its colours and other arrays."""
    with _naming(path), np.errstate(invalid="ignore", over="ignore"):
        file = system_path(path)
        contents = format_module(_format_of(file)).read(file)
        check_mesh(contents.mesh)
        return replace(contents, mesh=replace(contents.mesh, source=Path(path).absolute()))


def check_mesh(mesh: Mesh) -> None:
    """Refuse a mesh that has no faces, too many, or faces that cannot be placed."""
    if not len(mesh.faces):
        if len(mesh.vertices):
            raise DentalScanError("is a point cloud, with no faces; export it as a surface mesh")
        raise DentalScanError("is empty: it has no vertices or faces")
    check_counts(faces=len(mesh.faces))
    if mesh.faces.min() < 0 or mesh.faces.max() >= len(mesh.vertices):
        raise truncated(f"a face uses a vertex beyond the {len(mesh.vertices):,} that it holds")
    if not -_LARGEST_COORDINATE < mesh.vertices.min() <= mesh.vertices.max() < _LARGEST_COORDINATE:
        raise DentalScanError("has NaN or infinite coordinates; export it again")


def format_module(suffix: str) -> ModuleType:
    """The module that reads and writes files with one of `SUFFIXES`. VTK is loaded only for its own formats."""
    return import_module(f"dentalscan.mesh.io.{suffix[1:].replace('vtp', 'vtk')}")


def _format_of(path: Path) -> str:
    """The extension that the file should have: by its first bytes where the format has a signature."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise DentalScanError("is a folder, not a scan" if path.is_dir() else "is not an ordinary file")
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
    if not head.strip() and status.st_size == len(head):
        raise DentalScanError("the file is empty")
    for signature, suffix in _SIGNATURES.items():
        if re.match(signature, head):
            return suffix
    suffix = path.suffix.lower()
    if head[128:132] == b"DICM":
        raise DentalScanError(f"is a DICOM file, not a surface mesh; {_EXPORT}")
    if suffix in SCANNER_SUFFIXES or re.match(rb"[^<]{0,4}(<\?xml[^>]*>\s*)?<HPS", head):
        raise DentalScanError(f"is in a scanner's own closed or encrypted format; {_EXPORT}")
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b\x08", b"Rar!", b"7z\xbc\xaf")):
        raise DentalScanError(f"is an archive; unpack it, or {_EXPORT}")
    if suffix not in SUFFIXES:
        raise DentalScanError(f"is not an STL, PLY, OBJ, VTK or VTP file; {_EXPORT}")
    if len(head) == _SAMPLE_BYTES and np.bincount(np.frombuffer(head, np.uint8)).max() < _MOST_REPEATS_IF_RANDOM:
        raise DentalScanError(f"looks encrypted: its bytes are random; {_EXPORT}")
    return suffix


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except DentalScanError as error:
        raise DentalScanError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise DentalScanError(f"{path}: no such file") from None
    except UnicodeEncodeError:
        raise DentalScanError(f"{path}: this system's locale cannot spell that name; set PYTHONUTF8=1") from None
    except OSError as error:
        raise DentalScanError(f"{path}: cannot be read ({error.strerror})") from error
    except MemoryError:
        raise DentalScanError(f"{path}: there is not enough memory to read it") from None
