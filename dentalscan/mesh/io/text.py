"""Numbers in text files, read a block at a time so that memory follows the mesh and not the file."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.contents import truncated

_BLOCK = 1 << 20


def blocks(file: BinaryIO) -> Iterator[bytes]:
    """The rest of a file in runs of whole lines. Each run starts with a line feed, and no other line end is left."""
    rest = b"\n"
    while data := file.read(_BLOCK):
        if data.endswith(b"\r"):
            data += file.read(1)
        text = rest + data.removeprefix(codecs.BOM_UTF8)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\\" in text:
            text = re.sub(rb"(?<=[\d ])\\\n(?=[-\d \t])", b" ", text)
        end = text.rfind(b"\n", 0, -1)
        if len(text) - end > _BLOCK or b"\0" in text[:-2]:
            raise truncated("it is not lines of text")
        yield text[:end]
        rest = text[end:]
    yield rest


def numbers(text: bytes, dtype: DTypeLike = np.float64) -> np.ndarray:
    """(N,) every number in some text."""
    return _parse([text.replace(b"\n", b" ")], dtype, None).ravel() if text.strip() else np.empty(0, dtype)


def points(lines: list[bytes]) -> np.ndarray:
    """(N, 3) the first three numbers of each line."""
    values = _parse(lines, np.float64, (0, 1, 2)) if lines else np.empty((0, 3))
    if len(values) != len(lines):
        raise truncated("a vertex has no coordinates")
    return values


def _parse(lines: list[bytes], dtype: DTypeLike, columns: tuple[int, ...] | None) -> np.ndarray:
    joined = b"\n".join(lines)
    if re.search(rb"#(?i:QNAN|SNAN|IND|INF)", joined):  # How older Windows programs print NaN and infinity.
        raise DentalScanError("has NaN or infinite coordinates; export it again")
    if b"," in joined:  # Spaces separate the numbers in every format, so a comma can only be a decimal mark.
        lines = joined.replace(b",", b".").split(b"\n")
    try:
        return np.loadtxt(lines, dtype, usecols=columns, ndmin=2, encoding="latin-1")
    except ValueError as error:
        word = re.search(r"string ('.{1,30}?') to", str(error))
        raise truncated(f"{word[1]} is not a number" if word else "a line has too few numbers") from error
