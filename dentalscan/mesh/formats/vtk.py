"""Legacy .vtk and XML .vtp, through VTK's own readers and writers."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringArray, vtkStringOutputWindow

from dentalscan.errors import DentalScanError
from dentalscan.mesh.formats.contents import MeshFile, check_counts, find_space, title, truncated
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.polydata import arrays_of, points_of, to_polydata, triangles

_LEGACY_COUNT = rb"(?i)\n(POINTS|POLYGONS|TRIANGLE_STRIPS|CELLS|LINES|VERTICES) +(\d+) *(\d*)"
_XML_COUNT = rb'NumberOf(Points|Polys|Strips|Lines|Verts)="(\d+)"()'


def read(path: Path) -> MeshFile:
    """Either format, told apart by the first line."""
    with path.open("rb") as file:
        head = file.read(1024)
    is_legacy = b"<VTKFile" not in head
    _check_promises(path, is_legacy)
    with _complaints() as complaints:
        polydata = _read_legacy(path, head) if is_legacy else _read_xml(path, head)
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

        writer = vtkPolyDataWriter()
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
    writer.SetFileName(os.fsencode(path))
    writer.SetInputData(polydata)
    with _complaints() as complaints:
        written = writer.Write()
    if not written or complaints.GetOutput():
        raise OSError(errno.EIO, "the disk is full or the folder is read-only")


def _read_legacy(path: Path, head: bytes) -> Any:
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkUnstructuredGridReader

    kind = re.search(rb"(?im)^DATASET +(\w+)", head)
    if not kind:
        raise truncated("it has no VTK header")
    readers = {b"POLYDATA": vtkPolyDataReader, b"UNSTRUCTURED_GRID": vtkUnstructuredGridReader}
    if kind[1].upper() not in readers:
        raise DentalScanError(f"holds a VTK {kind[1].decode()}, which is not a surface")
    reader = readers[kind[1].upper()]()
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
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(os.fsencode(path))
    reader.Update()
    return reader.GetOutput()


def _check_promises(path: Path, is_legacy: bool) -> None:
    """VTK allocates whatever a header asks for, so look at the counts first."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while block := file.read(1 << 20) + file.readline(1 << 20):
            for kind, count, values in re.findall(_LEGACY_COUNT if is_legacy else _XML_COUNT, b"\n" + block):
                # Compression can pack about a thousand values into a byte.
                if max(int(count), int(values or 0)) > size * (1 if is_legacy else 1000):
                    raise truncated(f"its header promises {int(count):,} {kind.decode().lower()}, more than it holds")
                if kind.upper() == b"POINTS":
                    check_counts(vertices=int(count))
                else:
                    check_counts(faces=int(count) - is_legacy)  # Version 5 counts offsets, one more than cells.


@contextmanager
def _complaints() -> Iterator[Any]:
    """Collect what VTK would print. It reports a failed read in no other way."""
    window, verbosity = vtkOutputWindow.GetInstance(), vtkLogger.GetCurrentVerbosityCutoff()
    collected = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(collected)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        yield collected
    finally:
        vtkOutputWindow.SetInstance(window)
        vtkLogger.SetStderrVerbosity(verbosity)
