"""What a scan shows of implants: scan bodies, healing abutments and open funnels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.axes import align_axis, likely_axes
from dentalscan.abutment.implant.funnel import Funnel, find_funnels
from dentalscan.abutment.implant.sources.library import Library
from dentalscan.abutment.implant.sources.scan_body import MOST_RESIDUAL, register_library, summit_axis
from dentalscan.abutment.implant.turned_body import fit_turned_body
from dentalscan.abutment.pose import MOST_TILT, ImplantPose
from dentalscan.abutment.site.gap import place_of
from dentalscan.abutment.site.hardware import Hardware
from dentalscan.abutment.site.patch import SEARCH_REACH, Patch, patch_at
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA

_SAME_IMPLANT = 2.0  # mm between axes
_FILLS_PLACE = 3.0  # mm from a tooth's place, within which an implant leaves no room for another
_SAME_SITE = 4.0  # mm
_NEAR_BODY = 0.5  # mm
_WHOLE_WITHIN = SEARCH_REACH + 1
_NECK = 4.0  # mm below a crown's centre


@dataclass(frozen=True, eq=False)
class Sighting:
    """One implant's `hardware` or `funnel`. `library` is the file that was laid on the hardware, well or badly."""

    hardware: Hardware | None = None
    funnel: Funnel | None = None
    library: Library | None = None

    @property
    def frame(self) -> Frame:
        """A frame on the axis."""
        shape = self.hardware or self.funnel
        assert shape is not None
        return shape.frame

    @property
    def pose(self) -> ImplantPose | None:
        """The pose, if the scan shows it: through a scan body that fits its library, or by the connection."""
        body, library = self.hardware, self.library
        if body and library and body.residual <= MOST_RESIDUAL:
            basis = f"the scan body {library.name}, {library.top:.1f} mm tall"
            frame = body.frame.raised(-library.top)
            mark = frame.axes[0] if library.shows_rotation else None
            return ImplantPose(frame.origin, frame.up, "scan body", body.residual, basis, mark=mark)
        return self.funnel.platform if self.funnel else None

    @property
    def description(self) -> str:
        """What was seen, for a message."""
        if self.hardware is None:
            return "an open funnel"
        return "the scan body" if self.pose else f"a healing abutment or scan body {self.hardware.diameter:.1f} mm wide"

    def neck(self, place: Frame) -> np.ndarray:
        """The point of the axis at the level of the neck of a place's crown."""
        return neck_on(self.frame.origin, self.frame.up, place)


def neck_on(point: np.ndarray, axis: np.ndarray, place: Frame) -> np.ndarray:
    """Where the line through a point along a unit axis is at the level of the neck of a place's crown."""
    return point + axis * (-_NECK - place.local(point)[2]) / max(axis @ place.up, np.cos(np.radians(MOST_TILT)))


def survey(
    segmentation: Segmentation, teeth: Sequence[int], library: Library | None, hardware_first: bool
) -> list[Sighting]:
    """The implants at and beside the places of some teeth. What is numbered as one of those teeth may be hardware."""
    sightings: list[Sighting] = []
    for tooth in teeth:
        place = place_of(segmentation, tooth)
        if any(_fills(sighting, place) for sighting in sightings):
            continue
        labels, mesh = segmentation.labels, segmentation.mesh
        numbered = [number for number in teeth if (labels == number).any()]
        patch = patch_at(place, mesh, ~np.isin(labels, [GINGIVA, *numbered]))
        for finds_hardware in (hardware_first, not hardware_first):
            if finds_hardware:
                found = [each for each in find_hardware(patch, library) if not _is_tooth(each, segmentation)]
            else:  # A tooth's fossa is no funnel.
                mucosa = patch_at(place, mesh, labels != GINGIVA) if numbered else patch
                bodies = [sighting.hardware for sighting in sightings if sighting.hardware]
                found = [Sighting(funnel=funnel) for funnel in find_funnels(mucosa, bodies)]
            for sighting in found:
                if not any(is_same_implant(sighting, other) for other in sightings):
                    sightings.append(sighting)
            if any(_fills(sighting, place) for sighting in sightings):
                break
    return sightings


