"""The summary, the table of teeth and the contact sheet, in which a case has the same number."""

import os
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from dentalscan.files.tables import write_table
from dentalscan.mesh.render.picture import PAPER, save_picture
from dentalscan.study.assignment import THUMBNAIL_SIZE
from dentalscan.study.outcome import Outcome

_ACROSS = 6  # cases in a row of the contact sheet
_DOWN = 8  # rows on a page
_CAPTION = 64  # pixels under a picture
_GAP = 12  # pixels between pictures
_LETTERS = 46  # in a line of a caption
_INK, _FAINT, _RED, _PALE_RED = (30, 34, 42), (95, 100, 110), (170, 30, 30), (253, 238, 238)


def without_folders(outcome: Outcome, files: Sequence[Path], out: Path) -> Outcome:
    """An outcome fit to be passed on. It gives the files that it speaks of by name alone, since their folders often
    bear a patient's name."""
    names = {str(form): path.name for path in files for form in (path, path.absolute())} | {f"{out}{os.sep}": ""}

    def shorten(text: str) -> str:
        for path in sorted(names, key=len, reverse=True):
            text = text.replace(path, names[path])
        return text

    warnings = tuple(map(shorten, outcome.warnings))
    return replace(outcome, scan=Path(outcome.scan.name), message=shorten(outcome.message), warnings=warnings)


def write_summary(path: Path, outcomes: Sequence[Outcome]) -> None:
    """One row a case. It can be given as a case list too."""
    rows = (
        {
            "case": number,
            "name": outcome.name,
            "scan": outcome.scan.name,
            "status": "failed" if outcome.status == "failed" else "done",
            "warnings": " | ".join(outcome.warnings),
            "error": outcome.message if outcome.status == "failed" else None,
            **outcome.summary,
        }
        for number, outcome in enumerate(outcomes, 1)
    )
    columns = {column: None for outcome in outcomes for column in outcome.summary}
    write_table(path, ["case", "name", "scan", "status", *columns, "warnings", "error"], rows)


def write_teeth(path: Path, outcomes: Sequence[Outcome]) -> None:
    """One row a tooth."""
    rows = [
        {"case": number, "name": outcome.name, **tooth}
        for number, outcome in enumerate(outcomes, 1)
        for tooth in outcome.teeth
    ]
    write_table(path, list(rows[0]), rows)


def write_contact_sheet(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Pages of 48 cases: `path`, then the same name ending in -page-02, -page-03 and so on."""
    width, height = THUMBNAIL_SIZE + _GAP, THUMBNAIL_SIZE + _CAPTION + _GAP
    for page, first in enumerate(range(0, len(outcomes), _ACROSS * _DOWN), 1):
        shown = outcomes[first : first + _ACROSS * _DOWN]
        size = (min(len(shown), _ACROSS) * width + _GAP, -(-len(shown) // _ACROSS) * height + _GAP)
        sheet = Image.new("RGB", size, (232, 234, 238))
        for index, outcome in enumerate(shown):
            row, column = divmod(index, _ACROSS)
            sheet.paste(_tile(first + index + 1, outcome), (_GAP + column * width, _GAP + row * height))
        save_picture(path if page == 1 else path.with_stem(f"{path.stem}-page-{page:02}"), sheet)


def _tile(number: int, outcome: Outcome) -> Image.Image:
    failed = outcome.status == "failed"
    tile = Image.new("RGB", (THUMBNAIL_SIZE, THUMBNAIL_SIZE + _CAPTION), _PALE_RED if failed else PAPER)
    draw, font = ImageDraw.Draw(tile), ImageFont.load_default(13)
    if outcome.thumbnail:
        with Image.open(outcome.thumbnail) as thumbnail:
            tile.paste(thumbnail)
    name = _printable(outcome.name)
    heading = f"{number}  {name if len(name) <= 30 else f'{name[:13]}...{name[-14:]}'}"
    draw.text((8, THUMBNAIL_SIZE + 2), heading, _INK, ImageFont.load_default(16))
    message = _printable(outcome.message.replace(f"{outcome.scan}: ", ""))
    lines = "\n".join(textwrap.wrap(message, _LETTERS, max_lines=16 if failed else 2))
    draw.multiline_text((8, 12 if failed else THUMBNAIL_SIZE + 24), lines, _RED if failed else _FAINT, font)
    return tile


def _printable(text: str) -> str:
    """Pillow's own font has only ASCII: accents are dropped and other letters become question marks."""
    parts = unicodedata.normalize("NFKD", text.replace("Ø ", "dia. "))
    return "".join(part for part in parts if not unicodedata.combining(part)).encode("ascii", "replace").decode()
