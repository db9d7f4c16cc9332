"""Writing files so that a reader finds the old one or the whole new one, never a part."""

import errno
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dentalscan.errors import DentalScanError, DiskFull
from dentalscan.files.paths import PathLike, system_path


@contextmanager
def explaining(path: PathLike, advice: str = "") -> Iterator[None]:
    """Turn a failure to write into an error for the user, which names `path`."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull.at(path) from error
        raise DentalScanError(f"{path}: cannot be written ({error.strerror or error}){advice}") from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden name to write to. That file takes the place of `path` if the block ends without an error."""
    target = system_path(path)
    temporary = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        with explaining(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write a whole file, making its folder if need be."""
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8, with the line ends as given."""
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: PathLike, value: Any) -> None:
    """Write indented JSON. NaN is refused, since other programs cannot read it."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
