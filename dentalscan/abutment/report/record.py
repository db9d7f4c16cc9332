"""A design as plain data: the JSON file, and the rows of a table."""

from dataclasses import asdict
from typing import Any

from dentalscan.abutment.design import Design
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.abutment.values import Value
from dentalscan.mesh.units import MILLIMETRES, units_of

FORMAT = 1
MEASUREMENTS = ("tissue_height", "restorative_space", "mesiodistal_gap", "ridge_width", "angulation", "emergence_width")
_TITLES = {
    "transgingival": "Transgingival height",
    "diameter": "Diameter",
    "height": "Post height",
    "tissue_height": "Tissue height, lowest",
    "restorative_space": "Restorative space",
    "mesiodistal_gap": "Mesiodistal gap",
    "ridge_width": "Ridge width (soft tissue)",
    "angulation": "Angulation",
    "emergence_width": "Emergence width",
}

Row = tuple[str, str, str]


def to_record(design: Design) -> dict[str, Any]:
    """What `<stem>-<tooth>.json` holds. Points are in the scan file's own coordinates, and lengths in millimetres."""
    case, measurements = design.case, design.measurements
    record = {
        "format": FORMAT,
        "tooth": int(case.site.tooth),
        "system": case.system,
        "series": case.series,
        "retention": case.retention,
        "crown_material": case.rules.material(case.crown_material),
        "summary": design.summary,
        **{name: _value(getattr(design, name)) for name in SIZES},
        "prediction": _prediction(design),
        "pose": _pose(design),
        "measurements": {name: getattr(measurements, name) for name in MEASUREMENTS},
        "tissue_heights": measurements.tissue_heights,
        "parts": [_part(ranked) for ranked in design.parts],
        "nearest_rejected": [_part(ranked) for ranked in design.rejected[:3]],
        "warnings": design.warnings,
    }
    return _rounded(record)


def size_rows(design: Design) -> list[Row]:
    """The name, value and source of the three sizes."""
    return [(_TITLES[name], *_value_text(getattr(design, name))) for name in SIZES]


def measurement_rows(design: Design) -> list[Row]:
    """The name, value and source of each measurement."""
    measurements = design.measurements
    values = [(f"Tissue height, {side}", height, " mm") for side, height in measurements.tissue_heights.items()]
    values += [(_TITLES[n], getattr(measurements, n), "°" if n == "angulation" else " mm") for n in MEASUREMENTS]
    return [
        (name, "unknown", "not measured") if value is None else (name, f"{value:.1f}{unit}", "measured")
        for name, value, unit in values
    ]


def prediction_rows(design: Design) -> list[Row]:
    """SSA3D's three values and the stock size nearest to them, if there is a prediction."""
    prediction, part = design.case.prediction, design.nearest_part
    if prediction is None or part is None:
        return []
    estimates = {name: getattr(prediction, name) for name in SIZES}
    rows = [
        (f"SSA3D {_TITLES[name].lower()}", *_value_text(Value(estimate.mm, "predicted", estimate.interval)))
        for name, estimate in estimates.items()
    ]
    return [*rows, ("SSA3D nearest size", part.sizes, "predicted")]


def pose_row(design: Design) -> Row:
    """Where the implant's pose came from."""
    pose = design.pose
    if pose is None:
        return "Implant pose", "unknown", "not measured"
    if pose.residual is None:
        return "Implant pose", "platform and axis", "entered"
    return "Implant pose", f"{pose.method}, fit {pose.residual:.2f} mm", "measured"


def summary_rows(design: Design) -> list[Row]:
    """All the rows: sizes, pose, measurements and SSA3D's estimate."""
    return [*size_rows(design), pose_row(design), *measurement_rows(design), *prediction_rows(design)]


def _value_text(value: Value | None) -> tuple[str, str]:
    if value is None:
        return "unknown", "not measured"
    interval = " ({:.1f} to {:.1f})".format(*value.interval) if value.interval else ""
    return f"{value.mm:.1f} mm{interval}", value.source


def _value(value: Value | None) -> dict[str, Any]:
    return asdict(value) if value else {"mm": None, "source": None, "interval": None}


def _prediction(design: Design) -> dict[str, Any] | None:
    prediction, part = design.case.prediction, design.nearest_part
    if prediction is None or part is None:
        return None
    return {
        **{name: getattr(prediction, name).mm for name in SIZES},
        "intervals": {name: getattr(prediction, name).interval for name in SIZES},
        "nearest_size": {name: getattr(part, name) for name in (*SIZES, "verified")},
        "simulated": prediction.simulated,
    }


def _pose(design: Design) -> dict[str, Any] | None:
    if design.pose is None:
        return None
    mesh = design.case.segmentation.mesh
    return {
        "method": design.pose.method,
        "platform": design.pose.platform / MILLIMETRES[units_of(mesh)],
        "axis": design.pose.axis,
        "residual": design.pose.residual,
        "space": mesh.space,
        "units": units_of(mesh),
    }


def _part(ranked: RankedPart) -> dict[str, Any]:
    return asdict(ranked.part) | {"checks": [asdict(check) for check in ranked.checks]}


def _rounded(value: Any) -> Any:
    """Lengths to a micrometre. Arrays are coordinates, which keep their digits since their unit may be metres."""
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return round(float(value), 3)
    return value.round(7).tolist() if hasattr(value, "tolist") else value
