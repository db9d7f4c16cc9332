"""The sizes that a site calls for. What can be measured leads, and SSA3D or a rule gives the rest."""

import numpy as np

from dentalscan.abutment.case import Case
from dentalscan.abutment.measure.measurement import Measurements
from dentalscan.abutment.ssa3d.prediction import Estimate
from dentalscan.abutment.values import Source, Value
from dentalscan.teeth.arch import typical_widths
from dentalscan.teeth.numbers import jaw_of, slot_of

NARROWEST = 3.0  # mm: no implant has a narrower platform
_NARROW_PLATFORM, _REGULAR_PLATFORM = 3.3, 4.0  # mm
_WIDEST = 8.0  # mm
_SHORTEST_POST = 2.0  # mm: less is no post at all


def target_sizes(case: Case, measurements: Measurements, heights: Source) -> tuple[Value | None, Value, Value | None]:
    """The transgingival height, diameter and post height. `heights` is the source of heights above the platform."""
    predicted, tissue = case.prediction, measurements.tissue_height
    if tissue is None:
        cuff = _within(predicted.transgingival, 0, np.inf) if predicted else None
    else:
        cuff = Value(max(tissue - case.prescription.rules.margin_depth, 0.0), heights)
    return cuff, _diameter(case, measurements, cuff), _post(case, measurements, cuff)


def usual_platform(tooth: int) -> float:
    """The platform's diameter for a tooth, where no catalogue gives it: narrow for the small incisors."""
    return _NARROW_PLATFORM if tooth in (12, 22, 31, 32, 41, 42) else _REGULAR_PLATFORM


def _diameter(case: Case, measurements: Measurements, cuff: Value | None) -> Value:
    """As wide as the mucosa has healed or the tooth calls for, between the platform's width and the room there is."""
    prescription, site = case.prescription, case.site
    rules, narrowest_part = prescription.rules, min((part.diameter for part in prescription.stock), default=NARROWEST)
    least = prescription.platform_diameter or narrowest_part
    shoulder = np.array([0, 0, cuff.mm if cuff and measurements.tissue_height is not None else 0])
    reach = np.linalg.norm(measurements.beside - shoulder, axis=1).min(initial=np.inf) - rules.neighbour_clearance
    for other in measurements.other_implants:
        reach = min(reach, (shoulder - other.middle) @ other.normal - rules.neighbour_clearance / 2)
    most = float(np.clip(2 * reach, least, max(least, _WIDEST)))
    healed = measurements.emergence_width and measurements.emergence_width - rules.emergence_allowance
    if healed and healed >= least:
        return Value(min(healed, most), "measured" if healed <= most or most > least else "predicted")
    if measurements.tissue_height is not None:
        most = float(np.clip(2 * measurements.ridge_reaches(shoulder[2]).min(), least, most))
    if case.prediction:
        return _within(case.prediction.diameter, least, most)
    width = typical_widths(jaw_of(site.tooth))[slot_of(site.tooth)]
    crown = min(width, site.gap_width or np.inf) if site.is_single else width
    return Value(float(np.clip(rules.shoulder_share_of_gap * crown, least, most)), "predicted")


def _post(case: Case, measurements: Measurements, cuff: Value | None) -> Value | None:
    """What is left between the cuff and the crown, under the antagonist or else under SSA3D's top of the post."""
    predicted, thickness = case.prediction, case.prescription.crown_thickness
    if cuff is None:
        return None
    if measurements.restorative_space is not None:
        post = measurements.restorative_space - cuff.mm - thickness
        return Value(post, cuff.source) if post >= _SHORTEST_POST else None
    if predicted is None:
        return None
    if measurements.tissue_height is None:
        return _within(predicted.height, _SHORTEST_POST, np.inf)
    shift, (low, high) = predicted.transgingival.mm - cuff.mm, predicted.height.interval
    # The crown ends no higher than its neighbours, or than any part of the antagonist that was seen.
    seen, beside = measurements.above.lowest_seen, measurements.beside
    roof = min(np.inf if seen is None else seen[2], beside[:, 2].max() if len(beside) else np.inf)
    least = max(case.prescription.rules.post_least, _SHORTEST_POST)
    most = max(float(roof) - cuff.mm - thickness, least)
    return _within(Estimate(predicted.height.mm + shift, (low + shift, high + shift)), least, most)


def _within(estimate: Estimate, least: float, most: float) -> Value:
    size, low, high = np.clip([estimate.mm, *estimate.interval], least, most).tolist()
    # An interval that the limits have closed would read as certainty.
    return Value(size, "predicted", (low, high) if high > low else None)
