"""The average of many labelled jaws: a mouth that looks real and is nobody's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.distance import cdist
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.mesh.polydata import from_polydata
from dentalscan.mesh.sampling import grid_cells, nearest
from dentalscan.mesh.topology import components, face_adjacency, subdivide
from dentalscan.segmentation.result import Segmentation


def average_jaw(jaws: Sequence[Segmentation]) -> Segmentation:
    """Warp jaws of the jaw frame that have the same teeth onto their mean, and return the surface that they share."""
    marks = [_landmarks(jaw) for jaw in jaws]
    target = np.mean(marks, axis=0)
    meshes = [
        Mesh(RBFInterpolator(own, target, kernel="linear", degree=1)(jaw.mesh.vertices), jaw.mesh.faces)
        for jaw, own in zip(jaws, marks, strict=True)
    ]
    for reach, voxel in ((6.0, 0.5), (4.0, 0.4), (2.8, 0.4)):
        mean = _shared_surface(meshes, jaws, voxel)
        meshes = [_pulled_towards(mesh, jaw.labels, mean, reach) for mesh, jaw in zip(meshes, jaws, strict=True)]
    return _shared_surface(meshes, jaws, 0.22)


def _landmarks(jaw: Segmentation) -> np.ndarray:
    """Six points on each crown, one spread either way along its three axes."""
    marks = []
    for tooth in jaw.teeth:
        axes, own = jaw.arch.axes(tooth.number), jaw.labels == tooth.number
        spread = np.sqrt(np.average(((jaw.mesh.centroids[own] - tooth.centroid) @ axes.T) ** 2, 0, jaw.mesh.areas[own]))
        marks += [tooth.centroid + sign * spread[:, None] * axes for sign in (1, -1)]
    return np.concatenate(marks)


def _pulled_towards(mesh: Mesh, labels: np.ndarray, mean: Segmentation, reach: float) -> Mesh:
    """A smooth warp, varying over `reach` mm, that brings faces nearer to the mean's faces of the same label."""
    points, own = mesh.centroids[::3], labels[::3]
    apart = np.column_stack([mean.mesh.centroids, 100 * mean.labels])
    distance, match = nearest(apart, np.column_stack([points, 100 * own]), 1)
    near = (distance[:, 0] < 4) & (mean.mesh.centroids[match[:, 0], 2] > np.quantile(mean.mesh.centroids[:, 2], 0.03))
    knots = grid_cells(points[near], reach * 1.2)[0]
    basis = np.exp(-0.5 * np.minimum(cdist(points[near], knots) / reach, 8) ** 2)
    steps = mean.mesh.centroids[match[near, 0]] - points[near]
    weights = np.linalg.solve(basis.T @ basis + 0.05 * np.eye(len(knots)), basis.T @ steps)
    return Mesh(
        mesh.vertices + np.exp(-0.5 * np.minimum(cdist(mesh.vertices, knots) / reach, 8) ** 2) @ weights, mesh.faces
    )


def _shared_surface(meshes: list[Mesh], jaws: Sequence[Segmentation], voxel: float) -> Segmentation:
    """Where the mean distance to the nearby faces' planes is zero, as far as enough of the jaws reach."""
    cloud = concatenate([subdivide(mesh) for mesh in meshes])
    low = np.quantile(cloud.centroids, 0.002, axis=0) - 2
    shape = tuple(((np.quantile(cloud.centroids, 0.998, axis=0) + 3 - low) / voxel).astype(int))
    points = (cloud.centroids - low) / voxel
    cells = np.ravel_multi_index(tuple(np.rint(points).astype(int).T), shape, mode="clip")

    def spread(values: np.ndarray) -> np.ndarray:
        return gaussian_filter(np.bincount(cells, values, int(np.prod(shape))).reshape(shape).astype(np.float32), 1.25)

    cover = spread(cloud.areas)
    distance = -spread(np.einsum("ij,ij->i", cloud.area_vectors, points))
    for normals, coordinate in zip(cloud.area_vectors.T, np.indices(shape, sparse=True), strict=True):
        distance += spread(normals) * coordinate
    image = vtkImageData()
    image.SetDimensions(*shape)
    image.GetPointData().SetScalars(numpy_to_vtk((distance / (cover + 1e-9) - 1e-6).ravel("F"), deep=True))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, 0)
    contour.Update()
    mesh = from_polydata(contour.GetOutput()).inside_out()
    support = map_coordinates(gaussian_filter(cover, 1), mesh.centroids.T, order=1) / (len(meshes) * voxel**2)
    enough = np.where(mesh.centroids[:, 2] * voxel + low[2] > -5, 0.035, 0.075)
    mesh = mesh.submesh(support > enough)
    piece = components(face_adjacency(mesh.faces), len(mesh.faces))
    mesh = mesh.submesh(piece == np.bincount(piece).argmax())
    mesh = Mesh(mesh.vertices * voxel + low, mesh.faces)

    labels = np.concatenate([jaw.labels for jaw in jaws])
    numbers, classes = np.unique(labels, return_inverse=True)
    votes = np.eye(len(numbers), dtype=np.float32)[
        classes[nearest(concatenate(meshes).centroids, mesh.centroids, 1)[1][:, 0]]
    ]
    for _ in range(10):
        votes = mesh.sum_at_vertices(votes)[mesh.faces].mean(axis=1)
    return replace(jaws[0], mesh=mesh, labels=numbers[votes.argmax(axis=1)], pose=np.eye(4))
