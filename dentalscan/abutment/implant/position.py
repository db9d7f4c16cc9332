"""An implant's position, from what the user gave and what the scan shows, each checked against the other."""

from collections.abc import Mapping

import numpy as np

from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.implant.sources.healing_abutment import HealingAbutment
from dentalscan.abutment.implant.sources.library import Library
from dentalscan.abutment.implant.sources.probe import Probe
from dentalscan.abutment.implant.sources.scan_body import MOST_RESIDUAL
from dentalscan.abutment.implant.survey import Sighting
from dentalscan.abutment.pose import ImplantPose, check_in_gap, is_in_gap
from dentalscan.abutment.site.gap import Site
from dentalscan.errors import DentalScanError

# With None, only a visible connection gives a position.
PositionSource = Library | RecordedPositions | HealingAbutment | Probe | ImplantPose | None
# One source for all the implants of a case, or one for each tooth.
PositionSources = PositionSource | Mapping[int, PositionSource]

# How far a position may be from what the scan shows, in millimetres and degrees.
_OFF_PLATFORM = 0.6
_OFF_BODY, _OFF_FUNNEL = (0.8, 8.0), (1.8, 25.0)
_CONNECTION_DEPTH = 2.5  # mm below the platform to which a scanner may see


def source_at(sources: PositionSources, tooth: int) -> PositionSource:
    """The source for one tooth."""
    return sources.get(tooth) if isinstance(sources, Mapping) else sources


def shows(source: PositionSource, sighting: Sighting) -> bool:
    """Whether a sighting is what a source describes."""
    if isinstance(source, Library):
        return sighting.library is not None
    if isinstance(source, HealingAbutment):
        return sighting.hardware is not None and source.matches(sighting.hardware)
    return sighting.funnel is not None or not isinstance(source, Probe)


def needs_sighting(source: PositionSource) -> str | None:
    """What must be in the scan for a source to give a position, or None."""
    names = {Library: "scan body of this shape", HealingAbutment: "healing abutment", Probe: "open funnel"}
    return names.get(type(source))


def pose_from(source: PositionSource, site: Site, seen: Sighting | None, tissue: Sighting | None) -> ImplantPose | None:
    """The pose at a site. `seen` is what the scan shows there, and `tissue` what a tissue scan does."""
    funnel = next((each.funnel for each in (tissue, seen) if each and each.funnel), None)
    match source:
        case None:
            return funnel.platform if funnel else None
        case ImplantPose():
            return source
        case Probe() if funnel:
            return source.pose(funnel, site.tooth)
        case RecordedPositions():
            pose = _recorded(source, site, seen)
        case HealingAbutment() if seen and seen.hardware:
            pose = source.pose(seen.hardware, site.tooth)
        case Library() if seen and seen.hardware and seen.library:
            if seen.pose is None:
                raise DentalScanError(
                    f"the scan body at site {site.tooth} fits {source.name} to {seen.hardware.residual:.2f} mm, worse "
                    f"than {MOST_RESIDUAL} mm; check that this is its library file, or scan it again"
                )
            pose = seen.pose
        case _:
            raise DentalScanError(_not_seen(source, site.tooth, seen))
    if tissue and (problem := contradiction(pose, tissue)):
        raise DentalScanError(
            f"the tissue scan contradicts {pose.basis} at site {site.tooth}: {problem}; check that it is the part that "
            "was used, that its height runs from the platform, and that it was seated"
        )
    return pose


def contradiction(pose: ImplantPose, seen: Sighting) -> str | None:
    """How a pose disagrees with what a scan shows of its implant, if it does."""
    shown, frame = seen.pose, seen.frame
    if shown and (apart := float(np.linalg.norm(pose.platform - shown.platform))) > _OFF_PLATFORM:
        return f"the platform is {apart:.1f} mm from the one that is visible"
    # Axes are compared where the scan shows them best: at a body's top, and halfway up a funnel.
    middle = frame.raised(float(seen.funnel.rim.heights.min()) / 2 if seen.funnel else 0).origin
    offset = float(np.linalg.norm(np.cross(middle - pose.platform, pose.axis)))
    most_offset, most_angle = _OFF_FUNNEL if seen.funnel else _OFF_BODY
    if offset > most_offset:
        return f"the axis passes {offset:.1f} mm from the middle of {seen.description}"
    if (angle := degrees_between(pose.axis, frame.up)) > most_angle:
        return f"the axis is {angle:.0f}° from that of {seen.description}"
    height = float(frame.local(pose.platform)[2])
    if height > (_CONNECTION_DEPTH if seen.funnel else 0):
        return f"the platform is {height:.1f} mm above the {'floor' if seen.funnel else 'top'} of {seen.description}"
    return None


def _recorded(source: RecordedPositions, site: Site, seen: Sighting | None) -> ImplantPose:
    if site.tooth not in source.poses:
        teeth = ", ".join(map(str, sorted(source.poses)))
        raise DentalScanError(f"{source.name} has no implant at {site.tooth}; it has {teeth}")
    poses = source.poses[site.tooth]
    fitting = [pose for pose in poses if is_in_gap(pose, site) and not (seen and contradiction(pose, seen))]
    if len(fitting) == 1:
        return fitting[0]
    advice = "give the scan that the laboratory designed on, in the same coordinates"
    if fitting:
        raise DentalScanError(f"{source.name} was moved against its scan, and the scan does not show how; {advice}")
    try:
        check_in_gap(poses[0], site)
        problem = seen and contradiction(poses[0], seen)
    except DentalScanError as error:
        problem = str(error)
    raise DentalScanError(f"{source.name} does not match the scan at site {site.tooth}: {problem}; {advice}")


def _not_seen(source: PositionSource, tooth: int, seen: Sighting | None) -> str:
    instead = f", which shows {seen.description}" if seen else ""
    if isinstance(source, Library):
        advice = "check the library file" if seen and seen.hardware else "give the scan with the scan body in place"
    elif isinstance(source, Probe):
        advice = "give its size or its library file" if seen else "scan it open, or enter the platform and axis"
    else:
        advice = (
            "give a probe depth" if seen else "it must stand clear of the mucosa, or else enter the platform and axis"
        )
    return f"no {needs_sighting(source)} was found at site {tooth}{instead}; {advice}"
