"""A design's values in words, each with its source, for the report and for Slicer's tables."""

from collections.abc import Sequence
from typing import NamedTuple

from dentalscan.abutment.design import Design
from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.ssa3d.prediction import SIZES, Estimate
from dentalscan.abutment.values import Value
from dentalscan.abutment.words import side_name

_SIZE_TITLES = {"transgingival": "Gingival height (G/H)", "diameter": "Diameter", "height": "Post height"}
MEASUREMENTS = {
    "tissue_height": "Mucosa, lowest",
    "highest_tissue": "Mucosa, highest",
    "restorative_space": "Restorative space",
    "space_above_ridge": "Space above the ridge",
    "mesiodistal_gap": "Mesiodistal gap",
    "ridge_width": "Ridge width (soft tissue)",
    "angulation": "Angulation",
    "emergence_width": "Emergence width",
}
_FROM_PLATFORM = ("tissue_height", "highest_tissue", "restorative_space")


class ReportRow(NamedTuple):
    """A value as it is shown. Its `source` is "measured", "entered", "predicted" or "not measured"."""

    title: str
    value: str
    source: str


def size_rows(design: Design) -> list[ReportRow]:
    """The three sizes that the site calls for."""
    return [_value_row(_SIZE_TITLES[name], getattr(design, name)) for name in SIZES]


def measurement_rows(design: Design) -> list[ReportRow]:
    """The measurements, with the mucosa's height on four sides first."""
    measurements, heights = design.measurements, design.height_source
    axis = design.pose.source if design.pose and not design.pose.probed else "measured"
    rows = [
        _row(f"Mucosa, {side_name(side, design.tooth)}", height, heights)
        for side, height in measurements.tissue_heights.items()
    ]
    for name, title in MEASUREMENTS.items():
        source = heights if name in _FROM_PLATFORM else axis if name == "angulation" else "measured"
        rows.append(_row(title, getattr(measurements, name), source, "°" if name == "angulation" else " mm"))
    for other in measurements.other_implants:
        rows.append(_row(f"Distance to the implant at {other.tooth}", other.distance, heights))
        rows.append(_row(f"Divergence from {other.tooth}", other.divergence, axis, "°"))
    return rows


def implant_rows(design: Design) -> list[ReportRow]:
    """Where the implant's position came from, and where its screw would be reached."""
    pose, title = design.pose, "Implant position"
    if pose is None:
        return [_row(title, None, "")]
    fit = "" if pose.residual is None else f" (fit {pose.residual:.2f} mm)"
    return [
        ReportRow(title, f"from {pose.basis}{fit}", pose.source),
        ReportRow("Screw access", str(design.screw_access), "predicted"),
    ]


def prediction_rows(design: Design) -> list[ReportRow]:
    """SSA3D's three values and the stock size nearest to them, if there is a prediction."""
    prediction, part = design.case.prediction, design.nearest_part
    if prediction is None or part is None:
        return []
    estimates: list[Estimate] = [getattr(prediction, name) for name in SIZES]
    rows = [
        _value_row(f"SSA3D: {title}", Value(estimate.mm, "predicted", estimate.interval))
        for title, estimate in zip(_SIZE_TITLES.values(), estimates, strict=True)
    ]
    return [*rows, ReportRow("SSA3D: nearest size", part.sizes, "predicted")]


def crown_rows(design: Design) -> list[ReportRow]:
    """What the proposed crown rests on, and how it meets its surroundings."""
    crown = design.restoration.crown
    basis = f"tooth {crown.mirrored} and the shape model" if crown.mirrored else "the shape model"
    rows = [ReportRow("Shape", f"from {basis}", "predicted")]
    if design.pose:
        rows.append(
            _row(
                "Implant to the crown's axis",
                degrees_between(design.pose.axis, design.case.crown_axis),
                "predicted",
                "°",
            )
        )
    return rows + [_row(f"Gap at the {name} contact", max(gap, 0), "predicted") for name, gap in crown.contacts.items()]


def custom_rows(design: Design) -> list[ReportRow]:
    """The custom abutment's sizes, if it is sound. The user's settings and the rules decide them."""
    if not (custom := design.restoration.custom):
        return []
    rows = [ReportRow("Emergence profile", design.case.settings.profile, "predicted")]
    for name, value in custom.parameters.items():
        unit = "°" if name.endswith(("angle", "taper")) else " mm"
        rows.append(_row(name.replace("_", " ").replace("cuff ", "cuff, ").capitalize(), value, "predicted", unit))
    return rows


def summary_rows(design: Design) -> list[ReportRow]:
    """All the rows: sizes, position, measurements and SSA3D's estimate."""
    return [*size_rows(design), *implant_rows(design), *measurement_rows(design), *prediction_rows(design)]


def notes(designs: Sequence[Design]) -> list[str]:
    """What holds for every design of this kind, and so is no warning."""
    poses = [design.pose for design in designs if design.pose]
    standing = {
        "DentalScan is research software, not a medical device.": True,
        "A surface scan shows no bone, roots or seating; check those on a radiograph.": True,
        "Unverified parts were not checked against the maker's catalogue, so confirm their sizes before ordering.": any(
            not ranked.part.verified for design in designs for ranked in design.parts
        ),
        "SSA3D's estimates come from a network that learned from simulated sites, not from patients' records.": any(
            design.case.prediction and design.case.prediction.simulated for design in designs
        ),
        "A healing abutment's height must run from the platform to its top; some makers quote the cuff alone.": any(
            pose.method == "healing abutment" for pose in poses
        ),
        "With a probe depth, the axis is that of the funnel, which may be some degrees from the implant's.": any(
            pose.probed for pose in poses
        ),
    }
    return [note for note, applies in standing.items() if applies]


def _row(title: str, value: float | None, source: str, unit: str = " mm") -> ReportRow:
    return (
        ReportRow(title, "unknown", "not measured") if value is None else ReportRow(title, f"{value:.1f}{unit}", source)
    )


def _value_row(title: str, value: Value | None) -> ReportRow:
    if value is None:
        return _row(title, None, "")
    interval = " ({:.1f} to {:.1f})".format(*value.interval) if value.interval else ""
    return ReportRow(title, f"{value.mm:.1f} mm{interval}", value.source)
