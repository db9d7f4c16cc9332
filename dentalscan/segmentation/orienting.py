"""Copies of a patient's scans in a standard orientation. Both jaws get one motion, so the bite is kept."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_json
from dentalscan.files.paths import PathLike
from dentalscan.files.publishing import Destination, publish
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.storage import connected, label_arrays

# From the jaw frame to LPS: +x is the patient's left, +y is backwards and +z is up.
_TO_LPS = {"upper": np.diag([1.0, -1, -1, 1]), "lower": np.diag([-1.0, -1, 1, 1])}
_IN_BITE_WITHIN = 15.0  # mm between the middles of the two arches
_OPPOSED = np.cos(np.radians(30))


def standard_motions(jaws: Mapping[str, Segmentation]) -> dict[str, np.ndarray]:
    """For one jaw, or an upper and a lower, by name: the rigid 4 x 4 matrix from the scan in millimetres to LPS.

    The upper jaw, if there is one, sets the frame: its crowns' centres lie about the plane z = 0, and its midline about
    x = 0. The matrices differ only if one file is tagged RAS and the other LPS.
    """
    by_jaw = {each.jaw: each for each in jaws.values()}
    if not jaws or len(by_jaw) < len(jaws):
        raise DentalScanError(f"{' and '.join(jaws)}: give one scan, or one patient's upper and lower jaw")
    leader = by_jaw.get("upper") or by_jaw["lower"]
    motion = _TO_LPS[leader.jaw] @ leader.pose
    spaces = {each.mesh.space for each in jaws.values()}
    return {
        name: motion @ LPS_TO_RAS if spaces == {"LPS", "RAS"} and each is not leader else motion
        for name, each in jaws.items()
    }


def are_in_bite(jaws: Mapping[str, Segmentation]) -> bool:
    """Whether the jaws lie roughly as they do in a mouth. A single jaw does."""
    motions = standard_motions(jaws)
    frames = [motions[name] @ np.linalg.inv(_TO_LPS[each.jaw] @ each.pose) for name, each in jaws.items()]
    return all(
        np.diag(frame)[:3].min() > _OPPOSED and np.linalg.norm(frame[:3, 3]) < _IN_BITE_WITHIN for frame in frames
    )


def export_oriented(jaws: Mapping[str, Segmentation], folder: PathLike) -> list[Path]:
    """For each stem, write `oriented/<stem>.vtp` with its labels, `.stl`, and `-matrix.json` with the motion.

    Args:
        jaws: One patient's jaw or jaws, by the stems of their files.

    Example::

        export_oriented({"upper": segment("upper.ply"), "lower": segment("lower.ply")}, "out")
    """
    paths = []
    for stem, motion in standard_motions(jaws).items():
        write = partial(_write, jaws[stem], motion)
        paths += publish(folder, stem, jaws[stem].mesh.identity, "oriented", write, jaws[stem].corrected)
    return paths


def _write(jaw: Segmentation, motion: np.ndarray, destination: Destination) -> None:
    jaw = connected(jaw)
    moved = replace(jaw, mesh=Mesh(jaw.mesh.transformed(motion).vertices, jaw.mesh.faces, "LPS"))
    folder = destination.folder / "oriented"
    write_mesh(folder / f"{destination.stem}.vtp", moved.mesh, *label_arrays(moved))
    write_mesh(folder / f"{destination.stem}.stl", moved.mesh)
    write_json(folder / f"{destination.stem}-matrix.json", {"jaw": jaw.jaw, "scan_in_mm_to_lps": motion.tolist()})
