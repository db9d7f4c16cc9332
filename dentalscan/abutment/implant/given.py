"""The source of the implants' positions, from the keywords that a user gives."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dentalscan.abutment.implant.position import PositionSource, PositionSources
from dentalscan.abutment.implant.sources.exocad import read_construction_info
from dentalscan.abutment.implant.sources.healing_abutment import HealingAbutment
from dentalscan.abutment.implant.sources.library import Library, load_library
from dentalscan.abutment.implant.sources.probe import parse_probe
from dentalscan.abutment.pose import entered_pose
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.mesh import Mesh

Size = tuple[float, float]
ProbeDepth = str | tuple[str, float]


def position_sources(
    teeth: Sequence[int],
    *,
    platform: ArrayLike | None = None,
    axis: ArrayLike | None = None,
    scan_body: PathLike | Mesh | None = None,
    scan_body_axis: str | None = None,
    implant_positions: PathLike | None = None,
    healing_abutment: Size | Sequence[Size] | None = None,
    probe: ProbeDepth | Sequence[ProbeDepth] | None = None,
    scale: float = 1.0,
) -> PositionSources:
    """Check and read what was given. A list has an entry for each of the `teeth`. A platform is in `scale` mm."""
    if (platform is None) != (axis is None):
        raise DentalScanError("the platform and the axis go together: give both or neither")
    if scan_body_axis is not None and scan_body is None:
        raise DentalScanError("the scan body's axis goes with its library file")
    if sum(given is not None for given in (platform, scan_body, implant_positions, healing_abutment, probe)) > 1:
        raise DentalScanError(
            "give only one of these: a scan body, a laboratory's file, a healing abutment, a probe depth, "
            "or a platform and axis"
        )
    if scan_body is not None:
        return load_library(scan_body, scan_body_axis)
    if implant_positions is not None:
        return read_construction_info(implant_positions)
    if healing_abutment is not None:
        sizes = [_healing_abutment(size) for size in _entries(healing_abutment)]
        return sizes[0] if len(sizes) == 1 else _by_tooth(teeth, sizes, "healing abutment's size")
    if probe is not None:
        return _by_tooth(teeth, [parse_probe(depth) for depth in _entries(probe)], "probe depth")
    if platform is None:
        return None
    if len(platforms := _entries(platform)) != len(axes := _entries(axis)):
        raise DentalScanError("give as many axes as platforms")
    poses = [entered_pose(*pair) for pair in zip(platforms, axes, strict=True)]
    return _by_tooth(teeth, [replace(pose, platform=pose.platform * scale) for pose in poses], "platform and axis")


def source_files(sources: PositionSources, given: Mapping[str, Any]) -> dict[str, Any]:
    """The files behind the keywords that were `given` to `position_sources`, by their role in the record."""
    if not isinstance(sources, Library):
        return {"implant_positions": given.get("implant_positions")}
    is_config = sources.file and Path(given["scan_body"]) != sources.file
    return {
        "scan_body": sources.file or given["scan_body"],
        "library_config": given["scan_body"] if is_config else None,
    }


def _entries(given: Any) -> list[Any]:
    """A list of values as it is, and one value, which may be a pair or a point, as a list of one."""
    is_list = isinstance(given, list | tuple | np.ndarray) and len(given) > 0
    if is_list and all(isinstance(entry, list | tuple | np.ndarray) or ":" in str(entry) for entry in given):
        return list(given)
    return [given]


def _by_tooth(teeth: Sequence[int], sources: Sequence[PositionSource], name: str) -> PositionSources:
    if len(sources) != max(len(teeth), 1):
        raise DentalScanError(f"give one {name} for each tooth that is named, in the same order")
    return dict(zip(teeth, sources, strict=True)) if teeth else sources[0]


def _healing_abutment(size: Any) -> HealingAbutment:
    try:
        diameter, height = map(float, size)
    except (TypeError, ValueError):
        raise DentalScanError("a healing abutment's size is its diameter and height in mm, such as 5x4") from None
    return HealingAbutment(diameter, height)
