"""Everything about one implant's design that stays the same when its position is changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from dentalscan.abutment.implant.locating import locate
from dentalscan.abutment.implant.position import PositionSource, PositionSources, pose_from, source_at
from dentalscan.abutment.implant.survey import Sighting, neck_on, survey_tissue
from dentalscan.abutment.measure.other_implants import OtherImplant
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.prescription import Prescription
from dentalscan.abutment.restoration.crown.crown import Crown
from dentalscan.abutment.restoration.crown.proposal import propose_crowns
from dentalscan.abutment.restoration.custom.settings import CustomSettings
from dentalscan.abutment.scans import InputFile, Scans
from dentalscan.abutment.site.bite import check_bite
from dentalscan.abutment.site.gap import Site, check_site, place_of, site_at
from dentalscan.abutment.site.neighbours import with_gum_lines_in_creases
from dentalscan.abutment.site.patch import patch_at
from dentalscan.abutment.site.surroundings import Surroundings, antagonist_over, neighbour_points, tissue_patch
from dentalscan.abutment.ssa3d.prediction import Prediction
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import GINGIVA


@dataclass(frozen=True, eq=False)
class Case:
    """One implant's site and prescription.

    `seen` is what the scans show of the implant, and `pose` its position as it was found or given. `others` are the
    rest of the jaw's implants that are known. `warnings` are about the scans, and `prediction` is SSA3D's, if any.
    `crown` is the proposal for the gap, and `settings` are for the custom abutment under it.
    """

    segmentation: Segmentation
    site: Site
    surroundings: Surroundings
    prescription: Prescription
    crown: Crown
    seen: Sighting | None
    pose: ImplantPose | None
    inputs: Mapping[str, InputFile]
    warnings: tuple[str, ...]
    others: tuple[OtherImplant, ...] = ()
    prediction: Prediction | None = None
    settings: CustomSettings = field(default_factory=CustomSettings)

    def with_crown_moved(self, motion: np.ndarray | None) -> "Case":
        """The case with its crown under a 4 x 4 matrix, if there is one."""
        return self if motion is None else replace(self, crown=self.crown.moved(motion))

    @property
    def crown_axis(self) -> np.ndarray:
        """The proposed crown's axis in the scan, unless the rules give the inclination of a front tooth."""
        if (degrees := self.prescription.rules.inclination(self.site.tooth)) is None:
            return self.crown.axis
        return np.array([0, np.sin(np.radians(degrees)), np.cos(np.radians(degrees))]) @ self.site.axes


def find_cases(scans: Scans, prescription: Prescription, sources: PositionSources = None) -> tuple[Case, ...]:
    """Find each implant and its position, and gather what will be measured round it. This needs no torch."""
    located = locate(scans.segmentation, prescription.teeth, sources)
    segmentation, sightings = located.segmentation, located.sightings
    bodies = {tooth: sighting.hardware for tooth, sighting in sightings.items() if sighting.hardware}
    segmentation = with_gum_lines_in_creases(segmentation, located.teeth, list(bodies.values()))
    sites = [site_at(segmentation, tooth) for tooth in located.teeth]
    for site in sites:
        if site.tooth not in sightings or site.is_closed:
            check_site(segmentation, site)
    warnings = [*segmentation.warnings, *located.warnings]
    if scans.antagonist:
        places = [site.frame for site in sites]
        warnings += check_bite(segmentation, places, scans.antagonist, list(bodies.values()), scans.name("antagonist"))

    sites = [site.including(seen.neck(site.frame)) if (seen := sightings.get(site.tooth)) else site for site in sites]
    found = [_at_site(scans, segmentation, site, sightings, source_at(sources, site.tooth)) for site in sites]
    implants = {
        tooth: OtherImplant(tooth, sighting.pose, sighting.neck(place_of(segmentation, tooth)), sighting.frame.up)
        for tooth, sighting in sightings.items()
    }
    implants |= {
        site.tooth: OtherImplant.at(site.tooth, pose) for site, (*_, pose) in zip(sites, found, strict=True) if pose
    }
    necks = {tooth: neck_on(each.point, each.axis, place_of(segmentation, tooth)) for tooth, each in implants.items()}
    crowns = propose_crowns(segmentation, sites, scans.antagonist, necks)
    cases = []
    for site, crown, (surroundings, seen, pose) in zip(sites, crowns, found, strict=True):
        others = tuple(implants[tooth] for tooth in sorted(implants) if tooth != site.tooth)
        cases.append(
            Case(
                segmentation, site, surroundings, prescription, crown, seen, pose, scans.inputs, tuple(warnings), others
            )
        )
    return tuple(cases)


def _at_site(
    scans: Scans, segmentation: Segmentation, site: Site, sightings: Mapping[int, Sighting], source: PositionSource
) -> tuple[Surroundings, Sighting | None, ImplantPose | None]:
    """What surrounds one implant, what the scans show of it, and its pose."""
    patch = tissue = patch_at(site.frame, segmentation.mesh, segmentation.labels != GINGIVA)
    seen = shown = sightings.get(site.tooth)
    if scans.tissue_scan:
        tissue = tissue_patch(patch, scans.tissue_scan, scans.name("tissue_scan"))
        shown = survey_tissue(tissue, seen)
    surroundings = Surroundings(
        tissue,
        shown.hardware if shown else None,
        tuple(other.hardware for tooth, other in sightings.items() if other.hardware and tooth != site.tooth),
        neighbour_points(patch),
        scans.antagonist and antagonist_over(patch, scans.antagonist),
    )
    return surroundings, shown or seen, pose_from(source, site, seen, shown if scans.tissue_scan else None)