def survey_tissue(patch: Patch, seen: Sighting | None) -> Sighting | None:
    """What a second scan of a site shows nearest to the implant that was `seen` in the first, or to the site."""
    place = patch.place
    target = seen.neck(place) if seen else place.raised(-_NECK).origin

    def distance(sighting: Sighting) -> float:
        return float(np.linalg.norm(sighting.neck(place) - target))

    funnels = [Sighting(funnel=funnel) for funnel in find_funnels(patch)]
    near = [each for each in funnels if distance(each) < _SAME_SITE]
    near = near or [each for each in find_hardware(patch, None) if distance(each) < _SAME_SITE]
    return min(near, key=distance, default=None)


def find_hardware(patch: Patch, library: Library | None) -> list[Sighting]:
    """The bodies in a patch. A `library` that fits one badly is listed last."""
    found: list[Sighting] = []
    misfits: list[Sighting] = []
    for axis in likely_axes(patch):
        # Once the place has its implant, the other candidates are worth a fit only where they are no teeth.
        if _is_taken(axis, found) or (any(_fills(each, patch.place) for each in found) and _is_on_teeth(axis, patch)):
            continue
        if (turned := align_axis(patch.samples, axis)) is None or _is_taken(turned.frame, found):
            continue
        if library and (body := register_library(patch, library, turned.frame)):
            (found if body.residual <= MOST_RESIDUAL else misfits).append(Sighting(body, library=library))
        elif body := fit_turned_body(turned, patch.on_teeth[turned.samples.faces]):
            found += [Sighting(body)] if degrees_between(body.frame.up, patch.place.up) < MOST_TILT else []
    if library and not any(each.pose for each in found):
        bodies = filter(None, (register_library(patch, library, axis) for axis in summit_axis(patch, library)))
        found = [*(Sighting(body, library=library) for body in bodies if body.residual <= MOST_RESIDUAL), *found]
    # Further out, the patch's samples hold only a part of a body.
    return [each for each in found + misfits if np.abs(patch.place.local(each.frame.origin)[:2]).max() < _WHOLE_WITHIN]


def _is_taken(axis: Frame, found: Sequence[Sighting]) -> bool:
    return any(each.hardware and each.hardware.covers(axis.origin[None], 0)[0] for each in found)


def _is_on_teeth(axis: Frame, patch: Patch) -> bool:
    near = np.linalg.norm(patch.samples.points - axis.origin, axis=1) < _SAME_SITE
    return bool(near.any() and patch.on_teeth[patch.samples.faces[near]].mean() > 0.5)


def is_same_implant(first: Sighting, second: Sighting) -> bool:
    """Whether either one's axis runs through the other's shape. A funnel's own axis is too rough to go by."""
    pairs = [(a.frame, b.frame) for a, b in ((first, second), (second, first)) if a.hardware or not b.hardware]
    return all(frame.cylindrical(other.origin[None])[0][0] < _SAME_IMPLANT for frame, other in pairs)


def _is_tooth(sighting: Sighting, segmentation: Segmentation) -> bool:
    """A library that fits badly has found a tooth if that is numbered, and otherwise another maker's scan body."""
    if not (sighting.hardware and sighting.library) or sighting.pose:
        return False
    covered = sighting.hardware.covers(segmentation.mesh.centroids, _NEAR_BODY)
    return bool(np.average(segmentation.labels[covered] != GINGIVA, weights=segmentation.mesh.areas[covered]) > 0.5)


def _fills(sighting: Sighting, place: Frame) -> bool:
    return bool(abs(place.local(sighting.neck(place))[0]) < _FILLS_PLACE)
