"""Telling whether a stored result would come out the same if it were made again."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import dentalscan
from dentalscan.errors import DentalScanError
from dentalscan.files.digests import file_digest
from dentalscan.files.ledger import Ledger
from dentalscan.mesh.io.reading import read_mesh_file
from dentalscan.resources import RESOURCES
from dentalscan.study.cases import StudyCase

_PACKAGE = Path(dentalscan.__file__).parent
_SHIPPED = (".safetensors", ".csv", ".toml", ".npz", ".json")


class Keys:
    """A case's key changes with its scan, its options, the files that they name, and DentalScan itself."""

    def __init__(self) -> None:
        self._program = program_digest()
        self._digest = cache(file_digest)

    def of(self, case: StudyCase) -> str | None:
        """None if the scan cannot be read."""
        files = {name: self._digest(path) for name, path in {"scan": case.scan, **case.job.files()}.items()}
        key = hashlib.sha256(ascii((self._program, case.job.options() | files)).encode()).hexdigest()
        return key if files["scan"] else None


def corrected_files(ledger: Ledger, result: Mapping[str, Any]) -> list[str] | None:
    """Those of a stored result's files that a person has corrected since. None if any is lost or damaged."""
    digests = {name: file_digest(ledger.out / name) for name in result["files"]}
    changed = [name for name in digests if digests[name] != result["files"][name]]
    superseded = result.get("superseded", {}).items()
    is_sound = all((name, digests[name]) in superseded or _is_whole_mesh(ledger.out / name) for name in changed)
    return changed if is_sound else None


def _is_whole_mesh(path: Path) -> bool:
    try:
        read_mesh_file(path)
    except DentalScanError:
        return False
    return True


def program_digest() -> str:
    """Changes with DentalScan's code, weights or catalogues, which its version number need not."""
    shipped = (path for path in RESOURCES.rglob("*") if path.suffix in _SHIPPED)
    digests = sorted(str(file_digest(path)) for path in (*_PACKAGE.rglob("*.py"), *shipped))
    return hashlib.sha256("".join(digests).encode()).hexdigest()
