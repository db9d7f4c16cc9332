"""What the reader of a design must know about this case. What holds for every case is in the report's notes."""

from collections.abc import Iterator

import numpy as np

from dentalscan.abutment.case import Case
from dentalscan.abutment.implant.position import contradiction
from dentalscan.abutment.measure.measurement import Measurements
from dentalscan.abutment.parts.demands import Demands
from dentalscan.abutment.parts.ranking import RankedPart, Ranking
from dentalscan.abutment.parts.retention_checks import access_verdict
from dentalscan.abutment.parts.rules import Retention
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.restoration.restoration import Restoration
from dentalscan.abutment.sizing import NARROWEST
from dentalscan.abutment.values import Value
from dentalscan.abutment.words import bearing_name, listed
from dentalscan.segmentation.result import DOUBTFUL_BELOW

_DISAGREEMENT = 0.25  # mm outside SSA3D's interval
_PLATFORM_LEVEL = 1.0  # mm above and below the platform, where a root's distance is taken
_ADJACENT = 14.0  # mm between implants whose crowns may be joined


def about_part(chosen: RankedPart | None) -> Iterator[str]:
    """What speaks against the chosen part."""
    for check in chosen.with_status("warn") if chosen else ():
        yield f"With this abutment, {check.reason}."


def about_stock(rankings: dict[Retention, Ranking], retention: Retention, demands: Demands) -> Iterator[str]:
    """Why no part fits and what would, or where the screw would be if there are no parts to check."""
    ranking, other = rankings[retention], "cement" if retention == "screw" else "screw"
    if ranking.rejected and not ranking.parts:
        nearest = ranking.rejected[0]
        reasons = "; ".join(check.reason for check in nearest.with_status("fail"))
        advice = "".join(
            f" With a {other}-retained crown, {each.parts[0].part.label} fits."
            for each in rankings.values()
            if each.parts
        )
        problem = f"No stock part fits a {retention}-retained crown"
        yield f"{problem}. The nearest is {nearest.part.label}, but {reasons}.{advice}"
    status, reason = access_verdict(demands.screw_access, demands.tooth)
    if not (ranking.parts or ranking.rejected) and retention == "screw" and status != "pass":
        yield f"With a screw-retained crown, {reason}."


def about_custom(restoration: Restoration) -> Iterator[str]:
    """Whether a custom abutment can stand in for a stock part."""
    if restoration.custom:
        yield "A custom abutment meets all its limits here, and is proposed in its place."
    else:
        yield f"No custom abutment is sound either: {restoration.problem}."


def about_position(case: Case, pose: ImplantPose | None, measurements: Measurements) -> Iterator[str]:
    """Why the position is unknown and how to give it, what disagrees with it, and where the rim was not seen."""
    seen, rim = case.seen, measurements.rim
    if pose is None:
        if seen and seen.funnel:
            depths = seen.funnel.rim.heights
            yield (
                f"An open funnel was found, {seen.funnel.rim.width:.1f} mm wide and {depths.min():.1f} to "
                f"{depths.max():.1f} mm deep, but the implant's connection does not show in it, so the platform may "
                "lie deeper. Give a probe depth: a side, and the millimetres from its rim down to the platform."
            )
        elif seen:
            yield f"The site holds {seen.description}. Give the healing abutment's size, or the library file."
        else:
            yield (
                "The scan shows no open funnel, healing abutment or scan body at the site. Scan it with one of them, "
                "or enter the platform and axis."
            )
        return
    if seen and pose.method == "entered" and (problem := contradiction(pose, seen)):
        yield f"The entered position disagrees with the scan: {problem}."
    if rim is None:
        yield "No mucosa was scanned round the implant's axis. Check the position, or scan the site again."
    elif not rim.seen.all():
        sides = listed(dict.fromkeys(bearing_name(int(i), case.site.tooth) for i in np.flatnonzero(~rim.seen)))
        outcome = (
            "It may be lowest there, so scan it again"
            if measurements.tissue_height is None
            else "The checks allow for that"
        )
        yield f"Part of the rim was not seen: {sides}. {outcome}."
    if measurements.tissue_height is not None and measurements.tissue_height < 0:
        yield f"The platform stands {-measurements.tissue_height:.1f} mm above the lowest mucosa."


def about_room(
    case: Case, pose: ImplantPose | None, measurements: Measurements, retention: Retention | None
) -> Iterator[str]:
    """The antagonist, the neighbours' roots and the other implants."""
    rules, platform = case.prescription.rules, case.prescription.platform_diameter
    for other in measurements.other_implants:
        if (
            other.distance is not None
            and (apart := other.distance - (platform or NARROWEST)) < rules.implant_to_implant
        ):
            yield (
                f"The implant at {other.tooth} is {other.distance:.1f} mm away, centre to centre. That leaves "
                f"{'about' if platform else 'at most'} {max(apart, 0):.1f} mm between them, where the bone needs "
                f"{rules.implant_to_implant:g} mm."
            )
        if other.divergence > rules.divergence_warn and 2 * np.linalg.norm(other.middle) < _ADJACENT:
            yield (
                f"The implant at {other.tooth} diverges from this one by {other.divergence:.0f}°, so joined crowns "
                "would have no common path of insertion."
            )
    if pose is None:
        return
    space = measurements.restorative_space
    least = rules.space_least_cement if retention == "cement" else rules.space_least_screw
    if case.surroundings.antagonist is None:
        yield "No antagonist was given, so the restorative space is unknown and occlusal clearance is not checked."
    elif space is None:
        yield "The antagonist does not span the implant's axis, so the restorative space is unknown."
    elif space < least:
        yield f"The restorative space is {space:.1f} mm; such a crown usually needs {least:g} mm."
    roots = measurements.beside[np.abs(measurements.beside[:, 2]) < _PLATFORM_LEVEL]
    room = np.hypot(roots[:, 0], roots[:, 1]).min(initial=np.inf) - (platform or NARROWEST) / 2
    if room < rules.implant_to_tooth:
        yield f"The implant may be only {max(room, 0):.1f} mm from a neighbour's root; check on a radiograph."


def about_prediction(case: Case, cuff: Value | None) -> Iterator[str]:
    """A cuff that SSA3D finds unlikely, which may be the sign of a wrong platform."""
    yield from case.prediction.warnings if case.prediction else ()
    if case.prediction is None or cuff is None or cuff.source == "predicted":
        return
    estimate, stock = case.prediction.transgingival, [part.transgingival for part in case.prescription.stock]
    low, high = estimate.interval
    # Room beyond the stock sizes is no disagreement with a network that learned from stock sizes.
    sizes = cuff.mm, float(np.clip(cuff.mm, min(stock), max(stock)))
    if not any(low - _DISAGREEMENT <= size <= high + _DISAGREEMENT for size in sizes):
        yield (
            f"The gingival height of {cuff.mm:.1f} mm disagrees with SSA3D's estimate of {low:.1f} to {high:.1f} mm. "
            "Check the platform's depth."
        )


def about_numbers(case: Case) -> Iterator[str]:
    """Doubts about the scans and the tooth's number."""
    site, confidence = case.site, case.segmentation.confidence
    yield from case.warnings
    doubtful = [number for number in site.neighbours if number and confidence.get(number, 1) < DOUBTFUL_BELOW]
    if doubtful and not case.prescription.teeth:
        yield f"The number of {listed(doubtful)} is doubtful, so check that this site is {site.tooth}."
