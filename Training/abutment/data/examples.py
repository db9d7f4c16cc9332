"""Prepared examples: remeshed once, in parallel, and read back from disk one at a time."""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Protocol

import numpy as np
from tqdm import tqdm

from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.ssa3d.features import FEATURES, PATCH_VERTICES, MeshPatches, scan_patches
from dentalscan.abutment.ssa3d.network import NetworkConfig
from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import replacing, write_json
from dentalscan.segmentation.result import Segmentation

FORMAT = 3  # raise it when the same files would give other examples


@dataclass(frozen=True)
class Label:
    """A prompt, the chosen part's three `sizes` in millimetres, and the `kind` of site where that is known."""

    tooth: int
    implant: str
    sizes: Sequence[float]
    kind: str = "recorded"


class CaseSource(Protocol):
    """One scan file and the cases made from it. Its repr must name everything that they depend on."""

    @property
    def scan(self) -> Path: ...

    def cases(self) -> Iterator[tuple[Segmentation, Site, Label] | DentalScanError]:
        """Each case, or the reason why it is left out."""


@dataclass(frozen=True)
class Example:
    """A label, and the file that holds its patches."""

    label: Label
    file: Path

    def patches(self) -> MeshPatches:
        features, vertices = np.split(np.load(self.file), [-3 * PATCH_VERTICES], axis=1)
        return MeshPatches(features.reshape(len(features), -1, FEATURES), vertices.reshape(len(vertices), -1, 3))


def prepare(sources: Sequence[CaseSource], network: NetworkConfig, cache: Path, workers: int = 0) -> list[Example]:
    """The examples of all sources, made unless `cache` has them. What cannot be used is named and left out."""
    work = partial(_prepare_source, patches=network.patches, crop=network.crop, cache=cache)
    examples, left_out = [], 0
    with ProcessPoolExecutor(workers, get_context("spawn")) if workers else nullcontext() as pool:
        results = pool.map(work, sources) if pool else map(work, sources)
        for found, problems in tqdm(results, "preparing", len(sources), disable=None):
            examples += found
            left_out += len(problems)
            for problem in problems:
                tqdm.write(f"left out: {problem}", sys.stderr)
    print(f"{len(examples)} sites ready, {left_out} left out", file=sys.stderr)
    return examples


def _prepare_source(source: CaseSource, patches: int, crop: bool, cache: Path) -> tuple[list[Example], list[str]]:
    if not source.scan.is_file():
        return [], [f"{source.scan}: no such file"]
    state = source.scan.stat()
    key = repr((FORMAT, source, state.st_size, state.st_mtime_ns, patches, crop))
    index = cache / hashlib.sha256(key.encode()).hexdigest()[:20] / "labels.json"
    if not index.is_file():
        labels: list[Label] = []
        problems = []
        try:
            for case in source.cases():
                if isinstance(case, DentalScanError):
                    problems.append(f"{source.scan}: {case}")
                    continue
                segmentation, site, label = case
                _save(index.with_name(f"{len(labels)}.npy"), scan_patches(segmentation, site, patches, crop))
                labels.append(label)
        except DentalScanError as error:
            return [], [str(error) if source.scan.name in str(error) else f"{source.scan}: {error}"]
        write_json(index, {"labels": [asdict(label) for label in labels], "problems": problems})
    stored = json.loads(index.read_bytes())
    examples = [Example(Label(**label), index.with_name(f"{i}.npy")) for i, label in enumerate(stored["labels"])]
    return examples, stored["problems"]


def _save(path: Path, patches: MeshPatches) -> None:
    rows = [array.reshape(len(array), -1) for array in (patches.features, patches.vertices)]
    with replacing(path) as temporary:
        np.save(temporary, np.concatenate(rows, axis=1).astype(np.float16))
