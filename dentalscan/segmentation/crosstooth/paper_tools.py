"""The paper's own tools, for weights whose config asks for them. Neither is needed by the shipped weights."""

import os
import sys
import threading
from importlib import import_module
from typing import Any

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import Camera
from dentalscan.mesh.sampling import nearest

_LIGHT = 2.0  # the paper's intensity
_opengl = threading.Lock()


def pyrender_brightness(mesh: Mesh, rig: list[Camera], size: int) -> np.ndarray:
    """(V, S, S) brightness from 0 to 1, under a white light that shines straight down."""
    if sys.platform == "linux":
        os.environ.setdefault("PYOPENGL_PLATFORM", "egl")  # It needs no display.
    pyrender = _tool("pyrender")
    scene = pyrender.Scene(bg_color=[0, 0, 0])
    scene.add(pyrender.Mesh([pyrender.Primitive(mesh.vertices, mesh.vertex_normals, indices=mesh.faces)]))
    scene.add(pyrender.DirectionalLight(intensity=_LIGHT))
    node = scene.add(pyrender.PerspectiveCamera(np.radians(rig[0].fov_degrees), znear=1.0))
    images = []
    with _opengl:
        renderer = pyrender.OffscreenRenderer(size, size)
        try:
            for camera in rig:
                scene.set_pose(node, np.vstack([np.column_stack([camera.axes.T, camera.eye]), [0, 0, 0, 1]]))
                images.append(renderer.render(scene)[0][..., 0] / np.float32(255))
        finally:
            renderer.delete()
    return np.stack(images)


def pymeshlab_downsample(mesh: Mesh, faces: int) -> tuple[Mesh, np.ndarray]:
    """Plain quadric decimation, and for each input vertex the index of the nearest that remains."""
    if len(mesh.faces) <= faces:
        return mesh, np.arange(len(mesh.vertices))
    pymeshlab = _tool("pymeshlab")
    meshes = pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(mesh.vertices.astype(np.float64), mesh.faces.astype(np.int32)))
    meshes.meshing_decimation_quadric_edge_collapse(targetfacenum=faces)
    result = meshes.current_mesh()
    coarse = Mesh(result.vertex_matrix(), result.face_matrix().astype(np.int64), mesh.space)
    return coarse, nearest(coarse.vertices, mesh.vertices, 1)[1][:, 0]


def _tool(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise DentalScanError(f"this config needs {name}, which cannot be loaded ({error}); install it") from error
