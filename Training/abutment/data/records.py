"""A clinic's own cases: a CSV of scans, prompts and the parts that were chosen."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dentalscan.abutment.case import find_cases
from dentalscan.abutment.parts.catalogue import ALIASES, read_part
from dentalscan.abutment.prescription import Prescription
from dentalscan.abutment.scans import Scans
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.abutment.ssa3d.prompts import implant_text
from dentalscan.errors import DentalScanError
from dentalscan.files.tables import Row, read_table
from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import jaw_of
from Training.abutment.data.examples import Label
from Training.segmentation.data.patients import split_by_patient

_REQUIRED = ("scan", "tooth", "system", "series", *SIZES)


@dataclass(frozen=True)
class ClinicCase:
    """One row of the CSV: a scan, the part that was chosen for it, and whose it is."""

    scan: Path
    label: Label
    patient: str = field(repr=False)

    def cases(self) -> Iterator[tuple[Segmentation, Site, Label]]:
        yield *predicted_gap(self.scan, self.label.tooth), self.label


def predicted_gap(scan: Path | Mesh, tooth: int) -> tuple[Segmentation, Site]:
    """Segment a scan and find a site in it, as designing an abutment does."""
    from dentalscan.segmentation.pipeline import segment

    (case,) = find_cases(Scans(segment(scan)), Prescription((tooth,)))
    return case.segmentation, case.site


def read_records(table: Path) -> list[ClinicCase]:
    """The rows of a CSV. A row that cannot be understood stops everything, before any scan is read."""
    records = [_record(row) for row in read_table(table, _REQUIRED, ["patient"], ALIASES)]
    if not records:
        raise DentalScanError(f"{table}: lists no cases")
    return records


def split_records(records: list[ClinicCase], share: float) -> tuple[list[ClinicCase], list[ClinicCase]]:
    """Training and validation records, with each patient on one side."""
    names = [Path(f"{record.patient}.scan") for record in records]
    held_out = set(split_by_patient(names, share)[1])
    pairs = list(zip(records, names, strict=True))
    return [r for r, name in pairs if name not in held_out], [r for r, name in pairs if name in held_out]


def _record(row: Row) -> ClinicCase:
    tooth = row.integer("tooth") or 0
    try:
        jaw_of(tooth)
    except DentalScanError as error:
        raise row.error(str(error)) from None
    part = read_part(row)
    label = Label(tooth, implant_text(part.system, part.series), [getattr(part, size) for size in SIZES])
    # Without a patient column, "ann/upper.stl" and "ann_lower.stl" are both the patient "ann".
    patient = row.text("patient") or row.text("scan").rsplit(".", 1)[0]
    return ClinicCase(row.path("scan").resolve(), label, patient.casefold().replace("\\", "_").replace("/", "_"))
