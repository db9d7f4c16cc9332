"""What a mesh file holds, and the checks that every format shares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.arrays import expand_runs
from dentalscan.mesh.mesh import Mesh

MAX_FACES = 10_000_000
PADDING = 1024  # Some programs write a few bytes after the end of a binary file.
HEAD_BYTES = 1024  # The start of a file, which holds its signature and its SPACE tag.
Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class MeshFile:
    """A mesh in its file's coordinates, with named arrays that have one row for each vertex or each triangle."""

    mesh: Mesh
    point_arrays: Arrays = field(default_factory=dict)
    cell_arrays: Arrays = field(default_factory=dict)


def check_counts(faces: int = 0, vertices: int = 0) -> None:
    """Refuse a mesh past the limit, before memory is spent on it."""
    for count, limit, things in ((faces, MAX_FACES, "faces"), (vertices, 3 * MAX_FACES, "vertices")):
        if count > limit:
            raise DentalScanError(f"has more than {limit:,} {things}, which is the limit; export it less finely")


def truncated(detail: str) -> DentalScanError:
    """The error for a file that stops early."""
    return DentalScanError(f"the file is truncated or damaged: {detail}; copy or export it again")


def find_space(header: bytes) -> str | None:
    """The coordinate system that a header names in Slicer's way."""
    match = re.search(rb"SPACE=(LPS|RAS)", header)
    return match[1].decode() if match else None


def title(mesh: Mesh) -> str:
    """The header comment of a written file."""
    return f"DentalScan output. SPACE={mesh.space}" if mesh.space else "DentalScan output."


def triangulate(corners: np.ndarray, sizes: np.ndarray, strips: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Split polygons or strips, given as their (P,) sizes and all their corners in a row.

    Returns (F, 3) faces and the (F,) index of the polygon that each came from.
    """
    corners, sizes = corners.astype(np.int64), sizes.astype(np.int64)
    if (sizes == 3).all():
        return corners.reshape(-1, 3), np.arange(len(sizes))
    counts = np.maximum(sizes - 2, 0)
    check_counts(faces=int(counts.sum()))
    source, step = expand_runs(np.zeros_like(counts), counts)
    offsets = [step + step % 2, step + 1 - step % 2, step + 2] if strips else [0 * step, step + 1, step + 2]
    return corners[(np.cumsum(sizes) - sizes)[source, None] + np.stack(offsets, axis=1)], source
