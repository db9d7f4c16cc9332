"""Legacy .vtk and XML .vtp, through VTK's own readers and writers."""

import errno
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringArray, vtkStringOutputWindow

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.contents import HEAD_BYTES, MeshFile, check_counts, find_space, title, truncated
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.polydata import arrays_of, points_of, to_polydata, triangles

_OUTPUT_WINDOW = threading.Lock()  # A process has only one, and a Dask worker may have several threads.
_LEGACY_COUNT = rb"(?i)\n(POINTS|POLYGONS|TRIANGLE_STRIPS|CELLS|LINES|VERTICES) +(\d+) *(\d*).*"
_XML_COUNT = rb'NumberOf(Points|Polys|Strips|Lines|Verts)="(\d+)"()'


def read(path: Path) -> MeshFile:
    """Either format, told apart by the first line."""
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    _check_promises(path, head)
    with _complaints() as complaints:
        polydata = _read_xml(path, head) if b"<VTKFile" in head else _read_legacy(path, head)
    if complaints.GetOutput():
        raise truncated("it does not hold what its header promises")
    tag = polydata.GetFieldData().GetAbstractArray("SPACE")
    space = find_space(f"SPACE={tag.GetValue(0)}".encode() if tag and tag.GetNumberOfValues() else head)
    faces, cells = triangles(polydata)
    cell_arrays = {name: values[cells] for name, values in arrays_of(polydata.GetCellData()).items()}
    return MeshFile(Mesh(points_of(polydata), faces, space), arrays_of(polydata.GetPointData()), cell_arrays)


def write(path: Path, contents: MeshFile) -> None:
    """The format that the extension names. Arrays keep their order."""
    polydata = to_polydata(contents.mesh, contents.point_arrays, contents.cell_arrays)
    if path.suffix.lower() == ".vtk":
        from vtkmodules.vtkIOLegacy import vtkPolyDataWriter

        writer: Any = vtkPolyDataWriter()
        writer.SetFileVersion(42)  # Programs built on VTK 8 or ITK cannot read version 5.
        writer.SetFileTypeToBinary()
        writer.SetHeader(title(contents.mesh))
    else:
        from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

        writer = vtkXMLPolyDataWriter()
        writer.SetCompressorTypeToNone()  # Compressing would take longer than segmenting.
        writer.SetIdTypeToInt32()
        if contents.mesh.space:
            tag = vtkStringArray()
            tag.SetName("SPACE")
            tag.InsertNextValue(contents.mesh.space)
            polydata.GetFieldData().AddArray(tag)
    path.touch()  # Python can say why a file cannot be made, and VTK cannot. What fails after that lacks room.
    writer.SetFileName(os.fsencode(path))
    writer.SetInputData(polydata)
    with _complaints() as complaints:
        written = writer.Write()
    if not written or complaints.GetOutput():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _read_legacy(path: Path, head: bytes) -> Any:
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkUnstructuredGridReader

    kind = re.search(rb"(?im)^DATASET +(\w+)", head)
    if not kind:
        raise truncated("it has no VTK header")
    readers = {b"POLYDATA": vtkPolyDataReader, b"UNSTRUCTURED_GRID": vtkUnstructuredGridReader}
    if kind[1].upper() not in readers:
        raise DentalScanError(f"holds a VTK {kind[1].decode()}, which is not a surface")
    reader: Any = readers[kind[1].upper()]()
    reader.SetFileName(os.fsencode(path))
    reader.ReadAllScalarsOn()
    reader.Update()
    if reader.GetOutput().IsA("vtkPolyData"):
        return reader.GetOutput()
    from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

    surface = vtkGeometryFilter()
    surface.SetInputData(reader.GetOutput())
    surface.MergingOff()
    surface.Update()
    return surface.GetOutput()


def _read_xml(path: Path, head: bytes) -> Any:
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

    if b'"PolyData"' not in head:
        raise DentalScanError("holds VTK data that is not a surface")
    reader: Any = vtkXMLPolyDataReader()
    reader.SetFileName(os.fsencode(path))
    reader.Update()
    return reader.GetOutput()


def _check_promises(path: Path, head: bytes) -> None:
    """VTK trusts every count in a file: it allocates what they ask for, and can crash on a wrong one."""
    size, is_legacy = path.stat().st_size, b"<VTKFile" not in head
    has_sized_cells = re.match(rb"# vtk DataFile Version [1-4].*\n.*\nBINARY", head)
    with path.open("rb") as file:
        while block := file.read(1 << 20) + file.readline(1 << 20):
            for match in re.finditer(_LEGACY_COUNT if is_legacy else _XML_COUNT, b"\n" + block):
                kind, count, values = match[1].decode().lower(), int(match[2]), int(match[3] or 0)
                # Compression can pack about a thousand values into a byte.
                if max(count, values) > size * (1 if is_legacy else 1000):
                    raise truncated(f"its header promises {count:,} {kind}, more than it holds")
                if kind == "points":
                    check_counts(vertices=count)
                    continue
                check_counts(faces=count - is_legacy)  # Version 5 counts offsets, one more than cells.
                start = file.tell() - len(block) + match.end()
                if has_sized_cells and not _sizes_add_up(np.fromfile(path, ">u4", values, offset=start), count, values):
                    raise truncated(f"its {kind} are not as its header declares")


def _sizes_add_up(cells: np.ndarray, count: int, length: int) -> bool:
    """Whether these are `count` cells in `length` values, each its size followed by its corners."""
    if len(cells) == length == 4 * count and (cells[::4] == 3).all():
        return True
    at = 0
    while at < len(cells) and count:
        at, count = at + 1 + int(cells[at]), count - 1
    return at == len(cells) == length and not count


@contextmanager
def _complaints() -> Iterator[Any]:
    """Collect what VTK would print. It reports a failed read in no other way."""
    with _OUTPUT_WINDOW:
        window, verbosity = vtkOutputWindow.GetInstance(), vtkLogger.GetCurrentVerbosityCutoff()
        collected = vtkStringOutputWindow()
        vtkOutputWindow.SetInstance(collected)
        vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
        try:
            yield collected
        finally:
            vtkOutputWindow.SetInstance(window)
            vtkLogger.SetStderrVerbosity(verbosity)
