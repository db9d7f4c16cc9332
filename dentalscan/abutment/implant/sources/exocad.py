"""exocad's XML files: a library's `config.xml`, and the implants of a `.constructionInfo`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from dentalscan.abutment.pose import ImplantPose
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike, system_path
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import transform_points
from dentalscan.teeth.notation import parse_tooth

MAX_BYTES = 50_000_000
_RIGID_WITHIN = 1e-3


@dataclass(frozen=True, eq=False)
class RecordedPositions:
    """The implants that a laboratory's file records, by tooth, in millimetres.

    Each has two poses if the file carries a matrix to the scan's coordinates, since the format does not say which way
    that matrix goes. The scan decides.
    """

    name: str
    poses: Mapping[int, tuple[ImplantPose, ...]]

    def transformed(self, matrix: np.ndarray) -> "RecordedPositions":
        """The same after a rigid 4 x 4 motion of the scan."""
        poses = {tooth: tuple(_moved(pose, matrix) for pose in each) for tooth, each in self.poses.items()}
        return replace(self, poses=poses)


def read_construction_info(path: PathLike) -> RecordedPositions:
    """The platform and axis of every implant in a `.constructionInfo` file."""
    root, name = _read_xml(path), Path(path).name
    to_scan = _matrix(path, root.find("MatrixToScanDataFiles"))
    motions = [np.eye(4)] if np.allclose(to_scan, np.eye(4), atol=1e-6) else [to_scan, np.linalg.inv(to_scan)]
    poses: dict[int, tuple[ImplantPose, ...]] = {}
    for entry in root.iterfind("Teeth/Tooth[MatrixImplantGeometry]"):
        try:
            tooth = parse_tooth(entry.findtext("Number", ""))
        except DentalScanError as error:
            raise DentalScanError(f"{path}: {error}") from None
        if tooth in poses:
            raise DentalScanError(f"{path}: has two implants at {tooth}")
        matrix = _matrix(path, entry.find("MatrixImplantGeometry"))
        mark, _, axis = unit(matrix[:3, :3].T)
        pose = ImplantPose(matrix[:3, 3], axis, "entered", basis=f"the laboratory's file {name}", mark=mark)
        poses[tooth] = tuple(_moved(pose, motion) for motion in motions)
    if not poses:
        raise DentalScanError(f"{path}: records no implant; give the .constructionInfo that exocad wrote for this case")
    return RecordedPositions(name, poses)


def read_library_config(path: PathLike) -> tuple[Path, np.ndarray | None]:
    """The scan body's mesh that a library's `config.xml` names, and its axis if the file gives one."""
    root = _read_xml(path)
    names = {text.casefold(): text for text in _texts(root, "MarkerFilename")}
    if not names:
        raise DentalScanError(f"{path}: names no scan body (MarkerFilename); give the library's config.xml or its STL")
    if len(names) > 1:
        raise DentalScanError(f"{path}: names several scan bodies ({', '.join(names.values())}); give the one you used")
    if any(_number(path, "ReferenceHeightOffset", text) for text in _texts(root, "ReferenceHeightOffset")):
        raise DentalScanError(
            f"{path}: has a ReferenceHeightOffset, so its platform's height is not certain; "
            "ask for a library file whose origin is at the platform"
        )
    (name,) = names.values()
    if name.lower().endswith(".sdfa"):
        raise DentalScanError(f"{path}: its scan body {name} is encrypted; ask the library's maker for the STL")
    axis = root.find(".//AxisOcclusal")
    direction = None if axis is None else np.array([_number(path, "AxisOcclusal", axis.findtext(c)) for c in "xyz"])
    return _beside(Path(path), name), direction if direction is not None and direction.any() else None


def _beside(config: Path, name: str) -> Path:
    """The file that a library names, as Windows would find it: whatever its letter case and its slashes."""
    found = config.parent
    for part in name.replace("\\", "/").split("/"):
        entries = {entry.name.casefold(): entry.name for entry in found.iterdir()} if found.is_dir() else {}
        if not (entry := (entries | {".": ".", "..": ".."}).get(part.casefold())):
            raise DentalScanError(f"{config}: its scan body {name} is not beside it; copy the library's whole folder")
        found /= entry
    return found


def _read_xml(path: PathLike) -> ElementTree.Element:
    try:
        if system_path(path).stat().st_size <= MAX_BYTES:
            return ElementTree.parse(system_path(path)).getroot()
    except OSError as error:
        raise DentalScanError(f"{path}: cannot be read ({error.strerror})") from error
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # The last two are for its encoding.
        raise DentalScanError(f"{path}: is not one of exocad's XML files ({error})") from None
    raise DentalScanError(f"{path}: is larger than {MAX_BYTES // 10**6} MB, the limit for an XML file")


def _texts(root: ElementTree.Element, tag: str) -> list[str]:
    return [text for element in root.iter(tag) if (text := (element.text or "").strip())]


def _number(path: PathLike, name: str, text: str | None) -> float:
    try:
        if np.isfinite(number := float((text or "").replace(",", "."))):
            return number
    except ValueError:
        pass
    raise DentalScanError(f"{path}: {name} has {text!r} where a number belongs")


def _matrix(path: PathLike, element: ElementTree.Element | None) -> np.ndarray:
    """A rigid 4 x 4 matrix for column vectors. exocad writes them for row vectors."""
    if element is None:
        return np.eye(4)
    matrix = np.array([[_number(path, element.tag, element.findtext(f"_{r}{c}")) for r in range(4)] for c in range(4)])
    if not np.allclose(matrix[:3, :3].T @ matrix[:3, :3], np.eye(3), atol=_RIGID_WITHIN):
        raise DentalScanError(f"{path}: {element.tag} is not a rigid motion")
    return np.vstack([matrix[:3], [0, 0, 0, 1]])


def _moved(pose: ImplantPose, matrix: np.ndarray) -> ImplantPose:
    assert pose.mark is not None
    axis, mark = unit(np.array([pose.axis, pose.mark]) @ matrix[:3, :3].T)
    return replace(pose, platform=transform_points(matrix, pose.platform), axis=axis, mark=mark)
