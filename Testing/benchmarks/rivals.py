"""What the paper does with the same file: pymeshlab's decimation, pyrender's views and the `paper` networks.

The networks have random weights, which take as long as trained ones. Projecting pixels back onto faces and labels
back onto the full mesh are left out, in the recipe's favour.
"""

import os

import numpy as np

from dentalscan.mesh.mesh import Mesh
from Testing.benchmarks.clock import measure

_FACES, _VIEWS, _SIZE = 16_000, 96, 1024


def pymeshlab_alone(setting):
    import pymeshlab  # noqa: F401  # Its import is not timed.

    yield measure("pymeshlab: read and decimate", lambda _: _decimated(setting.scan), setting.repeats)


def paper_recipe(setting):
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    import pymeshlab  # noqa: F401
    import pyrender
    import torch

    from dentalscan.segmentation.crosstooth.network import CrossTooth
    from Training.segmentation.config import read_config

    network = CrossTooth(read_config("paper")[0]).eval()
    renderer = pyrender.OffscreenRenderer(_SIZE, _SIZE)

    @torch.inference_mode()
    def recipe(progress):
        progress("pymeshlab")
        mesh = _decimated(setting.scan)
        progress("pyrender")
        views = [view for index, view in enumerate(_views(mesh, renderer)) if index < setting.paper_views]
        progress("point network")
        features = torch.from_numpy(np.hstack([mesh.centroids / 20, mesh.face_normals]).astype(np.float32))
        network.points(features, network.points.stages(mesh.centroids))
        progress("image network")
        for view in views:
            network.images(torch.from_numpy(view[None, :, :, :2] / np.float32(255)).permute(0, 3, 1, 2))

    figure = measure("the paper's recipe", recipe, 0)
    untimed = figure.stages["image network"] * (_VIEWS / setting.paper_views - 1)
    figure.stages["image network"] += untimed
    figure.cold, figure.warm, figure.cpu = None, figure.cold + untimed, None
    if untimed:
        figure.note = f"one run; the image network timed on {setting.paper_views} of the {_VIEWS} views and scaled"
    yield figure


def _decimated(path):
    """Centred, with its flattest direction as z, as the paper aligns a jaw."""
    import pymeshlab

    meshes = pymeshlab.MeshSet()
    meshes.load_new_mesh(str(path))
    meshes.meshing_decimation_quadric_edge_collapse(targetfacenum=_FACES)
    vertices = meshes.current_mesh().vertex_matrix()
    centred = vertices - vertices.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return Mesh(centred @ axes * np.linalg.det(axes), meshes.current_mesh().face_matrix().astype(np.int64))


def _views(mesh, renderer):
    import pyrender

    from dentalscan.segmentation.crosstooth.views import cameras

    scene, rig = pyrender.Scene(bg_color=[0, 0, 0]), cameras(_VIEWS)
    surface = pyrender.Primitive(mesh.vertices, mesh.vertex_normals, indices=mesh.faces)
    scene.add(pyrender.Mesh([surface]))
    scene.add(pyrender.DirectionalLight(intensity=2))
    node = scene.add(pyrender.PerspectiveCamera(np.radians(rig[0].fov_degrees)))
    for camera in rig:
        pose = np.eye(4)
        pose[:3] = np.column_stack([camera.axes.T, camera.eye])
        scene.set_pose(node, pose)
        yield renderer.render(scene)[0]
