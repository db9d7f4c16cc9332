"""From labelled jaws to the model of crowns and arches."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dentalscan.abutment.restoration.crown.fit import crown_samples, first_pose, fit_crown
from dentalscan.abutment.restoration.crown.model import KINDS, ArchModel
from dentalscan.abutment.site.surfaces import Samples
from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import unit
from dentalscan.teeth.arch import typical_centres
from dentalscan.teeth.numbers import JAWS, SLOTS, Jaw, is_anterior, tooth_type
from Training.crowns.arches import learn_arch
from Training.crowns.shapes import learn_shape
from Training.segmentation.data.datasets import load_jaw

_SAMPLES, _FITTED = 1500, 400  # of each crown
_LEAST_JAWS = 5

Teeth = dict[int, tuple[Samples, np.ndarray]]


def learn_model(paths: Sequence[Path]) -> dict[Jaw, ArchModel]:
    """Both jaws' models. The left side's crowns are mirrored, so each jaw gives two of every kind."""
    jaws: dict[Jaw, list[Teeth]] = {jaw: [] for jaw in JAWS}
    for path in tqdm(paths, "reading", disable=None):
        scan = load_jaw(path)
        samples = {tooth.number: crown_samples(scan, tooth.number, _SAMPLES) for tooth in scan.teeth}
        jaws[scan.jaw].append({tooth: (each, first_pose(scan, tooth, each)) for tooth, each in samples.items()})
    for jaw, scans in jaws.items():
        if (
            whole := sum(sum(tooth_type(tooth) <= KINDS for tooth in teeth) == 2 * KINDS for teeth in scans)
        ) < _LEAST_JAWS:
            raise DentalScanError(f"{whole} {jaw} jaws have all fourteen teeth, and the model needs {_LEAST_JAWS}")
    return {jaw: _learn_jaw(jaw, scans) for jaw, scans in jaws.items()}


def _learn_jaw(jaw: Jaw, scans: Sequence[Teeth]) -> ArchModel:
    centres = typical_centres(jaw)[:: 1 if jaw == "upper" else -1]
    shapes = []
    for kind in tqdm(range(1, KINDS + 1), f"{jaw} crowns", disable=None):
        crowns, poses = zip(
            *(each for teeth in scans for tooth, each in teeth.items() if tooth_type(tooth) == kind), strict=True
        )
        distal = centres[SLOTS // 2 + kind] - centres[SLOTS // 2 + kind - 2]
        shapes.append(learn_shape(crowns, poses, unit(np.cross([0, 0, 1], distal)), is_anterior(kind)))
    fits = [
        {
            tooth: fit_crown(shapes[min(tooth_type(tooth), KINDS) - 1], samples.thinned(_FITTED), pose)
            for tooth, (samples, pose) in teeth.items()
        }
        for teeth in scans
    ]
    return learn_arch(fits, shapes)
