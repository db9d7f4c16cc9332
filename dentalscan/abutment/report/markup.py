"""The pieces that a report's pages are made of. Users' text stays text in all of them."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

from PIL.Image import Image

from dentalscan.abutment.parts.demands import Check

PIXELS = 400  # across a picture
_MARKS = {"pass": "✓", "warn": "!", "fail": "✗", "not checked": "?"}


def reasons(checks: Iterable[Check]) -> str:
    """A list of verdicts, each as a sentence behind its mark."""
    items = []
    for check in checks:
        clause = f"not checked: {check.reason}" if check.status == "not checked" else check.reason
        mark = f'<b class="{check.status.replace(" ", "-")}" title="{check.status}">{_MARKS[check.status]}</b>'
        items.append(f"<li>{mark}{escape(clause[:1].upper() + clause[1:])}.</li>")
    return f'<ul class="reasons">{"".join(items)}</ul>'


def table(rows: Iterable[Sequence[str]]) -> str:
    """A table of text."""
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def figure(picture: str | Image, caption: str, style: str = "") -> str:
    """An SVG drawing or an image, which is embedded, over its caption."""
    if isinstance(picture, Image):
        encoded = io.BytesIO()
        picture.save(encoded, "JPEG", quality=90)
        picture = f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}">'
    return f'<figure class="{style}">{picture}<figcaption>{caption}</figcaption></figure>'


def side_by_side(*pieces: str) -> str:
    """Pieces in one row."""
    return f'<div class="row">{"".join(pieces)}</div>'
