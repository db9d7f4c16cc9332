"""Between `Mesh` and `vtkPolyData`. Everything is copied, so neither side outlives the other's memory."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkFieldData, vtkPolyData

from dentalscan.mesh.io.contents import Arrays, triangulate
from dentalscan.mesh.mesh import Mesh


def to_polydata(mesh: Mesh, point_arrays: Arrays | None = None, cell_arrays: Arrays | None = None) -> vtkPolyData:
    """The same vertices and triangles, in the same order and precision."""
    points, polygons, polydata = vtkPoints(), vtkCellArray(), vtkPolyData()
    points.SetData(numpy_to_vtk(mesh.vertices, deep=True))
    corners = mesh.faces.astype(np.int64).ravel()
    offsets = np.arange(0, len(corners) + 1, 3, dtype=np.int64)
    polygons.SetData(numpy_to_vtkIdTypeArray(offsets, deep=True), numpy_to_vtkIdTypeArray(corners, deep=True))
    polydata.SetPoints(points)
    polydata.SetPolys(polygons)
    add_arrays(polydata.GetPointData(), point_arrays or {})
    add_arrays(polydata.GetCellData(), cell_arrays or {})
    return polydata


def from_polydata(polydata: vtkPolyData) -> Mesh:
    """All the points, and the polygons and strips as triangles."""
    return Mesh(points_of(polydata), triangles(polydata)[0])


def points_of(polydata: vtkPolyData) -> np.ndarray:
    """(V, 3) float64 coordinates."""
    if not polydata.GetNumberOfPoints():
        return np.empty((0, 3))
    return vtk_to_numpy(polydata.GetPoints().GetData()).astype(np.float64)


def triangles(polydata: vtkPolyData) -> tuple[np.ndarray, np.ndarray]:
    """(F, 3) faces and the (F,) id of the cell that each is part of."""
    faces, ids = [np.empty((0, 3), np.int64)], [np.empty(0, np.int64)]
    first = polydata.GetNumberOfVerts() + polydata.GetNumberOfLines()
    for cells, strips in ((polydata.GetPolys(), False), (polydata.GetStrips(), True)):
        if cells.GetNumberOfCells():
            sizes = np.diff(vtk_to_numpy(cells.GetOffsetsArray()))
            split, source = triangulate(vtk_to_numpy(cells.GetConnectivityArray()), sizes, strips)
            faces.append(split)
            ids.append(first + source)
            first += len(sizes)
    return np.concatenate(faces), np.concatenate(ids)


def add_arrays(data: vtkFieldData, arrays: Arrays) -> None:
    """Put arrays last in point, cell or field data, in order, in place of any with the same names."""
    for name, values in arrays.items():
        array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        data.RemoveArray(name)
        data.AddArray(array)


def arrays_of(data: vtkFieldData) -> dict[str, np.ndarray]:
    """The named numeric arrays of point, cell or field data."""
    arrays = (data.GetArray(index) for index in range(data.GetNumberOfArrays()))
    return {
        array.GetName(): vtk_to_numpy(array).copy()
        for array in arrays
        if array is not None and array.GetName() and not array.IsA("vtkBitArray")
    }
