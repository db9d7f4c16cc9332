"""A case's report, for the patient's record. It needs no other file and no network."""

import base64
import io
from collections.abc import Iterable, Sequence
from datetime import date
from html import escape

from PIL.Image import Image

from dentalscan import __version__
from dentalscan.abutment.design import Design
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.report import rows
from dentalscan.abutment.report.drawing import COLOURS, VIEWS, rim_svg, section_svg
from dentalscan.abutment.report.pictures import arch_picture, rim_picture
from dentalscan.abutment.words import listed, side_name
from dentalscan.segmentation.notation import tooth_name

_STYLE = """
@page { margin: 11mm }
body { font: 8.5pt/1.3 Arial, Helvetica, sans-serif; color: #111; max-width: 186mm; margin: 4mm auto;
  overflow-wrap: anywhere }
h1 { font-size: 15pt; margin: 0 } h2 { font-size: 12pt; margin: 4mm 0 1mm; border-bottom: 0.3mm solid #111 }
h3 { font-size: 9pt; margin: 3mm 0 1mm } h2, h3 { break-after: avoid } p, ul { margin: 1mm 0 } ul { padding-left: 5mm }
table { border-collapse: collapse; width: 100% }
td { padding: 0.3mm 2mm 0.3mm 0; border-top: 0.2mm solid #ddd; vertical-align: top; overflow-wrap: break-word }
.answer { font-size: 12pt; font-weight: bold; margin: 2mm 0 0 } .quiet, figcaption, footer { color: #555 }
.row { display: flex; gap: 5mm; break-inside: avoid } .row > * { flex: 1; min-width: 0 } .row > .wide { flex: 1.6 }
figure { margin: 2mm 0 0 } figcaption, footer { font-size: 7.5pt } tr, li { break-inside: avoid }
svg, img { display: block; width: 100%; border: 0.2mm solid #ccc; box-sizing: border-box }
.reasons { columns: 2; column-gap: 5mm; list-style: none; padding: 0 }
.reasons li { padding-left: 4mm; text-indent: -4mm }
.reasons b { display: inline-block; width: 4mm; text-indent: 0 }
.warnings { background: #fff6e0; border-left: 1mm solid #d99100; padding: 1mm 2mm 1mm 6mm }
.warn { color: #8a5a00 } .fail { color: #b01818 } .not-checked { color: #555 } .pass { color: #14663f }
section + section { break-before: page } footer { margin-top: 4mm; border-top: 0.2mm solid #999; break-inside: avoid }
"""
_MARKS = {"pass": "✓", "warn": "!", "fail": "✗", "not checked": "?"}
_ALTERNATIVES = 2
_PIXELS = 400
_DIGEST_SHOWN = 16  # characters


