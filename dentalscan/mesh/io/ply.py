"""PLY, ASCII and binary in both byte orders. Every plain property of a vertex or face becomes a named array."""

import re
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io import text
from dentalscan.mesh.io.contents import PADDING, MeshFile, check_counts, find_space, title, triangulate, truncated
from dentalscan.mesh.mesh import Mesh

_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_NAMES |= {"f4": "float", "f8": "double", "i8": "int64", "u8": "uint64"}
_CODES = {name: code for code, usual in _NAMES.items() for name in (usual, np.dtype(code).name)}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CORNERS = ("vertex_indices", "vertex_index")
_MAX_HEADER = 1 << 20


@dataclass
class _Property:
    name: str
    declared: str
    stored: np.dtype
    length: np.dtype | None  # The type of a list's length. None for a single value.


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)

    def short(self) -> DentalScanError:
        return truncated(f"its header promises {self.count:,} {self.name} entries, more than it holds")


def read(path: Path) -> MeshFile:
    """Polygons are split into fans of triangles, which share their polygon's properties. Strips have none."""
    with path.open("rb") as file:
        header = _header_lines(file)
        is_ascii, elements = _parse_header(header)
        counts = {element.name: element.count for element in elements}
        for element in elements:
            if element.count > path.stat().st_size:
                raise element.short()
        check_counts(counts.get("face", 0), counts.get("vertex", 0))
        # Once ASCII is parsed it is a binary body in which every value is a double.
        body = b"".join(text.numbers(block).data for block in text.blocks(file)) if is_ascii else file.read()
    tables, offset = {}, 0
    for element in elements:
        if element.count and element.properties:
            tables[element.name], offset = _read_element(body, offset, element)
    if len(body) - offset > (0 if is_ascii else PADDING):
        raise truncated("it holds more than its header declares")
    point_arrays, cell_arrays = tables.get("vertex", {}), tables.get("face", {})
    if not {"x", "y", "z"} <= point_arrays.keys():
        raise DentalScanError("has no vertices")
    vertices = np.stack([point_arrays.pop(axis) for axis in "xyz"], axis=1, dtype=np.float64)
    none = np.empty(0, np.int64)
    faces, source = triangulate(cell_arrays.pop(" corners", none), cell_arrays.pop(" sizes", none))
    cell_arrays = {name: values[source] for name, values in cell_arrays.items()}
    if " corners" in (strips := tables.get("tristrips", {})):
        faces, cell_arrays = np.concatenate([faces, _strip_faces(strips[" corners"], strips[" sizes"])]), {}
    return MeshFile(Mesh(vertices, faces, find_space(b" ".join(header))), point_arrays, cell_arrays)


def write(path: Path, contents: MeshFile) -> None:
    """Binary, with each one-dimensional array as a property."""
    mesh = contents.mesh
    corners: dict[str, np.ndarray] = {
        "size": np.full(len(mesh.faces), 3, np.uint8),
        "corners": mesh.faces.astype(np.int32),
    }
    vertex = dict(zip("xyz", mesh.vertices.T, strict=True)) | dict(contents.point_arrays)

    def declare(arrays: dict[str, np.ndarray]) -> list[str]:
        return [f"property {_NAMES[values.dtype.str[1:]]} {name}" for name, values in arrays.items()]

    header = ["ply", "format binary_little_endian 1.0", f"comment {title(mesh)}"]
    header += [f"element vertex {len(mesh.vertices)}", *declare(vertex)]
    header += [f"element face {len(mesh.faces)}", "property list uchar int vertex_indices"]
    header += [*declare(dict(contents.cell_arrays)), "end_header\n"]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        for columns in (list(vertex.values()), [*corners.values(), *contents.cell_arrays.values()]):
            row = np.dtype([("", column.dtype.newbyteorder("<"), column.shape[1:]) for column in columns])
            file.write(np.rec.fromarrays(columns, dtype=row).tobytes())


