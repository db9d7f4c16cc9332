"""Makes the sample case: `python -m Training.sample_case 3D-IOSSEG_FOLDER Resources/sample`.

Each jaw is the average of the training jaws that have all fourteen teeth. The lower has a simulated implant at 36.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.spatial.transform import Rotation

from dentalscan.mesh.downsampling import downsample
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.mesh.topology import border_sides
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA, THIRD_MOLARS, Jaw
from Training.segmentation.data.cache import relabelled
from Training.segmentation.data.datasets import find_jaws, load_jaw
from Training.segmentation.data.patients import split_by_patient
from Training.segmentation.data.variants import in_jaw_frame
from Training.simulation.average import average_jaw
from Training.simulation.defects import trim
from Training.simulation.sites import simulate_site
from Training.simulation.surfaces import smooth

_SITE_SEED = 2  # an even rim, on a ridge low enough to leave room for a crown
_OVERLAP = 0.08  # mm by which the teeth pass through each other, as they do in a scanned bite
_SITE: dict[str, Any] = {
    "depth": 3.0,
    "tilt": 4.0,
    "tilt_bearing": 270.0,
    "width": 5.4,
    "ovality": 1.12,
    "lip": 0.7,
    "roughness": 0.03,
    "floor": "connection",
}


def tidy_average(jaws: list[Segmentation], name: Jaw) -> Segmentation:
    """The average of one kind of jaw, with an even rim and smooth gum."""
    whole = [
        jaw
        for jaw in jaws
        if jaw.jaw == name and [tooth.number not in THIRD_MOLARS for tooth in jaw.teeth] == [True] * 14
    ]
    jaw = trim(average_jaw(whole), 7.5 if name == "lower" else 11, 0, np.random.default_rng(0))
    far = nearest(jaw.mesh.centroids[jaw.labels != GINGIVA][::20], jaw.mesh.vertices, 1)[0][:, 0] > 3
    far[border_sides(jaw.mesh.faces)] = True
    mesh = smooth(jaw.mesh, far, 40)
    return relabelled(replace(jaw, mesh=mesh), downsample(mesh, 70_000))


def in_bite(upper: Segmentation, lower: Segmentation) -> Mesh:
    """The upper jaw in the lower's frame, closed as far as the teeth allow."""
    flipped = upper.mesh.vertices * [-1, 1, -1]
    crowns = flipped[np.unique(upper.mesh.faces[upper.labels != GINGIVA])]
    cells, tops = np.rint(lower.mesh.vertices[:, :2] * 2).astype(int) + 100, np.full((200, 200), -50.0)
    np.maximum.at(tops, tuple(cells.T), lower.mesh.vertices[:, 2])

    def placed(points: np.ndarray, forward: float, pitch: float) -> np.ndarray:
        cos, sin = np.cos(pitch / 50), np.sin(pitch / 50)
        return points @ np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]) + [0, forward, 0]

    def lift(setting: np.ndarray) -> float:
        points = placed(crowns, *setting)
        return float((tops[tuple(np.rint(points[:, :2] * 2).astype(int).T + 100)] - points[:, 2]).max())

    starts = ([[forward, 0], [forward + 0.5, 0], [forward, 1]] for forward in (-1, 0, 1))
    best = min(
        (minimize(lift, start[0], method="Nelder-Mead", options={"initial_simplex": start}) for start in starts),
        key=lambda fit: fit.fun,
    )
    return _settled(Mesh(placed(flipped, *best.x) + np.array([0, 0, best.fun]), upper.mesh.faces), lower.mesh)


def _settled(upper: Mesh, lower: Mesh) -> Mesh:
    """The upper jaw rocked and lowered in small steps until it rests on the lower at both sides and in front."""
    points = upper.vertices
    for _ in range(12):
        distance, index = (each[:, 0] for each in nearest(lower.vertices, points, 1))
        close = distance < 1
        near, normals = points[close], lower.vertex_normals[index[close]]
        gaps = ((near - lower.vertices[index[close]]) * normals).sum(axis=1)
        # How fast each gap opens with turns about x and y in radians, and with shifts along x, y and z.
        opening = np.column_stack([np.cross(near, normals)[:, :2], normals])
        bounds = [(-0.004, 0.004)] * 2 + [(-0.1, 0.1)] * 2 + [(-0.2, None)]
        step = linprog([0, 0, 0, 0, 1], -opening, gaps + _OVERLAP, bounds=bounds).x
        points = Rotation.from_rotvec([*step[:2], 0]).apply(points) + step[2:]
    return Mesh(points, upper.faces)


def write_sample_case(lower: Segmentation, upper: Segmentation, out: Path) -> None:
    """Write both jaws as the patient would lie in Slicer."""
    site = simulate_site(
        lower, 36, "open", np.random.default_rng(_SITE_SEED), healing="resorbed", spacing=0.16, plain=True, **_SITE
    )
    for path, mesh in ((SAMPLE_SCAN, site.segmentation.mesh), (SAMPLE_ANTAGONIST, in_bite(upper, site.segmentation))):
        placed = mesh.transformed(LPS_TO_RAS)
        write_mesh(out / path.name, Mesh(placed.vertices.astype(np.float32), placed.faces, "LPS"))
    platform, axis = (LPS_TO_RAS[:3, :3] @ each for each in (site.truth.platform, site.truth.axis))
    print(f"platform {platform.round(3)}, axis {axis.round(4)}, tissue heights {site.truth.tissue_heights}")


if __name__ == "__main__":
    training = [in_jaw_frame(load_jaw(path)) for path in split_by_patient(find_jaws(sys.argv[1]))[0]]
    write_sample_case(tidy_average(training, "lower"), tidy_average(training, "upper"), Path(sys.argv[2]))
