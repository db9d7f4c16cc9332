"""A design on one printable page, which needs no other file and no network."""

from html import escape

from dentalscan import __version__
from dentalscan.abutment.design import Design
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.report import record
from dentalscan.abutment.report.drawing import COLOURS, section_svg
from dentalscan.segmentation.notation import tooth_name

_STYLE = """
@page { margin: 10mm }
body { font: 7.5pt/1.2 Arial, Helvetica, sans-serif; color: #111; max-width: 186mm; margin: 0 auto;
  overflow-wrap: break-word }
h1 { font-size: 14pt; margin: 0 } h2 { font-size: 9pt; margin: 2.5mm 0 1mm } p, ul { margin: 1mm 0 }
ul { padding-left: 4mm } table { border-collapse: collapse; width: 100% }
td { padding: 0.3mm 1.5mm 0.3mm 0; border-top: 0.2mm solid #ddd; vertical-align: top }
.answer { font-size: 11pt; font-weight: bold; margin: 2mm 0 } .quiet { color: #555 }
.pair { display: flex; gap: 6mm } .pair > div { width: 90mm }
svg { display: block; width: 88mm; height: 69.7mm; border: 0.2mm solid #ccc }
tr, li { break-inside: avoid } h2 { break-after: avoid }
.warn { color: #8a5a00 } .fail { color: #b01818 } .not-checked { color: #555 } .pass { color: #14663f }
"""
_SHOWN = 3


def report_html(design: Design, title: str = "") -> str:
    """The page. `title` names the case, and is shown as text. Warnings come before the parts, which may overflow."""
    case = design.case
    heading = f"Abutment for {case.site.tooth}, {tooth_name(case.site.tooth)}"
    material = f"crown material {case.rules.material(case.crown_material)}, {case.crown_thickness:g} mm thick"
    prescription = filter(None, [title, f"{case.system} {case.series}", f"{case.retention}-retained", material])
    sections = (
        f"<h2>{view.title()} section, mm</h2>{section_svg(design, view)}" for view in ("buccolingual", "mesiodistal")
    )
    legend = ", ".join(
        f'<span style="color: {COLOURS[name]}">{text}</span>'
        for name, text in (("gum", "gum"), ("teeth", "teeth"), ("antagonist", "antagonist"), ("part", "first part"))
    )
    sizes = [*record.size_rows(design), record.pose_row(design), *record.prediction_rows(design)]
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(f"{heading} {title}")}</title><style>{_STYLE}</style></head>
<body><h1>{escape(heading)}</h1><p class="quiet">{escape(" · ".join(prescription))}</p>
<p class="quiet">DentalScan {__version__} is research software, not a medical device. A surface scan shows no bone.</p>
<p class="answer">{escape(design.summary)}</p>
{_pair(*sections)}
<p class="quiet">Sections through the implant's axis, crown upwards: {legend}.</p>
{_pair(_table("Sizes that the site calls for", sizes), _table("Measurements", record.measurement_rows(design)))}
<h2>Warnings</h2><ul>{"".join(f"<li>{escape(warning)}</li>" for warning in design.warnings) or "<li>None</li>"}</ul>
{_parts(design)}
</body></html>
"""


def _pair(left: str, right: str) -> str:
    return f'<div class="pair"><div>{left}</div><div>{right}</div></div>'


def _table(title: str, rows: list[record.Row]) -> str:
    cells = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<h2>{title}</h2><table>{cells}</table>"


def _parts(design: Design) -> str:
    """Every check of the first part, and the names of those that the next ones do not pass."""
    shown = (design.parts or design.rejected)[:_SHOWN]
    if not shown:
        return ""
    title = (
        f"Parts that fit: the best {len(shown)} of {len(design.parts)}" if design.parts else "Nearest parts, which fail"
    )
    return f"<h2>{title}</h2><table>{''.join(_part(ranked, ranked is shown[0]) for ranked in shown)}</table>"


def _part(ranked: RankedPart, in_full: bool) -> str:
    checks = [check for check in ranked.checks if in_full or check.status != "pass"]
    lines = [
        f'<b class="{check.status.replace(" ", "-")}">{check.status}</b> {check.name}'
        + (f": {escape(check.reason)}" if in_full or check.status == "fail" else "")
        for check in checks
    ]
    name = f'<b>{escape(ranked.part.label)}</b><br><span class="quiet">{escape(ranked.part.source)}</span>'
    return f'<tr><td width="44%">{name}</td><td>{("<br>" if in_full else "; ").join(lines) or "all pass"}</td></tr>'
