import subprocess
import sys

import numpy as np
import pytest

from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.render.rasteriser import BACKGROUND, Camera, rasterise
from dentalscan.segmentation.crosstooth.frames import rotated
from dentalscan.segmentation.crosstooth.views import HIDDEN, cameras, render_views
from Testing.shapes import ball, small_jaw

# OpenGL runs in a process of its own, away from Qt and VTK.
PYRENDER = """
import os, sys
os.environ["PYOPENGL_PLATFORM"] = "egl"
import numpy as np
try:
    import pyrender
    renderer = pyrender.OffscreenRenderer(256, 256)
except Exception:
    sys.exit(77)
given = np.load(sys.argv[1])
scene = pyrender.Scene(bg_color=[0, 0, 0])
matt = pyrender.MetallicRoughnessMaterial(baseColorFactor=[1.0, 1, 1, 1], metallicFactor=0.0, roughnessFactor=1.0)
scene.add(pyrender.Mesh([pyrender.Primitive(given["corners"], given["normals"], material=matt)]))
scene.add(pyrender.DirectionalLight(intensity=2))
scene.add(pyrender.PerspectiveCamera(float(given["fov"]), 50, 200), pose=given["pose"])
colour, depth = renderer.render(scene, pyrender.RenderFlags.SKIP_CULL_FACES)
np.savez(sys.argv[2], colour=colour, depth=depth)
"""


def test_outline_depth_and_shading_agree_with_pyrender(tmp_path):
    mesh, camera = rotated(small_jaw().mesh, small_jaw().pose[:3, :3]), cameras(96)[60]
    pose = np.vstack([np.column_stack([camera.axes.T, camera.eye]), [0, 0, 0, 1]])
    corners, normals = mesh.vertices[mesh.faces].reshape(-1, 3), np.repeat(mesh.face_normals, 3, axis=0)
    np.savez(tmp_path / "in.npz", corners=corners, normals=normals, pose=pose, fov=np.radians(camera.fov_degrees))
    done = subprocess.run([sys.executable, "-c", PYRENDER, tmp_path / "in.npz", tmp_path / "out.npz"])
    if done.returncode == 77:
        pytest.skip("pyrender finds no OpenGL through EGL")
    done.check_returncode()
    theirs, ours = np.load(tmp_path / "out.npz"), render_views(mesh, [camera], 256)

    covered, faces = theirs["depth"] > 0, ours.faces[0]
    both = covered & (faces != BACKGROUND)
    assert both.sum() / (covered | (faces != BACKGROUND)).sum() > 0.97
    depth = camera.project(mesh.centroids, 256)[faces, 2]
    assert np.median(np.abs(depth - theirs["depth"])[both]) < 0.3
    lit = both & (mesh.face_normals[faces, 2] > 0)
    assert np.corrcoef(ours.images[0, 0][lit], (theirs["colour"][..., 0][lit] / 255) ** 2.2)[0, 1] > 0.93


def test_the_nearer_of_two_crossing_triangles_wins_pixel_by_pixel():
    corners = [[-9, -9, -2], [9, -9, 2], [0, 9, 0], [-9, -9, 2], [9, -9, -2], [0, 9, 0]]
    camera = Camera.looking_at(np.zeros(3), [0, 0, 1], 40, [0, 1, 0], 30)
    faces = rasterise(Mesh(np.array(corners, float), np.arange(6).reshape(2, 3)), camera, 64)
    assert (faces[45, 20:32] == 1).all() and (faces[45, 32:44] == 0).all() and faces[0, 0] == BACKGROUND


def test_a_face_takes_no_pixel_from_a_view_that_cannot_see_it():
    mesh = ball()
    seen = render_views(mesh, cameras(1), 160).pixels[0] != HIDDEN
    assert seen[mesh.centroids[:, 2] > 5].all() and not seen[mesh.centroids[:, 2] < 0].any()
