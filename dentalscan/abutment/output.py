"""A case's files."""

from collections.abc import Sequence
from pathlib import Path

from dentalscan.abutment.design import Design
from dentalscan.abutment.report.page import report_html
from dentalscan.abutment.report.record import to_record
from dentalscan.files.atomic import write_json, write_text
from dentalscan.files.paths import PathLike
from dentalscan.files.publishing import Place, publish


def write_design(design: Design | Sequence[Design], folder: PathLike, stem: str) -> list[Path]:
    """Write `<stem>-<tooth>.json` for each implant and then one report, such as `<stem>-15-16.html`.

    Returns the paths in that order. If `stem` is another scan's in that folder, the files get another.
    """
    designs = [design] if isinstance(design, Design) else design
    teeth = "-".join(map(str, sorted(each.tooth for each in designs)))

    def write(place: Place) -> None:
        write_text(place.folder / f"{place.stem}-{teeth}.html", report_html(designs, place.stem))
        for each in designs:
            write_json(place.folder / f"{place.stem}-{each.tooth}.json", to_record(each))

    identity, chosen = designs[0].case.segmentation.mesh.identity, any(each.choice for each in designs)
    paths = publish(folder, stem, identity, f"design-{teeth}", write, corrected=chosen)
    return sorted(paths, key=lambda path: path.suffix == ".html")
