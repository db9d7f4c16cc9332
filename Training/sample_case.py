"""Makes the sample case: `python -m Training.sample_case 3D-IOSSEG_FOLDER Resources/sample`.

Each jaw is the average of the training jaws that have all fourteen teeth. The lower has a simulated implant at 36.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.mesh.topology import border_sides
from dentalscan.mesh.writing import write_mesh
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA, Jaw
from Training.segmentation.cache import downsampled
from Training.segmentation.datasets import find_jaws, load_jaw, split_by_patient
from Training.segmentation.variants import in_jaw_frame
from Training.simulation.average import average_jaw
from Training.simulation.defects import trim
from Training.simulation.sites import simulate_site
from Training.simulation.surfaces import smooth

_SITE_SEED = 4  # a site with an even rim and little tilt


def tidy_average(jaws: list[Segmentation], name: Jaw) -> Segmentation:
    """The average of one kind of jaw, with an even rim and smooth gum."""
    whole = [jaw for jaw in jaws if jaw.jaw == name and [tooth.number % 10 < 8 for tooth in jaw.teeth] == [True] * 14]
    jaw = trim(average_jaw(whole), 7.5 if name == "lower" else 11, 0, np.random.default_rng(0))
    far = nearest(jaw.mesh.centroids[jaw.labels != GINGIVA][::20], jaw.mesh.vertices, 1)[0][:, 0] > 3
    far[border_sides(jaw.mesh.faces)] = True
    return downsampled(replace(jaw, mesh=smooth(jaw.mesh, far, 40)), 70_000, 10)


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
    return Mesh(placed(flipped, *best.x) + np.array([0, 0, best.fun]), upper.mesh.faces)


def write_sample_case(lower: Segmentation, upper: Segmentation, out: Path) -> None:
    """Write both jaws as the patient would lie in Slicer."""
    site = simulate_site(lower, 36, "open", np.random.default_rng(_SITE_SEED), healing="resorbed")
    for path, mesh in ((SAMPLE_SCAN, site.segmentation.mesh), (SAMPLE_ANTAGONIST, in_bite(upper, lower))):
        placed = mesh.transformed(LPS_TO_RAS)
        write_mesh(out / path.name, Mesh(placed.vertices.astype(np.float32), placed.faces, "LPS"))
    print(site.truth)


if __name__ == "__main__":
    training = [in_jaw_frame(load_jaw(path)) for path in split_by_patient(find_jaws(sys.argv[1]))[0]]
    write_sample_case(tidy_average(training, "lower"), tidy_average(training, "upper"), Path(sys.argv[2]))
