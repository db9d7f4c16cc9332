"""Which teeth of a scan are implants, and what the scan shows at each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.implant.position import PositionSources, needs_sighting, shows, source_at
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.implant.sources.healing_abutment import HealingAbutment
from dentalscan.abutment.implant.sources.library import Library
from dentalscan.abutment.implant.sources.probe import Probe
from dentalscan.abutment.implant.survey import Sighting, is_same_implant, survey
from dentalscan.abutment.implant.turned_body import is_turned_body
from dentalscan.abutment.pose import ImplantPose, is_in_gap
from dentalscan.abutment.site.gap import describe_gaps, find_gaps, place_of
from dentalscan.abutment.site.neighbours import without_hardware, without_stray_labels
from dentalscan.abutment.words import listed
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.corrections.absences import with_teeth_absent
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.arch import teeth_in
from dentalscan.teeth.numbers import ARCH, jaw_of, slot_of

_FURTHEST = 9.0  # mm between an implant and the place of the tooth that it stands for
_CLEARLY_NEARER = 1.5  # mm
_NAMED_BONUS = 40.0  # square millimetres: a named tooth takes an implant that is nearly at the next place


@dataclass(frozen=True, eq=False)
class Located:
    """The `teeth` to design for, and the `sightings` at them and beside them. No hardware has a tooth's number."""

    segmentation: Segmentation
    teeth: tuple[int, ...]
    sightings: Mapping[int, Sighting]

    @property
    def warnings(self) -> list[str]:
        """A sentence for each implant that has its tooth's number although it stands at another, empty place."""
        empty = [tooth for tooth in self.segmentation.missing if tooth not in self.sightings]
        sentences = []
        for tooth in (tooth for tooth in self.teeth if tooth in self.sightings):
            places = {each: place_of(self.segmentation, each) for each in (tooth, *empty)}
            distances = {each: _distance(self.sightings[tooth], place) for each, place in places.items()}
            nearest = min(distances, key=distances.__getitem__)
            if distances[nearest] < distances[tooth] - _CLEARLY_NEARER:
                sentences.append(f"The implant taken for {tooth} is nearer the place of {nearest}; check its number.")
        return sentences


def locate(segmentation: Segmentation, named: Sequence[int], sources: PositionSources) -> Located:
    """Find the `named` implants, or all of them if none is named. Named teeth are evidence for the numbering."""
    segmentation = without_stray_labels(segmentation)
    if not named and isinstance(sources, RecordedPositions):
        named = _recorded_teeth(sources, segmentation)
    places = _around(segmentation, named, sources) if named else _everywhere(segmentation, sources)
    sightings = _survey(segmentation, places, sources)
    cleared = without_hardware(segmentation, [sighting.hardware for sighting in sightings if sighting.hardware])
    numbered = with_teeth_absent(cleared, named)
    if numbered is not cleared:
        more = _survey(numbered, named, sources)
        sightings += [new for new in more if not any(is_same_implant(new, old) for old in sightings)]
    by_tooth = _assign(numbered, sightings, named, sources)
    teeth = tuple(named) or _unnamed(numbered, by_tooth, sources)
    for tooth in teeth:
        if tooth not in by_tooth and needs_sighting(source_at(sources, tooth)):
            _refuse_if_elsewhere(numbered, tooth, teeth, sources)
    return Located(numbered, teeth, by_tooth)


def _survey(segmentation: Segmentation, places: Sequence[int], sources: PositionSources) -> list[Sighting]:
    return survey(segmentation, places, sources if isinstance(sources, Library) else None, _is_hardware(sources))


def _is_hardware(sources: PositionSources) -> bool:
    each = sources.values() if isinstance(sources, Mapping) else [sources]
    return any(isinstance(source, Library | HealingAbutment) for source in each)


def _around(segmentation: Segmentation, named: Sequence[int], sources: PositionSources) -> list[int]:
    """The named teeth, and those next to them that may be implants too."""
    for tooth in named:
        place_of(segmentation, tooth)
    slots = {slot_of(tooth) + step for tooth in named for step in (-1, 1)}
    beside = [tooth for tooth in ARCH[segmentation.jaw] if slot_of(tooth) in slots and tooth not in named]
    absent = [tooth for tooth in beside if tooth in segmentation.missing]
    return [*named, *absent, *(_machined(segmentation, beside) if _is_hardware(sources) else ())]


