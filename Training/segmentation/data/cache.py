"""Jaws prepared once for training: simulated, downsampled as they are in use, and stored as small arrays."""

import hashlib
import sys
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import replacing, write_text
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.frames import downsample_for, face_budget
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import JAWS
from Training.segmentation.data.datasets import fingerprint, load_jaw
from Training.segmentation.data.plausibility import check_labels
from Training.segmentation.data.variants import draw_variant, in_jaw_frame
from Training.segmentation.train.provenance import signature

_SIGNATURE = "signature.txt"
_RECIPE = 6  # raise it when the variants change


def prepare(
    paths: Sequence[Path],
    folder: Path,
    config: ModelConfig,
    variants: int,
    workers: int,
    donors: Mapping[Path, Sequence[Path]] | None = None,
    held_out: Collection[Path] = (),
) -> dict[Path, list[Path]]:
    """Each usable scan's prepared files, the unchanged jaw first. A scan that cannot be used is named and skipped.

    `donors` are the scans whose crowns may be grafted onto each. A scan that is `held_out` gets only one variant.
    """
    given = [(donors or {}).get(path, ()) if variants else () for path in paths]
    counts = [min(variants, 1) if path in held_out else variants for path in paths]
    work = partial(_prepare_jaw, folder=folder, config=config)
    prepared = {}
    with ProcessPoolExecutor(max(workers, 1), get_context("spawn")) as pool:
        results = (pool.map if workers > 1 and len(paths) > 8 else map)(work, paths, given, counts)
        for path, result in zip(paths, tqdm(results, "Preparing", len(paths), unit="jaw"), strict=True):
            if isinstance(result, str):
                tqdm.write(f"skipped {result}", sys.stderr)
            else:
                prepared[path] = result
    return prepared


def read_prepared(path: Path) -> Segmentation:
    """A prepared jaw, in the jaw frame."""
    with np.load(path) as file:
        mesh = Mesh(file["vertices"].astype(np.float64), file["faces"].astype(np.int64))
        return Segmentation(mesh, file["labels"].astype(np.int64), JAWS[int(file["jaw"])], np.eye(4))


def signature_of(files: Sequence[Path]) -> str:
    """The signature of the scan from which these files were prepared."""
    return files[0].with_name(_SIGNATURE).read_text("utf-8")


def write_prepared(path: Path, jaw: Segmentation) -> None:
    """Store a jaw that is in the jaw frame."""
    with replacing(path) as temporary, open(temporary, "wb") as stream:
        np.savez(
            stream,
            vertices=jaw.mesh.vertices.astype(np.float32),
            faces=jaw.mesh.faces.astype(np.min_scalar_type(len(jaw.mesh.vertices))),
            labels=jaw.labels.astype(np.uint8),
            jaw=JAWS.index(jaw.jaw),
        )


def _prepare_jaw(
    path: Path, donors: Sequence[Path], variants: int, folder: Path, config: ModelConfig
) -> list[Path] | str:
    try:
        settings = (
            _RECIPE,
            config.faces,
            config.density,
            config.concave_weight,
            config.decimation,
            [*map(fingerprint, [path, *donors])],
        )
        key = hashlib.sha256(repr(settings).encode()).hexdigest()[:12]
        files = [folder / f"{path.stem}-{key}" / f"{index}.npz" for index in range(variants + 1)]
        if all(file.exists() for file in files):
            return files
        jaw = in_jaw_frame(load_jaw(path, primary_numbers=True))
    except DentalScanError as error:
        return str(error)
    try:
        check_labels(jaw)
    except DentalScanError as error:
        return f"{path}: {error}"
    write_text(files[0].with_name(_SIGNATURE), signature(jaw.mesh))
    plain = relabelled(jaw, downsample_for(config, jaw.mesh)[0])
    given = [_donor(donor) for donor in donors] if variants else []
    for index, file in enumerate(files):
        if not file.exists():
            rng = np.random.default_rng([int(key, 16), index])
            write_prepared(file, simulated(plain, [each for each in given if each], config, rng) if index else plain)
    return files


@lru_cache(maxsize=32)
def _donor(path: Path) -> Segmentation | None:
    try:
        jaw = in_jaw_frame(load_jaw(path, primary_numbers=True))
        check_labels(jaw)
    except DentalScanError:  # It is named when its own turn comes.
        return None
    return jaw


def simulated(
    jaw: Segmentation, donors: Sequence[Segmentation], config: ModelConfig, rng: np.random.Generator
) -> Segmentation:
    """A random variant of a jaw, downsampled as a scan is in use, or more coarsely."""
    dense = draw_variant(jaw, rng, donors)
    budget = face_budget(dense.mesh, replace(config, density=config.density * rng.uniform(0.55, 1.1)))
    config = config if rng.random() < 0.6 else replace(config, concave_weight=1)
    return relabelled(dense, downsample_for(config, dense.mesh, int(budget * rng.uniform(0.65, 1)))[0])


def relabelled(jaw: Segmentation, mesh: Mesh) -> Segmentation:
    """The jaw on another mesh of its surface, each face with the label of the nearest original."""
    return replace(jaw, mesh=mesh, labels=jaw.labels[nearest(jaw.mesh.centroids, mesh.centroids, 1)[1][:, 0]])
