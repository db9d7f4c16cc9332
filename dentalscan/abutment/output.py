"""A design's files."""

from pathlib import Path

from dentalscan.abutment.design import Design
from dentalscan.abutment.report.page import report_html
from dentalscan.abutment.report.record import to_record
from dentalscan.files.atomic import write_json, write_text
from dentalscan.files.paths import PathLike


def write_design(design: Design, folder: PathLike, stem: str) -> list[Path]:
    """Write `<stem>-<tooth>.json` and the report `<stem>-<tooth>.html`, and return their paths in that order."""
    record, report = (Path(folder) / f"{stem}-{design.case.site.tooth}{suffix}" for suffix in (".json", ".html"))
    write_text(report, report_html(design, stem))
    write_json(record, to_record(design))
    return [record, report]