def _everywhere(segmentation: Segmentation, sources: PositionSources) -> list[int]:
    gaps = [site.tooth for site in find_gaps(segmentation)]
    return gaps + _machined(segmentation, ARCH[segmentation.jaw]) if _is_hardware(sources) or not gaps else gaps


def _machined(segmentation: Segmentation, teeth: Sequence[int]) -> list[int]:
    """Those of some numbers that were given to hardware."""
    crowns = {tooth: segmentation.mesh.submesh(on) for tooth in teeth if (on := segmentation.labels == tooth).any()}
    return [tooth for tooth, crown in crowns.items() if is_turned_body(crown, place_of(segmentation, tooth))]


def _assign(
    segmentation: Segmentation, sightings: Sequence[Sighting], named: Sequence[int], sources: PositionSources
) -> dict[int, Sighting]:
    """Give each sighting the number of an empty place, so that their distances along the arch are least."""
    present = teeth_in(segmentation.labels)
    empty = [tooth for tooth in ARCH[segmentation.jaw] if tooth not in present]
    if not (empty and sightings):
        return {}
    places = [place_of(segmentation, tooth) for tooth in empty]
    distances = np.array([[_distance(sighting, place) for place in places] for sighting in sightings])
    wanted = [[tooth in named and shows(source_at(sources, tooth), each) for tooth in empty] for each in sightings]
    rows, columns = linear_sum_assignment(np.minimum(distances, 2 * _FURTHEST) ** 2 - _NAMED_BONUS * np.array(wanted))
    return {empty[j]: sightings[i] for i, j in zip(rows, columns, strict=True) if distances[i, j] < _FURTHEST}


def _distance(sighting: Sighting, place: Frame) -> float:
    return float(np.linalg.norm(place.local(sighting.neck(place))[:2]))


def _recorded_teeth(positions: RecordedPositions, segmentation: Segmentation) -> list[int]:
    if teeth := sorted(tooth for tooth in positions.poses if jaw_of(tooth) == segmentation.jaw):
        return teeth
    raise DentalScanError(
        f"{positions.name} has implants at {listed(sorted(positions.poses))}, but the scan was taken as the "
        f"{segmentation.jaw} jaw; give the other jaw's scan or, if that is wrong, give the jaw"
    )


def _unnamed(
    segmentation: Segmentation, sightings: Mapping[int, Sighting], sources: PositionSources
) -> tuple[int, ...]:
    """The implants that the scan shows and the source describes, or else the only gap."""
    assert not isinstance(sources, Mapping)
    teeth = [tooth for tooth, sighting in sightings.items() if shows(sources, sighting)]
    if isinstance(sources, HealingAbutment) and not teeth:  # Its size will be refused by name.
        teeth = [tooth for tooth, sighting in sightings.items() if sighting.hardware]
    if isinstance(sources, Probe) and len(teeth) > 1:
        raise DentalScanError(f"the scan has open funnels at {listed(sorted(teeth))}: name the tooth that was probed")
    if teeth and not isinstance(sources, ImplantPose):
        return tuple(sorted(teeth))
    gaps = find_gaps(segmentation)
    if isinstance(sources, ImplantPose) and (holding := [site for site in gaps if is_in_gap(sources, site)]):
        return (min(holding, key=lambda site: abs(site.local(sources.platform)[0])).tooth,)
    if len(gaps) != 1:
        raise DentalScanError(f"{describe_gaps(gaps)}, and no implant was found by its shape: name the tooth")
    return (gaps[0].tooth,)


def _refuse_if_elsewhere(
    segmentation: Segmentation, tooth: int, teeth: Sequence[int], sources: PositionSources
) -> None:
    """Where nothing was seen at a named tooth, a wrong number is likelier than a wrong file."""
    source = source_at(sources, tooth)
    found = _assign(segmentation, _survey(segmentation, _everywhere(segmentation, sources), sources), teeth, sources)
    if others := sorted(other for other, sighting in found.items() if other not in teeth and shows(source, sighting)):
        raise DentalScanError(
            f"the scan shows {found[others[0]].description} at {listed(others)}, and not at {tooth}; "
            "name the tooth where it is, or correct the teeth's numbers"
        )
