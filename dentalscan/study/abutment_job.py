"""Choosing an abutment for each case."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.files.tables import Row
from dentalscan.study.job import CaseResult, Job, Point, Reader, parsed_by
from dentalscan.teeth.notation import parse_tooth

if TYPE_CHECKING:
    from dentalscan.abutment.design import Design


def parse_size(text: str) -> tuple[float, float]:
    """A healing abutment's diameter and height in millimetres, from "5x4" or "4,5 x 3 mm"."""
    number = r"\s*(\d+(?:[.,]\d+)?)\s*(?:mm)?\s*"
    match = re.fullmatch(f"{number}[x*\N{MULTIPLICATION SIGN}]{number}", text.lower())
    if not match:
        raise DentalScanError(f"{text!r} is not a diameter and a height in millimetres, such as 5x4")
    diameter, height = (float(part.replace(",", ".")) for part in match.groups())
    return diameter, height


def parse_teeth(text: str) -> tuple[int, ...]:
    """FDI numbers from "36", "LL6" or "15, 16"."""
    with suppress(DentalScanError):
        return (parse_tooth(text),)
    return tuple(parse_tooth(word) for word in re.split(r"\s*(?:[,;+&/]|\band\b)\s*|\s+", text.strip()))


def parse_probes(text: str) -> tuple[str, ...]:
    """One probe depth for each tooth, from "lingual:3" or "buccal:2,5; palatal:3"."""
    from dentalscan.abutment.implant.sources.probe import parse_probe

    probes = map(parse_probe, re.split(r"[,;]\s*(?=[A-Za-z])", text))
    return tuple(f"{probe.side}:{probe.mm:g}" for probe in probes)


def _teeth(row: Row, column: str) -> int | tuple[int, ...]:
    """As people write teeth, or as a spreadsheet formats one's number: 36.00, for instance."""
    with suppress(DentalScanError):
        return parse_tooth(str(row.integer(column)))
    teeth = parsed_by(parse_teeth)(row, column)
    return teeth[0] if len(teeth) == 1 else teeth


def _scan_body_axis(text: str) -> str:
    from dentalscan.abutment.implant.sources.library import parse_axis

    return parse_axis(text)


@dataclass(frozen=True, kw_only=True)
class AbutmentJob(Job):
    """Writes `<stem>-<tooth>.json` for each implant, and one report. The options are `design_abutment`'s,
    and `exports` is `write_design`'s.

    With no `tooth`, every implant that the scan shows is designed.
    """

    system: str | None = None
    series: str | None = None
    tooth: int | Sequence[int] | None = None
    antagonist: PathLike | None = None
    platform: Point | Sequence[Point] | None = None
    axis: Point | Sequence[Point] | None = None
    scan_body: PathLike | None = None
    scan_body_axis: str | None = None
    implant_positions: PathLike | None = None
    healing_abutment: tuple[float, float] | Sequence[tuple[float, float]] | None = None
    probe: str | Sequence[str] | None = None
    tissue_scan: PathLike | None = None
    interface: PathLike | None = None
    exports: Sequence[str] = ()
    retention: str | None = None
    crown_material: str | None = None
    catalogue: PathLike | None = None
    rules: PathLike | None = None
    segmentation_weights: PathLike | None = None

    READERS: ClassVar[Mapping[str, Reader]] = {
        **Job.READERS,
        **dict.fromkeys(["system", "series"], Row.text),
        **dict.fromkeys(["retention", "crown_material"], parsed_by(str.lower)),
        **dict.fromkeys(
            ["antagonist", "scan_body", "implant_positions", "tissue_scan", "interface", "catalogue"], Row.path
        ),
        **dict.fromkeys(["platform", "axis"], Row.point),
        "tooth": _teeth,
        "exports": lambda row, column: tuple(re.split(r"[\s,;+]+", row.text(column).lower())),
        "probe": parsed_by(parse_probes),
        "scan_body_axis": parsed_by(_scan_body_axis),
        "healing_abutment": parsed_by(parse_size),
    }
    ALIASES: ClassVar[Mapping[str, str]] = {
        **Job.ALIASES,
        **dict.fromkeys(["fdi", "teeth", "tooth number", "tooth no", "tooth (fdi)"], "tooth"),
        **dict.fromkeys(["opposing jaw", "opposing scan", "opposing"], "antagonist"),
        "implant system": "system",
        "implant series": "series",
        "catalog": "catalogue",
        "export": "exports",
        "probe depth": "probe",
        "construction info": "implant_positions",
    }
    FILE_OPTIONS = (
        *("weights", "antagonist", "scan_body", "implant_positions", "tissue_scan"),
        *("interface", "catalogue", "rules", "segmentation_weights"),
    )
    OVERVIEW_PREFIX = "abutment-"

    @property
    def variant(self) -> str:
        return f"abutment-{'-'.join(map(str, self._teeth)) or 'any'}"

    @property
    def _teeth(self) -> tuple[int, ...]:
        return () if self.tooth is None else tuple(sorted(np.ravel(self.tooth).tolist()))

    def files(self) -> dict[str, Path]:
        """The files that options name, and the mesh that a library's config names."""
        from dentalscan.abutment.implant.sources.exocad import read_library_config

        files = super().files()
        if self.scan_body and str(self.scan_body).lower().endswith(".xml"):
            with suppress(DentalScanError):  # The case itself will report it.
                files["scan_body_mesh"] = read_library_config(files["scan_body"])[0]
        return files

    def run(self, scan: Path, folder: Path, stem: str) -> CaseResult:
        from dentalscan.abutment.output import check_exports, solids_of, write_design
        from dentalscan.abutment.pipeline import design_abutment
        from dentalscan.abutment.report.pictures import parts_picture

        options = self.options()
        exports = check_exports(options.pop("exports"))
        options["tooth"] = "all" if self.tooth is None else np.ravel(self.tooth).tolist()
        designs = cast("tuple[Design, ...]", design_abutment(scan, **options))
        write_design(designs, folder, stem, exports)
        rows = [_summary(design) for design in designs]
        summary = rows[0] if len(rows) == 1 else {name: _joined([row[name] for row in rows]) for name in rows[0]}
        headline = "; ".join(f"tooth {design.tooth}: {design.summary}" for design in designs)
        prefix = "{}: " if len(designs) > 1 else ""
        warnings = tuple(prefix.format(design.tooth) + warning for design in designs for warning in design.warnings)
        return CaseResult(
            summary, headline, (*warnings, *solids_of(designs, exports)[1]), lambda size: parts_picture(designs, size)
        )


def _summary(design: "Design") -> dict[str, Any]:
    from dentalscan.abutment.report.record import to_record
    from dentalscan.abutment.ssa3d.prediction import SIZES

    record = to_record(design)
    summary = {name: record[name] for name in ("tooth", "system", "series")}
    for name in SIZES:
        summary |= {name: record[name]["mm"], f"{name}_source": record[name]["source"]}
    summary |= record["measurements"] | {"part": design.chosen and design.chosen.part.label}
    return summary | {name: record[name] for name in ("retention", "screw_access")}


def _joined(values: Sequence[Any]) -> str:
    """One cell for several implants, in the order of their teeth."""
    return " | ".join("" if value is None else str(value) for value in values)
