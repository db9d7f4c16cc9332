"""From a segmentation and what the user knows, to the site, the implant's pose and any hardware on it."""

from dataclasses import dataclass, replace

from dentalscan.abutment.emergence import emergence_pose
from dentalscan.abutment.hardware import Hardware, find_hardware, unlabel_hardware, without_hardware
from dentalscan.abutment.healing_abutment import healing_abutment_pose
from dentalscan.abutment.patch import Patch, patch_at
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.revolution import Turned, find_turned
from dentalscan.abutment.scan_body import Library, scan_body_pose
from dentalscan.abutment.site import check_site, find_site, site_at
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation

# A pose that was entered, a scan body's library, a healing abutment's diameter and height, or nothing.
Evidence = ImplantPose | Library | tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Located:
    """`segmentation` and `patch` have no tooth number on the `hardware`."""

    segmentation: Segmentation
    patch: Patch
    pose: ImplantPose | None
    hardware: Hardware | None


def locate(segmentation: Segmentation, tooth: int | None, evidence: Evidence) -> Located:
    """Find the implant. Hardware is looked for before the site is judged, since it may be numbered as a tooth."""
    if tooth is None:
        if isinstance(evidence, Library | tuple) or all(number % 10 == 8 for number in segmentation.missing):
            segmentation = unlabel_hardware(segmentation)
        site = find_site(segmentation)
    else:
        site = site_at(segmentation, tooth)
    tooth, patch = site.tooth, patch_at(site, segmentation.mesh, segmentation.labels)
    candidates = find_turned(patch.samples, patch.site)
    try:
        pose, hardware = _read(patch, candidates, evidence)
    except DentalScanError:
        # A tooth at the site is the better explanation, unless it is hardware of another shape than was stated.
        body = find_hardware(patch, candidates)
        find_site(without_hardware(segmentation, body, tooth) if body else segmentation, tooth)
        raise
    if hardware and (cleared := without_hardware(segmentation, hardware, tooth)) is not segmentation:
        segmentation, patch = cleared, patch_at(site_at(cleared, tooth), cleared.mesh, cleared.labels)
    check_site(segmentation, patch.site)
    return Located(segmentation, patch, pose, hardware)


def look_at(patch: Patch) -> tuple[ImplantPose | None, Hardware | None]:
    """What a patch shows unaided: a platform at the bottom of an open profile, or hardware."""
    return _read(patch, find_turned(patch.samples, patch.site), None)


def _read(patch: Patch, candidates: list[Turned], evidence: Evidence) -> tuple[ImplantPose | None, Hardware | None]:
    if isinstance(evidence, Library):
        return scan_body_pose(patch, evidence, candidates)
    body = find_hardware(patch, candidates)
    if isinstance(evidence, tuple):
        return healing_abutment_pose(body, evidence, patch.site.tooth), body and replace(body, shapes_gum=True)
    return evidence or (None if body else emergence_pose(candidates)), body
