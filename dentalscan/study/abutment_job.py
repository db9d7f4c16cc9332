"""Choosing an abutment for each case."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.mesh import concatenate
from dentalscan.segmentation.notation import COLOURS, parse_tooth
from dentalscan.study.job import Job, Point, Reader, Result, parsed_by
from dentalscan.tables import Row

if TYPE_CHECKING:
    from PIL.Image import Image

    from dentalscan.abutment.design import Design

_TITANIUM = (150, 155, 165)


def parse_size(text: str) -> tuple[float, float]:
    """A healing abutment's diameter and height in millimetres, from "5x4" or "4,5 x 3 mm"."""
    number = r"\s*(\d+(?:[.,]\d+)?)\s*(?:mm)?\s*"
    match = re.fullmatch(f"{number}[x*\N{MULTIPLICATION SIGN}]{number}", text.lower())
    if not match:
        raise DentalScanError(f"{text!r} is not a diameter and a height in millimetres, such as 5x4")
    diameter, height = (float(part.replace(",", ".")) for part in match.groups())
    return diameter, height


def _tooth(row: Row, column: str) -> int:
    """As people write a tooth, or as a spreadsheet formats its number: 36.00, for instance."""
    with suppress(DentalScanError):
        return parse_tooth(str(row.integer(column)))
    return parsed_by(parse_tooth)(row, column)


@dataclass(frozen=True, kw_only=True)
class AbutmentJob(Job):
    """Writes `<stem>-<tooth>.json` and the report `<stem>-<tooth>.html`. The options are `design_abutment`'s."""

    system: str | None = None
    series: str | None = None
    tooth: int | None = None
    antagonist: PathLike | None = None
    platform: Point | None = None
    axis: Point | None = None
    scan_body: PathLike | None = None
    healing_abutment: tuple[float, float] | None = None
    tissue_scan: PathLike | None = None
    retention: str = "cement"
    crown_material: str | None = None
    catalogue: PathLike | None = None
    rules: PathLike | None = None
    segmentation_weights: PathLike | None = None

    READERS: ClassVar[Mapping[str, Reader]] = {
        **Job.READERS,
        **dict.fromkeys(["system", "series"], Row.text),
        **dict.fromkeys(["retention", "crown_material"], parsed_by(str.lower)),
        **dict.fromkeys(["antagonist", "scan_body", "tissue_scan", "catalogue"], Row.path),
        **dict.fromkeys(["platform", "axis"], Row.point),
        "tooth": _tooth,
        "healing_abutment": parsed_by(parse_size),
    }
    ALIASES: ClassVar[Mapping[str, str]] = {
        **Job.ALIASES,
        **dict.fromkeys(["fdi", "tooth number", "tooth no", "tooth (fdi)"], "tooth"),
        **dict.fromkeys(["opposing jaw", "opposing scan", "opposing"], "antagonist"),
        "implant system": "system",
        "implant series": "series",
        "catalog": "catalogue",
    }
    FILE_OPTIONS = ("weights", "antagonist", "scan_body", "tissue_scan", "catalogue", "rules", "segmentation_weights")
    OVERVIEW_PREFIX = "abutment-"

    @property
    def variant(self) -> str:
        return f"abutment-{self.tooth or 'any'}"

    def main_files(self, stem: str) -> list[str]:
        return [f"{stem}-{self.tooth}.json", f"{stem}-{self.tooth}.html"]

    def run(self, scan: Path, folder: Path, stem: str) -> Result:
        from dentalscan.abutment.output import write_design
        from dentalscan.abutment.pipeline import design_abutment
        from dentalscan.abutment.report.record import to_record
        from dentalscan.abutment.ssa3d.prediction import SIZES

        if not (self.system and self.series):
            raise DentalScanError("needs the implant's system and series: give --system and --series, or such columns")
        design = design_abutment(scan, **self.options())
        write_design(design, folder, stem)
        record = to_record(design)
        summary = {name: record[name] for name in ("tooth", "system", "series")}
        for name in SIZES:
            summary |= {name: record[name]["mm"], f"{name}_source": record[name]["source"]}
        summary |= record["measurements"]
        summary["part"] = design.parts[0].part.label if design.parts else None
        headline = f"tooth {record['tooth']}: {design.summary}"
        return Result(summary, headline, tuple(design.warnings), lambda size: _draw(design, size))


def _draw(design: "Design", size: int) -> "Image":
    """The site from the cheek's side and above, with the first part in place."""
    from dentalscan.mesh.picture import framing, shade

    segmentation, site = design.case.segmentation, design.case.site
    near = np.linalg.norm(segmentation.mesh.centroids - site.centre, axis=1) < 30
    meshes, colours = [segmentation.mesh.submesh(near)], [COLOURS[segmentation.labels[near]]]
    if design.parts:
        meshes.append(design.part_mesh(design.parts[0].part))
        colours.append(np.full((len(meshes[-1].faces), 3), _TITANIUM))
    _, buccal, occlusal = site.axes
    camera = framing(site.centre + 14 * np.concatenate([site.axes, -site.axes]), buccal + occlusal, occlusal)
    return shade(concatenate(meshes), np.concatenate(colours), camera, size)
