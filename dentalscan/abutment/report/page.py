"""A case's report, for the patient's record. It needs no other file and no network."""

from collections.abc import Sequence
from datetime import date
from html import escape

from dentalscan import __version__
from dentalscan.abutment.design import Design
from dentalscan.abutment.report import rows
from dentalscan.abutment.report.drawing import legend, rim_svg, section_figures
from dentalscan.abutment.report.laboratory import laboratory_page
from dentalscan.abutment.report.markup import PIXELS, figure, reasons, side_by_side, table
from dentalscan.abutment.report.pictures import arch_picture, rim_picture
from dentalscan.abutment.words import listed
from dentalscan.teeth.notation import tooth_name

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
_ALTERNATIVES = 2
_DIGEST_SHOWN = 16  # characters


def report_html(
    designs: Design | Sequence[Design], title: str = "", day: date | None = None, laboratory: bool = False
) -> str:
    """The page for one implant or several. `title` names the case and is shown as text; `day` is today by default.

    A site gets a page for the laboratory if that is asked for, or if no stock part fits it.
    """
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
    overview = table([str(design.tooth), design.summary] for design in designs) if len(designs) > 1 else ""
    arch = figure(arch_picture(designs, PIXELS), "The arch, with a ring round each implant.")
    files = [
        [role.replace("_", " ").capitalize(), file.name, f"SHA-256 {(file.digest or 'unknown')[:_DIGEST_SHOWN]}"]
        for role, file in designs[0].case.inputs.items()
    ]
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{escape(f"{heading} {title}")}</title><style>{_STYLE}</style></head>
<body><h1>{heading}</h1><p>{line}</p>{overview}
{"".join(_implant(design, arch if design is designs[0] else "") for design in designs)}
{"".join(laboratory_page(design) for design in designs if laboratory or (design.rejected and not design.parts))}
{f"<h3>Files used</h3>{table(files)}" if files else ""}
<footer><p>{escape(" ".join(rows.notes(designs)))} Made with DentalScan {__version__}.</p></footer>
</body></html>
"""


def _implant(design: Design, arch: str) -> str:
    rim, tooth = design.measurements.rim, design.tooth
    caption = "The site along the implant's axis, with the mucosal rim in blue." if rim else "The site."
    pictures = [arch, figure(rim_picture(design, PIXELS), caption)]
    if rim and design.pose:
        caption = "The mucosa's height above the platform all the way round, in mm. The green line is the margin."
        pictures.append(figure(rim_svg(design), caption, "wide"))
    sizes = [*rows.size_rows(design), *rows.implant_rows(design), *rows.prediction_rows(design)]
    warnings = "".join(f"<li>{escape(warning)}</li>" for warning in design.warnings)
    return f"""<section><h2>{tooth}, {tooth_name(tooth).lower()}</h2>
{_answer(design)}
{f'<h3>Warnings</h3><ul class="warnings">{warnings}</ul>' if warnings else ""}
{side_by_side(*pictures)}{section_figures(design)}{legend()}
<div class="row"><div><h3>Sizes that the site calls for</h3>{table(sizes)}{_alternatives(design)}</div>
<div><h3>Measurements</h3>{table(rows.measurement_rows(design))}</div></div></section>"""


def _answer(design: Design) -> str:
    """The chosen part and why it suits, or the nearest part and why it does not."""
    answer = f'<p class="answer">{escape(design.summary)}</p>'
    if design.chosen is None:
        nearest = design.rejected[:1]
        return answer + "".join(f"<p>Nearest: {escape(each.part.label)}</p>{reasons(each.checks)}" for each in nearest)
    kind = "Recommended abutment" if design.chosen is design.parts[0] else "Chosen abutment"
    why = "as prescribed"
    if design.case.prescription.retention is None:
        why = (
            "which leaves no cement under the mucosa" if design.retention == "screw" else "since a screw suits it less"
        )
    return f"{answer}<p>{kind}, for a {design.retention}-retained crown, {why}.</p>{reasons(design.chosen.checks)}"


def _alternatives(design: Design) -> str:
    others = [ranked for ranked in design.parts if ranked is not design.chosen][:_ALTERNATIVES]
    return f"<h3>Other abutments that fit</h3>{table([ranked.part.label] for ranked in others)}" if others else ""
