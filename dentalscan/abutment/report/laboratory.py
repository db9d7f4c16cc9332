"""The report's page for the laboratory: the proposed crown and the custom abutment."""

from html import escape

from dentalscan.abutment.design import Design
from dentalscan.abutment.report import markup, rows
from dentalscan.abutment.report.drawing import legend, section_figures
from dentalscan.abutment.report.pictures import restoration_pictures


def laboratory_page(design: Design) -> str:
    """One site's page. Without a sound abutment it has the crown, and says which limit fails."""
    restoration, interface = design.restoration, design.case.prescription.interface
    if restoration.custom is None:
        answer = f"There is no custom abutment: {restoration.problem}."
    elif interface:
        answer = f"The abutment is for a {design.retention}-retained crown, and is built on {interface.name}."
    else:
        answer = (
            f"The abutment is for a {design.retention}-retained crown. It has no connection: it ends flat at the "
            "platform, and cannot be milled as it is."
        )
    pictures = (markup.figure(image, caption) for caption, image in restoration_pictures(design, markup.PIXELS).items())
    tables = {"Crown": rows.crown_rows(design), "Custom abutment": rows.custom_rows(design)}
    return f"""<section><h2>{design.tooth}, for the laboratory</h2>
<p><b>The crown and the abutment are proposals for a technician to check.</b> {escape(answer)}</p>
{markup.reasons(restoration.attempt.checks) if restoration.attempt else ""}
{markup.side_by_side(*pictures)}{section_figures(design, restored=True)}{legend()}
{markup.side_by_side(*(f"<div><h3>{title}</h3>{markup.table(each)}</div>" for title, each in tables.items() if each))}
</section>"""
