"""Jaws prepared once for training: simulated, downsampled as they are in use, and stored as small arrays."""

import hashlib
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import replacing
from dentalscan.mesh.downsampling import downsample
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.segmentation.config import ModelConfig
from dentalscan.segmentation.frames import face_budget
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import JAWS
from Training.segmentation.datasets import fingerprint, load_jaw
from Training.segmentation.variants import draw_variant, in_jaw_frame

_RECIPE = 3  # raise it when the variants change


def prepare(
    paths: Sequence[Path], folder: Path, config: ModelConfig, variants: int, workers: int
) -> dict[Path, list[Path]]:
    """Each usable scan's prepared files, the unchanged jaw first. A scan that cannot be used is named and skipped."""
    work = partial(_prepare_jaw, folder=folder, config=config, variants=variants)
    prepared = {}
    with ProcessPoolExecutor(max(workers, 1), get_context("spawn")) as pool:
        results = pool.map(work, paths) if workers > 1 and len(paths) > 8 else map(work, paths)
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


def _prepare_jaw(path: Path, folder: Path, config: ModelConfig, variants: int) -> list[Path] | str:
    try:
        settings = _RECIPE, config.faces, config.density, config.concave_weight, fingerprint(path)
        key = hashlib.sha256(repr(settings).encode()).hexdigest()[:12]
        files = [folder / f"{path.stem}-{key}" / f"{index}.npz" for index in range(variants + 1)]
        if all(file.exists() for file in files):
            return files
        jaw = in_jaw_frame(load_jaw(path))
    except DentalScanError as error:
        return str(error)
    plain = downsampled(jaw, face_budget(jaw.mesh, config), config.concave_weight)
    for index, file in enumerate(files):
        if file.exists():
            continue
        rng = np.random.default_rng([int(key, 16), index])
        variant = plain
        if index:
            variant = draw_variant(plain, rng)
            budget = face_budget(variant.mesh, replace(config, density=config.density * rng.uniform(0.55, 1.1)))
            concave_weight = config.concave_weight if rng.random() < 0.7 else 1
            variant = downsampled(variant, int(budget * rng.uniform(0.8, 1)), concave_weight)
        with replacing(file) as temporary, open(temporary, "wb") as stream:
            np.savez(
                stream,
                vertices=variant.mesh.vertices.astype(np.float32),
                faces=variant.mesh.faces.astype(np.min_scalar_type(len(variant.mesh.vertices))),
                labels=variant.labels.astype(np.uint8),
                jaw=JAWS.index(variant.jaw),
            )
    return files


def downsampled(jaw: Segmentation, faces: int, concave_weight: float) -> Segmentation:
    """The jaw on fewer faces, each with the label of the nearest original."""
    mesh = downsample(jaw.mesh, faces, concave_weight)
    return replace(jaw, mesh=mesh, labels=jaw.labels[nearest(jaw.mesh.centroids, mesh.centroids, 1)[1][:, 0]])
