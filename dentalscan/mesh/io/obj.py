"""Wavefront OBJ. Vertices keep their order; normals, textures, groups and materials are passed over."""

import re
from pathlib import Path

import numpy as np

from dentalscan.mesh.io import text
from dentalscan.mesh.io.contents import (
    HEAD_BYTES,
    MeshFile,
    check_counts,
    find_space,
    title,
    triangulate,
    truncated,
)
from dentalscan.mesh.mesh import Mesh

_VERTEX = re.compile(rb"\n[ \t]*v[ \t](.+)")
_FACE = re.compile(rb"\n[ \t]*f[ \t]([^\n#]*)")
_USED_IN_WHOLE_FILE = 0.999  # The least share of its vertices that a whole scan's faces use.
_LINES_PER_WRITE = 100_000


def read(path: Path) -> MeshFile:
    """Polygons are split into fans of triangles."""
    vertex_parts, face_parts, vertex_count, face_count = [], [], 0, 0
    with path.open("rb") as file:
        space = find_space(file.read(HEAD_BYTES))
        file.seek(0)
        for block in text.blocks(file):
            face_parts.append(_faces(block, vertex_count))
            vertex_parts.append(text.points(_VERTEX.findall(block)))
            vertex_count += len(vertex_parts[-1])
            face_count += len(face_parts[-1])
            check_counts(face_count, vertex_count)
    faces = np.concatenate(face_parts)
    # The format has no count and no end mark. A last line left open, with vertices still unused, gives a cut away.
    is_line_open = not block.endswith(b"\n") and re.match(rb"\s*[fv]", block)
    if is_line_open and len(np.unique(faces)) < _USED_IN_WHOLE_FILE * vertex_count:
        raise truncated("it stops in the middle of a line")
    return MeshFile(Mesh(np.concatenate(vertex_parts), faces, space))


def write(path: Path, contents: MeshFile) -> None:
    """Vertices and faces only, with as many digits as give the same coordinates back."""
    mesh = contents.mesh
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"# {title(mesh)}\n")
        vertex = "v %.9g %.9g %.9g\n" if mesh.vertices.dtype == np.float32 else "v %r %r %r\n"
        for line, rows in ((vertex, mesh.vertices), ("f %d %d %d\n", mesh.faces + 1)):
            for part in np.array_split(rows, len(rows) // _LINES_PER_WRITE + 1):
                file.write(line * len(part) % tuple(part.ravel().tolist()))


def _faces(block: bytes, vertices_before: int) -> np.ndarray:
    lines = _FACE.findall(block)
    if not lines:
        return np.empty((0, 3), np.int64)
    # Indices start at 1, so a zero can mark the end of each face.
    indices = text.numbers(re.sub(rb"/\S*", b"", b" 0 ".join([*lines, b""])), np.int64)
    sizes = np.diff(np.flatnonzero(indices == 0), prepend=-1) - 1
    if len(sizes) != len(lines) or sizes.min() < 3:
        raise truncated("a face does not name three vertices, counted from 1")
    corners = indices[indices != 0] - 1
    if corners.min() < 0:  # Negative indices count back from the latest vertex.
        vertex_at, face_at = ([match.start() for match in kind.finditer(block)] for kind in (_VERTEX, _FACE))
        latest = np.repeat(vertices_before + np.searchsorted(vertex_at, face_at), sizes)
        corners = np.where(corners < 0, latest + corners + 1, corners)
    return triangulate(corners, sizes)[0]
