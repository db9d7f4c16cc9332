"""A case's scans, and the record of the files that a design rests on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from dentalscan.files.digests import file_digest
from dentalscan.files.paths import PathLike
from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh
from dentalscan.segmentation.result import Segmentation


@dataclass(frozen=True)
class InputFile:
    """A file's name without its folder, which may name the patient, and its SHA-256 digest if it can still be read."""

    name: str
    digest: str | None


@dataclass(frozen=True, eq=False)
class Scans:
    """The numbered jaw and, in its coordinates, the opposing jaw and the same jaw without its scan bodies.

    `inputs` has every file of the case by its role, such as "scan", "antagonist" or "scan_body".
    """

    segmentation: Segmentation
    antagonist: Mesh | None = None
    tissue_scan: Mesh | None = None
    inputs: Mapping[str, InputFile] = field(default_factory=dict)

    def name(self, role: str) -> str:
        """What a message calls one of the inputs."""
        return self.inputs[role].name if role in self.inputs else f"the {role.replace('_', ' ')}"


def input_files(**given: object) -> dict[str, InputFile]:
    """The record of those inputs that are files, or meshes that were read from files."""
    files: dict[str, PathLike] = {}
    for role, value in given.items():
        value = value.mesh if isinstance(value, Segmentation) else value
        if isinstance(path := getattr(value, "source", value), str | Path):
            files[role] = path
    return {role: InputFile(Path(path).name, file_digest(Path(path))) for role, path in files.items()}


def in_space_of(scan: Mesh, other: Mesh | None) -> Mesh | None:
    """Another mesh in a scan's coordinates: half a turn about z, if one file says LPS and the other RAS."""
    differ = other and scan.space and other.space and scan.space != other.space
    return other.transformed(LPS_TO_RAS) if other and differ else other
