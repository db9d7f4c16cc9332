"""From a segmentation and what the user knows, to the site, the implant's pose and any hardware on it."""

from dataclasses import dataclass, replace

from dentalscan.abutment.implant.emergence import Floor, find_floor
from dentalscan.abutment.implant.hardware import Hardware, find_hardware, unlabel_hardware, without_hardware
from dentalscan.abutment.implant.healing_abutment import healing_abutment_pose
from dentalscan.abutment.implant.revolution import Turned, find_turned
from dentalscan.abutment.implant.scan_body import Library, scan_body_pose
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.gap import check_site, find_site, site_at
from dentalscan.abutment.site.neighbours import with_gum_lines_in_creases, without_crumbs
from dentalscan.abutment.site.patch import Patch, patch_at
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation

# A pose that was entered, a scan body's library, a healing abutment's diameter and height, or nothing.
Evidence = ImplantPose | Library | tuple[float, float] | None
Reading = tuple[ImplantPose | None, Hardware | None, Floor | None]


@dataclass(frozen=True, eq=False)
class Located:
    """`segmentation` and `patch` have no tooth number on the `hardware`. `floor` is that of an open profile."""

    segmentation: Segmentation
    patch: Patch
    pose: ImplantPose | None
    hardware: Hardware | None
    floor: Floor | None


def locate(segmentation: Segmentation, tooth: int | None, evidence: Evidence) -> Located:
    """Find the implant. Hardware is looked for before the site is judged, since it may be numbered as a tooth."""
    segmentation = without_crumbs(segmentation)
    if tooth is None:
        if isinstance(evidence, Library | tuple) or all(number % 10 == 8 for number in segmentation.missing):
            segmentation = unlabel_hardware(segmentation)
        site = find_site(segmentation)
    else:
        site = site_at(segmentation, tooth)
    tooth, patch = site.tooth, patch_at(site, segmentation.mesh, segmentation.labels)
    candidates = find_turned(patch.samples, patch.site)
    try:
        pose, hardware, floor = _read(patch, candidates, evidence)
    except DentalScanError:
        # A tooth at the site is the better explanation, unless it is hardware of another shape than was stated.
        body = find_hardware(patch, candidates)
        find_site(without_hardware(segmentation, body, tooth) if body else segmentation, tooth)
        raise
    cleared = without_hardware(segmentation, hardware, tooth) if hardware else segmentation
    site = site if cleared is segmentation else site_at(cleared, tooth)
    cleared = with_gum_lines_in_creases(cleared, site, hardware)
    if cleared is not segmentation:
        segmentation, patch = cleared, patch_at(site_at(cleared, tooth), cleared.mesh, cleared.labels)
    check_site(segmentation, patch.site)
    return Located(segmentation, patch, pose, hardware, floor)


def look_at(patch: Patch) -> Reading:
    """What a patch shows unaided: a platform at the bottom of an open profile, or hardware."""
    return _read(patch, find_turned(patch.samples, patch.site), None)


def _read(patch: Patch, candidates: list[Turned], evidence: Evidence) -> Reading:
    if isinstance(evidence, Library):
        return *scan_body_pose(patch, evidence, candidates), None
    body = find_hardware(patch, candidates)
    if isinstance(evidence, tuple):
        return healing_abutment_pose(body, evidence, patch.site.tooth), body and replace(body, shapes_gum=True), None
    floor = None if evidence or body else find_floor(candidates)
    return floor.platform if floor else evidence, body, floor
