"""Which scans a set of weights was trained on, so that none of them is scored as if it were new."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.result import Segmentation

_SAME_WITHIN = 2e-5  # relative; saving a scan as text or in another pose changes its measures by less


def signature(mesh: Mesh) -> str:
    """A repaired scan's face count, area and three principal spreads, which no name, format or pose changes."""
    spreads = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(mesh.centroids.T, aweights=mesh.areas + 1e-12, bias=True))))
    return " ".join(f"{value:.7g}" for value in (len(mesh.faces), mesh.areas.sum(), *spreads))


def is_among(scan: str, signatures: Sequence[str] | None) -> bool:
    """Whether a signature is one of these."""
    known = np.array([each.split() for each in signatures or ()], float).reshape(-1, 5)
    return bool(np.isclose(known, np.array(scan.split(), float), rtol=_SAME_WITHIN, atol=0).all(axis=1).any())


def unseen(config: ModelConfig, jaws: Iterable[tuple[Path, Segmentation]]) -> Iterator[tuple[Path, Segmentation]]:
    """The jaws that the weights were not trained on. It says how many were left out, and fails if all were."""
    if config.trained_on is None:
        print("warning: these weights do not record their training scans, so some may be among these", file=sys.stderr)
    seen = new = 0
    for path, jaw in jaws:
        if is_among(signature(jaw.mesh), config.trained_on):
            seen += 1
        else:
            new += 1
            yield path, jaw
    if seen and not new:
        raise DentalScanError(f"the weights were trained on every one of these scans ({seen}); give other scans")
    if seen:
        print(f"left out {seen} of {seen + new} scans, since the weights were trained on them", file=sys.stderr)
