"""File names as the operating system wants them."""

import ntpath
import os
from pathlib import Path

PathLike = str | os.PathLike[str]
_WINDOWS_LIMIT = 230  # Folders stop at 248 characters there, and a temporary name may be longer than the real one.


def system_path(path: PathLike) -> Path:
    """`path` in a form that opens however long it is."""
    return Path(extended(ntpath.abspath(path))) if os.name == "nt" else Path(path)


def real_path(path: PathLike) -> Path:
    """The absolute path without links. A name that this system cannot hold is left for its reader to report."""
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        return Path(os.path.abspath(path))


def extended(path: str) -> str:
    """An absolute Windows path, with the prefix that lifts the length limit if it needs one."""
    if len(path) < _WINDOWS_LIMIT or path.startswith("\\\\?\\"):
        return path
    return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path
