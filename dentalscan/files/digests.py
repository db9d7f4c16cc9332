"""Telling whether two files have the same contents."""

import hashlib
from contextlib import suppress

from dentalscan.files.paths import PathLike, system_path


def file_digest(path: PathLike) -> str | None:
    """A file's SHA-256 in hexadecimal, or None if it is no readable file."""
    with suppress(OSError, ValueError):
        if system_path(path).is_file():
            with system_path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def text_digest(text: str) -> str:
    """A short name for any text, which is safe on any disk and does not give the text away."""
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:20]