def _strip_faces(indices: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(F, 3) faces of lists in which -1 separates the strips. A face that repeats a corner only joins two strips."""
    marked = np.insert(indices, np.cumsum(lengths), -1)
    sizes = np.diff(np.flatnonzero(marked == -1), prepend=-1) - 1
    faces = triangulate(marked[marked != -1], sizes, strips=True)[0]
    return faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def _header_lines(file: BinaryIO) -> list[bytes]:
    """The header, with the file left at the first byte after it."""
    head = file.read(_MAX_HEADER)
    # Where a carriage return alone ends the lines, a line feed after the last one is already data.
    line_end = rb"\r" if re.match(rb"[^\r\n]*\r[^\r\n]", head) else rb"\r*(?:\n|\Z)"
    end = re.search(rb"[\r\n][ \t]*end_header[ \t]*" + line_end, head)
    if not end:
        raise truncated("it has no complete PLY header")
    file.seek(end.end())
    return head[: end.start()].splitlines()


def _parse_header(lines: list[bytes]) -> tuple[bool, list[_Element]]:
    elements: list[_Element] = []
    encoding = ""

    def stored(name: str) -> np.dtype:
        return np.dtype(_ORDERS[encoding] + ("f8" if encoding == "ascii" else _CODES[name]))

    for line in lines:
        try:
            match line.decode("latin-1").lower().split():
                case ["format", name, *_]:
                    encoding = name
                case ["element", name, count]:
                    elements.append(_Element(name, int(np.uint64(count))))
                case ["property", "list", length, kind, name]:
                    elements[-1].properties.append(_Property(name, _CODES[kind], stored(kind), stored(length)))
                case ["property", kind, name]:
                    elements[-1].properties.append(_Property(name, _CODES[kind], stored(kind), None))
                case ["element" | "property", *_]:
                    raise ValueError
        except (ValueError, LookupError, OverflowError) as error:
            raise truncated(f"the header line {line.strip()[:60].decode('latin-1')!r} is not PLY") from error
    return encoding == "ascii", elements


def _read_element(body: bytes, offset: int, element: _Element) -> tuple[dict[str, np.ndarray], int]:
    """The element's plain properties, its " corners" and " sizes" if it has polygons, and where it ends."""
    columns, lengths, end = _even_rows(body, offset, element) or _uneven_rows(body, offset, element)
    table = {}
    for prop, column, length in zip(element.properties, columns, lengths, strict=True):
        if prop.length is None:
            table[prop.name] = column.ravel().astype(prop.declared)
        elif prop.name in _CORNERS:
            table |= {" corners": column.ravel(), " sizes": length}
    return table, end


_Rows = tuple[list[np.ndarray], list[np.ndarray], int]


def _walk(body: bytes, offset: int, element: _Element, rows: int) -> tuple[np.ndarray, np.ndarray, int]:
    """(rows, properties) byte offsets and numbers of the values, and the offset after the last."""
    steps = [
        (None if p.length is None else struct.Struct(p.length.str[0].strip("|") + p.length.char), p.stored.itemsize)
        for p in element.properties
    ]
    starts, lengths = [], []
    try:
        for prefix, size in steps * rows:
            length = int(prefix.unpack_from(body, offset)[0]) if prefix else 1
            offset += prefix.size if prefix else 0
            starts.append(offset)
            lengths.append(length)
            offset += length * size
            if length < 0 or offset > len(body):
                raise ValueError
    except (struct.error, ValueError, OverflowError) as error:
        raise element.short() from error
    return np.reshape(starts, (rows, -1)), np.reshape(lengths, (rows, -1)), offset


def _even_rows(body: bytes, offset: int, element: _Element) -> _Rows | None:
    """Views of the columns, if every row is laid out as the first one is."""
    (starts,), (first_lengths,), end = _walk(body, offset, element, 1)
    count, stride = element.count, end - offset
    held = min(count, (len(body) - offset) // stride)
    columns, lengths = [], []
    for prop, start, length in zip(element.properties, starts, first_lengths, strict=True):
        lengths.append(np.broadcast_to(length, held))
        prefix = prop.length
        if prefix is not None and (np.ndarray(held, prefix, body, start - prefix.itemsize, (stride,)) != length).any():
            return None
        columns.append(np.ndarray((held, length), prop.stored, body, start, (stride, prop.stored.itemsize)))
    if held < count:
        if len(body) - offset - held * stride == 0 or all(prop.length is None for prop in element.properties):
            raise element.short()
        return None
    return columns, lengths, offset + count * stride


def _uneven_rows(body: bytes, offset: int, element: _Element) -> _Rows:
    starts, lengths, end = _walk(body, offset, element, element.count)
    columns = []
    for prop, start, length in zip(element.properties, starts.T, lengths.T, strict=True):
        size = prop.stored.itemsize
        at_every_byte = np.ndarray(len(body) - size + 1, prop.stored, body, 0, (1,))
        first = np.repeat(start - size * (np.cumsum(length) - length), length)
        columns.append(at_every_byte[first + size * np.arange(len(first))])
    return columns, list(lengths.T), end
