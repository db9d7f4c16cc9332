"""Implant sites of plain geometry, whose dimensions can be worked out by hand.

Teeth 34, 35 and 37 are boxes on a ridge that runs along y. The platform is at the origin, buccal is -x and mesial +y.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.pipeline import design_abutment
from dentalscan.abutment.ssa3d.prediction import Estimate, Prediction
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.mesh.topology import subdivide
from dentalscan.segmentation.result import Segmentation
from Training.simulation.hardware import revolve

GAP = 10.0
ENTERED = {"platform": (0, 0, 0), "axis": (0, 0, 1)}
PREDICTION = Prediction(Estimate(2.4, (1.5, 3.5)), Estimate(5.2, (4.5, 6.0)), Estimate(5.4, (4.0, 7.0)), True)
_TEETH = {34: 18.5, 35: 9.5, 37: -9.5}


def gum_height(x, y, crest=4.0):
    return crest - 0.12 * x**2 + 0.1 * x + 0.8 * np.tanh(y**2 / 30)


def sheet(points):
    """The surface through an (R, C, 3) grid."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    return Mesh(points.reshape(-1, 3), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3))


def box(low, high):
    corners = np.array([[(low, high)[(index >> bit) & 1][bit] for bit in range(3)] for index in range(8)], float)
    quads = np.array([[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]])
    return Mesh(corners, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def gum(crest=4.0, funnel=None, rim=3.0, height=gum_height):
    """Closed gum, or gum that meets a `funnel` profile of (radius, height) points at the radius `rim`."""
    azimuths = np.linspace(0, 2 * np.pi, 97)
    radii = np.concatenate([np.arange(rim if funnel else 0, 8, 0.25), np.arange(8, 25)])[:, None]
    x, y = np.clip(radii * np.cos(azimuths), -9, 9), radii * np.sin(azimuths)
    rings = [np.stack([r * np.cos(azimuths), r * np.sin(azimuths), z + 0 * azimuths], axis=-1) for r, z in funnel or []]
    return sheet(np.array([*rings, *np.stack([x, y, height(x, y, crest)], axis=-1)]))


def open_gum(**options):
    return gum(funnel=[(0, -1.5), (1.1, -1.5), (1.4, 0), (2, 0), (2.8, 1.5)], **options)


def filled_gum(floor=1.5):
    """The same funnel, as scanner software closes it: flat, above the platform."""
    return gum(funnel=[(0, floor), (2.3, floor)])


def jaw(ridge=None, hardware=None, hardware_label=0, teeth=_TEETH):
    crowns = [subdivide(subdivide(box((-4.5, y - 4.5, 0), (4.5, y + 4.5, 11)))) for y in teeth.values()]
    meshes = [ridge or gum(), *crowns, *([hardware] if hardware else [])]
    numbers = [0, *teeth, *([hardware_label] if hardware else [])]
    pose = np.eye(4)
    pose[:3, 3] = -23, -10, -6
    return Segmentation(concatenate(meshes), np.repeat(numbers, [len(mesh.faces) for mesh in meshes]), "lower", pose)


def upper_jaw():
    """The same shapes as 14, 15 and 17."""
    lower = jaw()
    return replace(lower, jaw="upper", labels=np.where(lower.labels, lower.labels - 20, 0))


def healing_abutment(diameter=5.0, height=6.0, dome=0.0):
    edge = diameter / 2
    side = [(2, 0), (edge, 1.5), (edge, height - dome - 0.3), (edge - 0.3, height - dome)]
    return revolve(np.array([*side, (0.8, height), (0.6, height), (0.6, height - 1), (0, height - 1)]), 0.25)


def scan_body(radius=2.2, length=11.0):
    """A cylinder with one flat."""
    mesh = revolve(np.array([(0, 0), (radius, 0), (radius, length), (0, length)]), 0.3)
    x, y, z = mesh.vertices.T
    return Mesh(np.column_stack([np.where(z > length - 4, np.minimum(x, 0.7 * radius), x), y, z]), mesh.faces)


def antagonist(height=12.0, half_width=4.0, slope=0.0):
    """Two triangles above the gap."""
    x, y = np.meshgrid([-half_width, half_width], [-half_width, half_width])
    return sheet(np.stack([x, y, height + slope * x], axis=-1))


def motion(degrees=(0, 0, 0), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([Rotation.from_euler("zxy", degrees, degrees=True).as_matrix(), shift])
    return matrix


def moved(segmentation, matrix):
    mesh, pose = segmentation.mesh.transformed(matrix), segmentation.pose @ np.linalg.inv(matrix)
    return replace(segmentation, mesh=mesh, pose=pose)


def noisy(mesh, noise, seed=0):
    return replace(mesh, vertices=mesh.vertices + np.random.default_rng(seed).normal(0, noise, mesh.vertices.shape))


def design(segmentation=None, system="OSSTEM", series="R", prediction=None, **options):
    options = {"tooth": 36, "predictor": lambda *_: prediction} | options
    return design_abutment(segmentation or jaw(), system, series, **options)


def holed(scan, spots, radii):
    """A scan without the faces within the radii of some points."""
    kept = (np.linalg.norm(scan.mesh.centroids[:, None] - spots, axis=2) > radii).all(1)
    return replace(scan, mesh=scan.mesh.submesh(kept), labels=scan.labels[kept])


def assert_pose(found, matrix, mm=0.05, degrees=0.5):
    assert np.linalg.norm(found.pose.platform - matrix[:3, 3]) < mm
    assert degrees_between(found.pose.axis, matrix[:3, 2]) < degrees


def status(ranked, name):
    return next(check.status for check in ranked.checks if check.name == name)


def construction_info(folder, poses, to_scan=None):
    def matrix(tag, values):
        return f"<{tag}>{''.join(f'<_{r}{c}>{values[c, r]}</_{r}{c}>' for r in range(4) for c in range(4))}</{tag}>"

    teeth = "".join(
        f"<Tooth><Number>{n}</Number>{matrix('MatrixImplantGeometry', m)}</Tooth>" for n, m in poses.items()
    )
    to_scan = matrix("MatrixToScanDataFiles", np.eye(4) if to_scan is None else to_scan)
    text = f"<ConstuctionInfo><Teeth><Tooth><Number>33</Number></Tooth>{teeth}</Teeth>{to_scan}</ConstuctionInfo>"
    (folder / "case.constructionInfo").write_text(text)
    return folder / "case.constructionInfo"
