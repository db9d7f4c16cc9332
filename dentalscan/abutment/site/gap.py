"""The gap in the arch where the implant is."""

from dataclasses import dataclass, replace

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.site.surfaces import shortest_line
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import transform_points
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import teeth_in, typical_widths
from dentalscan.teeth.numbers import ARCH, SLOTS, jaw_of, slot_of

CLOSED_BELOW = 3.0  # mm between the neighbours: narrower than any implant
_ROUND_IMPLANT = 1.5  # mm
_DRIFT = 3.0  # mm by which a tooth's place is uncertain where no neighbour bounds it


@dataclass(frozen=True, eq=False)
class Site:
    """The place of one missing tooth, in the scan's coordinates.

    `centre` is where the centre of its crown would be. `axes` has the unit rows mesial, buccal and occlusal.
    `neighbours` are the nearest mesial and distal teeth, None where there is none, and `gap` is the (2, 3) shortest
    line from the first to the second. `span` is how far the place reaches distally (negative) and mesially, in mm.
    """

    tooth: int
    centre: np.ndarray
    axes: np.ndarray
    neighbours: tuple[int | None, int | None]
    gap: np.ndarray | None
    span: tuple[float, float]

    @property
    def frame(self) -> Frame:
        """Coordinates about the crown's centre and the occlusal direction."""
        return Frame(self.centre, self.axes)

    @property
    def gap_width(self) -> float | None:
        """The distance between the neighbours in millimetres."""
        return None if self.gap is None else float(np.linalg.norm(self.gap[1] - self.gap[0]))

    @property
    def is_closed(self) -> bool:
        """Whether the neighbours have left no room for an implant."""
        return self.gap_width is not None and self.gap_width < CLOSED_BELOW

    @property
    def is_single(self) -> bool:
        """Whether the teeth on both sides are present."""
        return all(_adjacent(self.tooth, neighbour) for neighbour in self.neighbours)

    def local(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points as mesial, buccal and occlusal distances from the centre."""
        return self.frame.local(points)

    def including(self, point: np.ndarray) -> "Site":
        """The site, with its span widened if need be to hold an implant that was seen at a point."""
        along = float(self.local(point)[0])
        return replace(
            self, span=(min(self.span[0], along - _ROUND_IMPLANT), max(self.span[1], along + _ROUND_IMPLANT))
        )


def place_of(segmentation: Segmentation, tooth: int) -> Frame:
    """Coordinates about the centre that a tooth's crown has or would have."""
    if jaw_of(tooth) != segmentation.jaw:
        raise DentalScanError(
            f"tooth {tooth} is in the {jaw_of(tooth)} jaw, but the scan was taken as the {segmentation.jaw}; "
            "if that is wrong, give the jaw"
        )
    to_scan = np.linalg.inv(segmentation.pose)
    centre = transform_points(to_scan, segmentation.arch.centre(tooth))
    return Frame(centre, segmentation.arch.axes(tooth) @ to_scan[:3, :3].T)


def site_at(segmentation: Segmentation, tooth: int) -> Site:
    """The place of a tooth, whether or not the tooth is there."""
    frame = place_of(segmentation, tooth)
    neighbours = neighbours_of(segmentation, tooth)
    crowns = {number: segmentation.mesh.submesh(segmentation.labels == number) for number in neighbours if number}
    reach = []
    for number, direction in zip(neighbours, (1, -1), strict=True):
        reach.append(float(typical_widths(segmentation.jaw)[slot_of(tooth)]) / 2 + _DRIFT)
        if number and _adjacent(tooth, number):
            along, across, _ = frame.local(crowns[number].centroids).T
            reach[-1] = float((along * direction)[np.abs(across) < np.abs(across).min() + 2].min())
    gap = shortest_line(*crowns.values()) if len(crowns) == 2 else None
    return Site(tooth, frame.origin, frame.axes, neighbours, gap, (-reach[1], reach[0]))


def find_gaps(segmentation: Segmentation) -> list[Site]:
    """The places that could hold an implant: missing teeth, less third molars and spaces that have closed."""
    sites = (site_at(segmentation, number) for number in segmentation.missing)
    return [site for site in sites if not site.is_closed]


def check_site(segmentation: Segmentation, site: Site) -> None:
    """Refuse a place that holds a tooth, has closed or was not scanned."""
    tooth = site.tooth
    if (segmentation.labels == tooth).any():
        raise DentalScanError(f"site {tooth} still holds a tooth; {describe_gaps(find_gaps(segmentation))}")
    if site.is_closed:
        raise DentalScanError(f"the space at {tooth} has closed to {site.gap_width:.1f} mm, too little for an implant")
    if tooth not in segmentation.arch.missing and not site.is_single:
        raise DentalScanError(f"the scan does not reach site {tooth}; {describe_gaps(find_gaps(segmentation))}")


def neighbours_of(segmentation: Segmentation, tooth: int) -> tuple[int | None, int | None]:
    """The nearest teeth on the mesial and the distal side."""
    present = teeth_in(segmentation.labels)
    slot, arch = slot_of(tooth), ARCH[segmentation.jaw]
    right, left = (next((n for n in side if n in present), None) for side in (arch[:slot][::-1], arch[slot + 1 :]))
    return (left, right) if slot < SLOTS // 2 else (right, left)


def _adjacent(tooth: int, other: int | None) -> bool:
    return other is not None and abs(slot_of(other) - slot_of(tooth)) == 1


def describe_gaps(gaps: list[Site]) -> str:
    """The gaps as a clause for a message."""
    if not gaps:
        return "no gap was found in the scan"
    return f"the scan has {'a gap' if len(gaps) == 1 else 'gaps'} at {', '.join(str(site.tooth) for site in gaps)}"
