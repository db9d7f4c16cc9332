"""STL, binary and ASCII."""

import re
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dentalscan.mesh.io import text
from dentalscan.mesh.io.contents import HEAD_BYTES, PADDING, MeshFile, check_counts, find_space, title, truncated
from dentalscan.mesh.mesh import Mesh

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_BLANK_END = 240  # Vertices: a block of the disk.


def read(path: Path) -> MeshFile:
    """Three vertices of its own for every face."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        # Binary files may start with "solid" too, but their face count always has a zero byte.
        if b"\0" not in head and re.search(rb"(?i)solid|facet", head):
            file.seek(0)
            vertices = _read_ascii(file)
        else:
            file.seek(_HEADER)
            facets = np.fromfile(file, _FACET, _face_count(head, size))
            vertices = facets["corners"].astype(np.float64).reshape(-1, 3)
            if len(vertices) > _BLANK_END and not vertices[-_BLANK_END:].any():
                raise truncated("its end is blank, as after a copy that did not finish")
    return MeshFile(Mesh(vertices, np.arange(len(vertices), dtype=np.int64).reshape(-1, 3), find_space(head)))


def write(path: Path, contents: MeshFile) -> None:
    """Binary, without the arrays."""
    mesh = contents.mesh
    facets = np.zeros(len(mesh.faces), _FACET)
    facets["normal"], facets["corners"] = mesh.face_normals, mesh.vertices[mesh.faces]
    path.write_bytes(title(mesh).encode().ljust(80) + len(facets).to_bytes(4, "little") + facets.tobytes())


def _face_count(head: bytes, size: int) -> int:
    if size < _HEADER:
        raise truncated("it is shorter than an STL header")
    held, spare = divmod(size - _HEADER, _FACET.itemsize)
    promised = int.from_bytes(head[80:_HEADER], "little")
    if promised == 0 and spare == 0:  # A program that streams its facets may never fill in the count.
        promised = held
    if not 0 <= (held - promised) * _FACET.itemsize <= PADDING:
        raise truncated(f"its header promises {promised:,} faces, but it holds {held:,}")
    check_counts(faces=promised)
    return promised


def _read_ascii(file: BinaryIO) -> np.ndarray:
    parts, count, facets, closed = [], 0, 0, False
    for block in map(bytes.lower, text.blocks(file)):
        if b"solid" in block:  # A solid's name may hold any word.
            closed = b"endsolid" in block[max(block.rfind(b"endfacet"), 0) :].replace(b" ", b"")
            block = re.sub(rb"solid.*", b"", block)
        elif b"facet" in block:
            closed = False
        parts.append(text.points(re.findall(rb"vertex[ \t](.+)", block)))
        count += len(parts[-1])
        facets += block.count(b"endloop")
        check_counts(faces=count // 3)
    if not closed:
        raise truncated('it stops before "endsolid"')
    if count % 3 or (facets and count != 3 * facets):
        raise truncated("a facet does not have three vertices")
    return np.concatenate(parts)
