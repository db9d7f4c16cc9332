"""A case's files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from dentalscan.abutment.design import Design
from dentalscan.abutment.report.page import report_html
from dentalscan.abutment.report.record import to_record
from dentalscan.abutment.restoration.restoration import SOLIDS
from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_json, write_text
from dentalscan.files.paths import PathLike
from dentalscan.files.publishing import Destination, publish
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import Mesh


def write_design(
    design: Design | Sequence[Design], folder: PathLike, stem: str, exports: Iterable[str] = ()
) -> list[Path]:
    """Write a JSON file for each implant, any solids, and one report, and return their paths in that order.

    Args:
        design: One design, or those of one scan.
        folder: It is made if need be.
        stem: The files are `<stem>-<tooth>.json` and, for instance, `<stem>-15-16.html`. If the stem is another
            scan's in that folder, they get another.
        exports: Any of "crown", "abutment" and "healing", for `<stem>-<tooth>-crown.stl` and so on. A solid that
            is not sound is left out; its `restoration.problem`, the JSON file and the report say why.

    Example::

        record, crown, report = write_design(design, "out", "lower", ["crown"])
    """
    designs = [design] if isinstance(design, Design) else design
    solids, _ = solids_of(designs, exports := check_exports(exports))
    teeth = "-".join(map(str, sorted(each.tooth for each in designs)))

    def write(destination: Destination) -> None:
        write_text(
            destination.folder / f"{destination.stem}-{teeth}.html",
            report_html(designs, destination.stem, laboratory=bool(exports)),
        )
        for each in designs:
            write_json(destination.folder / f"{destination.stem}-{each.tooth}.json", to_record(each))
        for name, mesh in solids.items():
            write_mesh(destination.folder / f"{destination.stem}-{name}.stl", mesh)

    identity, chosen = designs[0].case.segmentation.mesh.identity, any(each.is_edited for each in designs)
    paths = publish(folder, stem, identity, f"design-{teeth}", write, corrected=chosen)
    return sorted(paths, key=lambda path: [".json", ".stl", ".html"].index(path.suffix))


def check_exports(exports: Iterable[str]) -> list[str]:
    """The kinds of solid that were asked for, each once."""
    kinds = list(
        dict.fromkeys(kind.strip().lower() for kind in (exports.split(",") if isinstance(exports, str) else exports))
    )
    if unknown := [kind for kind in kinds if kind not in SOLIDS]:
        raise DentalScanError(f"{unknown[0]!r} cannot be exported; use {', '.join(SOLIDS)}")
    return kinds


def solids_of(designs: Sequence[Design], kinds: Sequence[str]) -> tuple[dict[str, Mesh], list[str]]:
    """The solids by the ends of their files' names, with the scan's unit and space, and why any is lacking."""
    solids, problems = {}, []
    for design in designs:
        for kind in kinds:
            try:
                mesh = design.restoration.mesh(kind)
            except DentalScanError as error:
                problems.append(f"No {kind} file was written, since {error}.")
                continue
            scan = design.case.segmentation.mesh
            solids[f"{design.tooth}-{kind}"] = replace(scan, vertices=mesh.vertices, faces=mesh.faces, source=None)
    return solids, problems
