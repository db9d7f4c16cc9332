"""The sizes that a site calls for. Measured values lead, and SSA3D fills what cannot be measured."""

import numpy as np

from dentalscan.abutment.case import Case
from dentalscan.abutment.measure.measurement import Measurements
from dentalscan.abutment.ssa3d.prediction import SIZES
from dentalscan.abutment.values import Value


def target_sizes(case: Case, measurements: Measurements) -> dict[str, Value | None]:
    """The transgingival height, diameter and post height. None where neither the scan nor SSA3D gives one."""
    rules, tissue, space = case.rules, measurements.tissue_height, measurements.restorative_space
    sizes: dict[str, Value | None] = dict.fromkeys(SIZES)
    if case.prediction:
        for name in SIZES:
            estimate = getattr(case.prediction, name)
            sizes[name] = Value(estimate.mm, "predicted", estimate.interval)
    if tissue is None:
        return sizes
    cuff = max(tissue - rules.margin_depth, 0.0)
    sizes["transgingival"] = Value(cuff, "measured")
    if space is not None:
        sizes["height"] = Value(max(space - cuff - case.crown_thickness, 0.0), "measured")
    widest = max(2 * (reach_to_teeth(measurements, cuff) - rules.neighbour_clearance), 0.0)
    if measurements.emergence_width is not None:
        sizes["diameter"] = Value(min(measurements.emergence_width - rules.emergence_allowance, widest), "measured")
    elif sizes["diameter"] is None and case.site.is_single and measurements.mesiodistal_gap:
        sizes["diameter"] = Value(min(rules.shoulder_share_of_gap * measurements.mesiodistal_gap, widest), "measured")
    return sizes


def reach_to_teeth(measurements: Measurements, height: float) -> float:
    """The distance to the nearest tooth from the point of the axis at a height above the platform."""
    return float(np.linalg.norm(measurements.beside - [0, 0, height], axis=1).min(initial=np.inf))
