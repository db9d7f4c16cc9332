"""A design as plain data: what its JSON file holds."""

from dataclasses import asdict
from typing import Any

import numpy as np

from dentalscan.abutment.design import Design
from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.measure.sections import SIDES
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.report.rows import MEASUREMENTS, notes
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.abutment.values import Value
from dentalscan.mesh.units import MILLIMETRES, units_of

FORMAT = 1
_NEAREST_REJECTED = 3


def to_record(design: Design) -> dict[str, Any]:
    """What `<stem>-<tooth>.json` holds. Points are in the scan file's own coordinates, and lengths in millimetres."""
    prescription, measurements = design.case.prescription, design.measurements
    record = {
        "format": FORMAT,
        "tooth": design.tooth,
        "system": prescription.system,
        "series": prescription.series,
        "retention": design.retention,
        "retention_entered": prescription.retention is not None,
        "crown_material": prescription.crown_material,
        "summary": design.summary,
        "chosen": design.chosen and _part(design.chosen),
        **{name: _value(getattr(design, name)) for name in SIZES},
        "prediction": _prediction(design),
        "pose": _pose(design),
        "funnel": _funnel(design),
        "screw_access": design.screw_access,
        "measurements": {name: getattr(measurements, name) for name in MEASUREMENTS},
        "tissue_heights": measurements.tissue_heights,
        "rim": _rim(design),
        "other_implants": [
            {"tooth": other.tooth, "distance": other.distance, "divergence": other.divergence}
            for other in measurements.other_implants
        ],
        "parts": [_part(ranked) for ranked in design.parts],
        "nearest_rejected": [_part(ranked) for ranked in design.rejected[:_NEAREST_REJECTED]],
        "crown": _crown(design),
        "custom": _custom(design),
        "custom_problem": design.restoration.problem,
        "warnings": design.warnings,
        "notes": notes([design]),
        "labels_from": design.case.segmentation.labels_from,
        "inputs": {role: asdict(file) for role, file in design.case.inputs.items()},
    }
    return _rounded(record)


def _in_file(design: Design, points: np.ndarray) -> np.ndarray:
    return points / MILLIMETRES[units_of(design.case.segmentation.mesh)]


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
    if (pose := design.pose) is None:
        return None
    mesh = design.case.segmentation.mesh
    return {
        "method": pose.method,
        "source": pose.source,
        "basis": pose.basis,
        "platform": _in_file(design, pose.platform),
        "axis": pose.axis,
        "rotation_mark": pose.mark,
        "residual": pose.residual,
        "space": mesh.space,
        "units": units_of(mesh),
    }


def _funnel(design: Design) -> dict[str, Any] | None:
    if not (funnel := design.case.seen and design.case.seen.funnel):
        return None
    rim = funnel.rim
    return {
        "floor": _in_file(design, funnel.frame.origin),
        "axis": funnel.frame.up,
        "width": rim.width,
        "least_depths": {side: float(rim.heights[i]) if rim.seen[i] else None for side, i in SIDES.items()},
    }


def _rim(design: Design) -> list[np.ndarray | None] | None:
    if (rim := design.measurements.rim) is None:
        return None
    points = _in_file(design, design.measurements.frame.to_scan(rim.points))
    return [point if seen else None for point, seen in zip(points, rim.seen, strict=True)]


def _crown(design: Design) -> dict[str, Any]:
    crown = design.restoration.crown
    angulation = design.pose and degrees_between(design.pose.axis, design.case.crown_axis)
    centre = _in_file(design, crown.rings.mean((0, 1)))
    return {
        "centre": centre,
        "axis": design.case.crown_axis,
        "angulation": angulation,
        "mirrored": crown.mirrored,
        "contacts": crown.contacts,
    }


def _custom(design: Design) -> dict[str, Any] | None:
    if not (custom := design.restoration.custom):
        return None
    return {
        "margin": _in_file(design, custom.margin),
        "insertion_axis": custom.insertion_axis,
        "connection": custom.base.interface and custom.base.interface.name,
        "parameters": {"profile": design.case.settings.profile, **custom.parameters},
        "checks": [asdict(check) for check in custom.checks],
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
