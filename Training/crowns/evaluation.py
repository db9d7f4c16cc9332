"""The crown error: the mean distance from a removed real crown's surface to the crown that is proposed for its gap."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from tqdm import tqdm

from dentalscan.abutment.restoration.crown.model import SHIPPED_MODEL, load_model
from dentalscan.abutment.restoration.crown.proposal import propose_crowns
from dentalscan.abutment.site.gap import site_at
from dentalscan.abutment.site.surfaces import distances_to, sample_evenly
from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import pose_from_labels
from dentalscan.teeth.numbers import THIRD_MOLARS, contralateral, slot_of
from Training.common.tables import markdown
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.extraction import erase

METHODS = ("Proposed", "Proposed, without the opposite tooth", "Mirrored")
_ICP_ROUNDS = 15


def crown_errors(paths: Sequence[Path], per_jaw: int, model: Path | None = None) -> dict[str, list[float]]:
    """Each method's errors on teeth that have an opposite, drawn at random. Third molars are left out."""
    errors: dict[str, list[float]] = {method: [] for method in METHODS}
    for index, path in enumerate(tqdm(paths, "jaws", disable=None)):
        scan = load_jaw(path)
        present = [tooth.number for tooth in scan.teeth]
        paired = [tooth for tooth in present if tooth not in THIRD_MOLARS and contralateral(tooth) in present]
        for tooth in np.random.default_rng(index).permutation(paired)[:per_jaw].tolist():
            real = sample_evenly(scan.mesh.submesh(scan.labels == tooth), 10).points
            scans = without(scan, [tooth]), without(scan, [tooth, contralateral(tooth)])
            arch = load_model(scan.jaw, model or SHIPPED_MODEL)
            crowns = [propose_crowns(each, [site_at(each, tooth)], model=arch)[0].mesh for each in scans]
            for method, crown in zip(METHODS, [*crowns, mirrored(scans[0], tooth)], strict=True):
                errors[method].append(float(distances_to(crown, real, 60).mean()))
    return errors


def without(scan: Segmentation, teeth: Sequence[int]) -> Segmentation:
    """A jaw with some teeth cut out and patched over. Its frame is found again, so that they leave no trace in it."""
    erased = erase(scan, teeth, patched=True)
    return replace(erased, pose=pose_from_labels(erased.mesh, erased.labels, erased.jaw))


def mirrored(scan: Segmentation, tooth: int) -> Mesh:
    """The baseline: the opposite tooth, mirrored, and moved so that its neighbours lie on the gap's."""
    present = {each.number for each in scan.teeth}
    paired = sorted(
        (n for n in present if contralateral(n) in present), key=lambda n: abs(slot_of(n) - slot_of(tooth))
    )[:2]
    target, source = (
        sample_evenly(scan.mesh.submesh(np.isin(scan.labels, numbers)), density).points
        for numbers, density in ((paired, 30), ([contralateral(n) for n in paired], 3))
    )
    matrix = np.linalg.inv(scan.pose) @ np.diag([-1.0, 1, 1, 1]) @ scan.pose
    matrix[:3, 3] += target.mean(0) - transform_points(matrix, source).mean(0)
    moved = transform_points(matrix, source)
    matrix = (
        trimesh.registration.icp(moved, target, max_iterations=_ICP_ROUNDS, scale=False, reflection=False)[0] @ matrix
    )
    return scan.mesh.submesh(scan.labels == contralateral(tooth)).transformed(matrix)


def table(errors: dict[str, list[float]]) -> str:
    """A Markdown table of the errors, in millimetres."""
    rows = [
        [
            method,
            str(len(values)),
            *(f"{x:.2f}" for x in np.percentile(values, [50, 90])),
            f"{100 * np.mean(np.less(values, 0.45)):.0f}",
        ]
        for method, values in errors.items()
    ]
    return markdown(["Crown", "Teeth", "Median (mm)", "90th percentile (mm)", "Under 0.45 mm (%)"], rows)
