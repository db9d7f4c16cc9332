"""What the reader of a design must know beyond its numbers."""

from collections.abc import Iterator

import numpy as np

from dentalscan.abutment.case import Case
from dentalscan.abutment.implant.emergence import Floor
from dentalscan.abutment.measure.measurement import Measurements
from dentalscan.abutment.parts.ranking import RankedPart
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.values import Value
from dentalscan.mesh.units import MILLIMETRES, units_of


def about_site(case: Case) -> Iterator[str]:
    """Doubts about the tooth's number and the gap."""
    site = case.site
    yield from case.segmentation.warnings
    if doubtful := [str(t.number) for t in case.segmentation.teeth if t.number in site.neighbours and t.doubtful]:
        yield f"The number of {' and '.join(doubtful)} is doubtful, so check that this site is {site.tooth}."
    if site.gap is not None and not site.is_single:
        yield f"The gap runs from {site.neighbours[0]} to {site.neighbours[1]}, and is more than one tooth wide."


def about_pose(case: Case, pose: ImplantPose | None, measurements: Measurements) -> Iterator[str]:
    """What the pose rests on, and what could not be measured."""
    if pose is None:
        yield "The implant's pose is unknown, so no tissue height is measured and no part is recommended."
        if body := case.surroundings.hardware:
            yield (
                f"A healing abutment or scan body {body.diameter:.1f} mm wide stands at the site: "
                "give its size or its library file."
            )
        elif floor := case.surroundings.floor:
            yield _about_cover_screw(floor, MILLIMETRES[units_of(case.segmentation.mesh)])
        else:
            yield "Scan the site with a scan body or a healing abutment, or enter the platform and axis."
        return
    if pose.method == "healing abutment":
        yield "Check that the healing abutment's stated height runs from the platform to its top."
    if pose.method == "emergence profile" and (floor := case.surroundings.floor) and floor.middle == "unknown":
        yield "The open profile's floor shows no connection. Check that it is the implant and not a cover screw."
    if unseen := [side for side, height in measurements.tissue_heights.items() if height is None]:
        outcome = "may be lowest there; scan it again" if measurements.tissue_height is None else "is not lowest there"
        yield f"The gum's rim was not seen on these sides: {', '.join(unseen)}. It {outcome}."
    if measurements.tissue_height is not None and measurements.tissue_height < 0:
        yield f"The platform stands {-measurements.tissue_height:.1f} mm above the lowest gum."
    yield from _about_space(case, measurements)
    radius = (case.stock[0].platform_diameter or 0) / 2
    roots = measurements.beside[np.abs(measurements.beside[:, 2]) < 1]
    room = np.hypot(roots[:, 0], roots[:, 1]).min(initial=np.inf) - radius
    if radius and room < case.rules.implant_to_tooth:
        yield f"The implant may be only {max(room, 0):.1f} mm from a neighbour's root; check on a radiograph."


def _about_cover_screw(floor: Floor, unit: float) -> str:
    """The only floor that is not taken for the platform, and how to enter one. `unit` is the file's, in millimetres."""
    centre, axis = (",".join(f"{x:.6g}" for x in xyz) for xyz in (floor.pose.platform / unit, floor.pose.axis.round(4)))
    return (
        "A cover screw fills the open profile, and the scan does not show how far below its top the platform is. "
        "Scan without it, or lower this point on its top by the screw's height and enter that: "
        f"--platform={centre} --axis={axis}"
    )


def _about_space(case: Case, measurements: Measurements) -> Iterator[str]:
    space, rules = measurements.restorative_space, case.rules
    if space is None:
        cause = "The antagonist does not span the implant's axis" if case.surroundings.antagonist else "No antagonist"
        yield f"{cause}: the restorative space is unknown and occlusal clearance is not checked."
        return
    least = rules.space_least_cement if case.retention == "cement" else rules.space_least_screw
    if space < least:
        yield f"The restorative space is {space:.1f} mm; a {case.retention}-retained crown usually needs {least:g} mm."


def about_prediction(case: Case, sizes: dict[str, Value | None]) -> Iterator[str]:
    """Where SSA3D's estimate comes from, and where it disagrees with a measurement."""
    if case.prediction is None:
        yield f"SSA3D gives no estimate for {case.system} {case.series}."
        return
    if case.prediction.simulated:
        yield "SSA3D's weights learned from simulated sites, not from patients' records."
    for name, value in sizes.items():
        estimate, stock = getattr(case.prediction, name), [getattr(part, name) for part in case.stock]
        low, high = estimate.interval
        if value and value.source == "measured":
            # Room beyond the stock sizes is no disagreement with a network that learned from stock sizes.
            within_stock = float(np.clip(value.mm, min(stock), max(stock)))
            if not any(low - 0.25 <= size <= high + 0.25 for size in (value.mm, within_stock)):
                yield (
                    f"Measurement and SSA3D disagree on {name}: {value.mm:.1f} mm measured, "
                    f"{estimate.mm:.1f} mm ({low:.1f} to {high:.1f}) predicted."
                )


def about_parts(parts: tuple[RankedPart, ...], rejected: tuple[RankedPart, ...]) -> Iterator[str]:
    """Why no part fits, or what speaks against those which do."""
    if rejected and not parts:
        reasons = "; ".join(check.reason for check in rejected[0].with_status("fail"))
        yield f"No stock part fits; consider a custom abutment. The nearest is {rejected[0].part.label}, but {reasons}."
    for check in parts[0].with_status("warn") if parts else ():
        yield f"With the first part, {check.reason}."
    if any(not ranked.part.verified for ranked in parts):
        yield "Unverified parts were not checked against the maker's catalogue. Confirm their sizes before ordering."