def report_html(designs: Design | Sequence[Design], title: str = "", day: date | None = None) -> str:
    """The page for one implant or several. `title` names the case and is shown as text; `day` is today by default."""
    designs = [designs] if isinstance(designs, Design) else designs
    prescription = designs[0].case.prescription
    heading = f"Abutment{'s' if len(designs) > 1 else ''} for {listed(design.tooth for design in designs)}"
    facts = {
        "Case": title,
        "Date": (day or date.today()).isoformat(),
        "Implant": prescription.system and f"{prescription.system} {prescription.series}",
        "Crown material": f"{prescription.crown_material}, {prescription.crown_thickness:g} mm thick",
    }
    line = " · ".join(f"{name}: <b>{escape(value)}</b>" for name, value in facts.items() if value)
    overview = _table([str(design.tooth), design.summary] for design in designs) if len(designs) > 1 else ""
    arch = _figure(_image(arch_picture(designs, _PIXELS), "The arch"), "The arch, with a ring round each implant.")
    files = [
        [role.replace("_", " ").capitalize(), file.name, f"SHA-256 {(file.digest or 'unknown')[:_DIGEST_SHOWN]}"]
        for role, file in designs[0].case.inputs.items()
    ]
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(f"{heading} {title}")}</title><style>{_STYLE}</style></head>
<body><h1>{heading}</h1><p>{line}</p>{overview}
{"".join(_implant(design, arch if design is designs[0] else "") for design in designs)}
{f"<h3>Files used</h3>{_table(files)}" if files else ""}
<footer><p>{escape(" ".join(rows.notes(designs)))} Made with DentalScan {__version__}.</p></footer>
</body></html>
"""


def _implant(design: Design, arch: str) -> str:
    rim, tooth = design.measurements.rim, design.tooth
    caption = "The site along the implant's axis, with the mucosal rim in blue." if rim else "The site."
    pictures = [arch, _figure(_image(rim_picture(design, _PIXELS), "The site"), caption)]
    if rim and design.pose:
        caption = "The mucosa's height above the platform all the way round, in mm. The green line is the margin."
        pictures.append(_figure(rim_svg(design), caption, "wide"))
    sections = (
        _figure(section_svg(design, view), f"Section from {' to '.join(side_name(s, tooth) for s in sides)}, in mm.")
        for view, sides in VIEWS.items()
    )
    legend = ", ".join(f'<b style="color: {colour}">{name}</b>' for name, colour in COLOURS.items())
    sizes = [*rows.size_rows(design), *rows.implant_rows(design), *rows.prediction_rows(design)]
    warnings = "".join(f"<li>{escape(warning)}</li>" for warning in design.warnings)
    return f"""<section><h2>{tooth}, {tooth_name(tooth).lower()}</h2>
{_answer(design)}
{f'<h3>Warnings</h3><ul class="warnings">{warnings}</ul>' if warnings else ""}
<div class="row">{"".join(pictures)}</div><div class="row">{"".join(sections)}</div><p class="quiet">{legend}</p>
<div class="row"><div><h3>Sizes that the site calls for</h3>{_table(sizes)}{_alternatives(design)}</div>
<div><h3>Measurements</h3>{_table(rows.measurement_rows(design))}</div></div></section>"""


def _answer(design: Design) -> str:
    """The chosen part and why it suits, or the nearest part and why it does not."""
    answer = f'<p class="answer">{escape(design.summary)}</p>'
    if design.chosen is None:
        nearest = design.rejected[:1]
        return answer + "".join(f"<p>Nearest: {escape(each.part.label)}</p>{_reasons(each)}" for each in nearest)
    kind = "Recommended abutment" if design.chosen is design.parts[0] else "Chosen abutment"
    why = "as prescribed"
    if design.case.prescription.retention is None:
        why = (
            "which leaves no cement under the mucosa" if design.retention == "screw" else "since a screw suits it less"
        )
    return f"{answer}<p>{kind}, for a {design.retention}-retained crown, {why}.</p>{_reasons(design.chosen)}"


def _reasons(ranked: RankedPart) -> str:
    items = (
        f'<li><b class="{check.status.replace(" ", "-")}" title="{check.status}">{_MARKS[check.status]}</b>'
        f"{'Not checked: ' + escape(check.reason) if check.status == 'not checked' else _sentence(check.reason)}.</li>"
        for check in ranked.checks
    )
    return f'<ul class="reasons">{"".join(items)}</ul>'


def _alternatives(design: Design) -> str:
    others = [ranked for ranked in design.parts if ranked is not design.chosen][:_ALTERNATIVES]
    return f"<h3>Other abutments that fit</h3>{_table([ranked.part.label] for ranked in others)}" if others else ""


def _sentence(clause: str) -> str:
    return escape(clause[:1].upper() + clause[1:])


def _table(table: Iterable[Sequence[str]]) -> str:
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in table)
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _figure(picture: str, caption: str, style: str = "") -> str:
    return f'<figure class="{style}">{picture}<figcaption>{caption}</figcaption></figure>'


def _image(image: Image, description: str) -> str:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=90)
    return f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}">'
