"""Setting up scenes and reading them back, with Slicer's own classes."""

import numpy as np
import slicer
from scipy.spatial.transform import Rotation
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkObject

from dentalscan.mesh.mesh import transform_points
from dentalscan.mesh.repair import weld
from dentalscan.mesh.topology import border_sides
from dentalscan.resources import SAMPLE_SCAN
from dentalscan.scene.mrml.labels import pack, unpack
from dentalscan.scene.mrml.models import load_model
from dentalscan.scene.mrml.nodes import placed_points, table_rows
from dentalscan.scene.mrml.teeth import teeth_nodes
from dentalscan.scene.segmenting import change

MOTION = np.eye(4)
MOTION[:3] = np.c_[Rotation.from_rotvec([0.9, -2.0, 0.5]).as_matrix(), [40, -25, 70]]


def load_segmented(scene, segmentation):
    return label_like(load_model(scene, SAMPLE_SCAN), segmentation)


def label_like(model, segmentation):
    """Store a segmentation of the same triangles on a model, without running the networks again."""
    change(model, unpack(pack(segmentation), model), corrected=False)
    return model


def border_of(segmentation, number, count=24):
    """(count, 3) points in order round a tooth's border, where a user would click."""
    tooth = weld(segmentation.mesh.submesh(segmentation.labels == number))
    points = tooth.vertices[border_sides(tooth.faces)[:, 0]]
    x, y, _ = (transform_points(segmentation.pose, points) - segmentation.arch.centre(number)).T
    return points[np.argsort(np.arctan2(y, x))[np.linspace(0, len(points), count, endpoint=False).astype(int)]]


def load_as_slicer_does(scene, path):
    models = slicer.vtkSlicerModelsLogic()
    models.SetMRMLScene(scene)
    vtkObject.GlobalWarningDisplayOff()  # That a file without a SPACE tag is taken as LPS.
    model = models.AddModel(str(path))
    vtkObject.GlobalWarningDisplayOn()
    return model


def add_transform(scene, matrix, *nodes):
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, matrix)
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return transform


def save(scene, folder):
    """Write an .mrb file and return its path."""
    path = folder / "case.mrb"
    _give_cache(scene, folder)
    assert scene.WriteToMRB(str(path))
    return path


def reopen(scene, path):
    _give_cache(scene, path.parent)
    assert scene.ReadFromMRB(str(path), True)


def _give_cache(scene, folder):
    """Bundles are packed and unpacked in the cache folder, which the application would have set."""
    cache, io = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetMRMLScene(scene)
    cache.SetRemoteCacheDirectory(str(folder / "cache"))
    io.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(io)


def listed_under(node):
    """The nodes under one in the Data module's tree."""
    hierarchy = node.GetScene().GetSubjectHierarchyNode()
    items = []
    hierarchy.GetItemChildren(hierarchy.GetItemByDataNode(node), items)
    return [hierarchy.GetItemDataNode(item) for item in items]


def segments(node):
    """Each segment's name, terminology and number of triangles, by its ID."""
    found = {key: node.GetSegmentation().GetSegment(key) for key in node.GetSegmentation().GetSegmentIDs()}
    return {
        key: (
            segment.GetName(),
            segment.GetTerminology(),
            segment.GetRepresentation("Closed surface").GetNumberOfCells(),
        )
        for key, segment in found.items()
    }


def segment_centre(node, key):
    """In world coordinates."""
    points = node.GetSegmentation().GetSegment(key).GetRepresentation("Closed surface").GetPoints()
    centre = [0.0] * 3
    node.TransformPointToWorld(vtk_to_numpy(points.GetData()).mean(axis=0).tolist(), centre)
    return np.array(centre)


def shown_numbers(model):
    """The world position of each number in the 3D view, by its text."""
    node = teeth_nodes(model).numbers
    return {node.GetNthControlPointLabel(index): point for index, point in enumerate(placed_points(node))}


def everything_shown(model):
    """What a user can see of a result, for comparison."""
    nodes, display = teeth_nodes(model), model.GetDisplayNode()
    return {
        "labels": slicer.util.arrayFromModelCellData(model, "FDI").tobytes(),
        "universal": slicer.util.arrayFromModelPointData(model, "Universal_ID").tobytes(),
        "segments": segments(nodes.segmentation),
        "numbers": {text: point.round(1).tolist() for text, point in shown_numbers(model).items()},
        "table": table_rows(nodes.table),
        "colouring": (display.GetActiveScalarName(), display.GetScalarVisibility(), display.GetColorNode().GetName()),
        "colour": (
            nodes.colours.GetColorName(46),
            np.round(nodes.colours.GetLookupTable().GetTableValue(46), 2).tolist(),
        ),
        "listed": sorted(node.GetName() for node in listed_under(model)),
    }
