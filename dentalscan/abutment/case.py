"""Everything about one implant's design that stays the same when its position is changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dentalscan.abutment.implant.locating import locate
from dentalscan.abutment.implant.position import PositionSources, pose_from, source_at
from dentalscan.abutment.implant.survey import Sighting, survey_tissue
from dentalscan.abutment.measure.other_implants import OtherImplant
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.prescription import Prescription
from dentalscan.abutment.scans import InputFile, Scans
from dentalscan.abutment.site.bite import check_bite
from dentalscan.abutment.site.gap import Site, check_site, place_of, site_at
from dentalscan.abutment.site.neighbours import with_gum_lines_in_creases
from dentalscan.abutment.site.patch import patch_at
from dentalscan.abutment.site.surroundings import Surroundings, antagonist_over, neighbour_points, tissue_patch
from dentalscan.abutment.ssa3d.prediction import Prediction
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import GINGIVA


@dataclass(frozen=True, eq=False)
class Case:
    """One implant's site and prescription.

    `seen` is what the scans show of the implant, and `pose` its position as it was found or given. `others` are the
    rest of the jaw's implants that are known. `warnings` are about the scans, and `prediction` is SSA3D's, if any.
    """

    segmentation: Segmentation
    site: Site
    surroundings: Surroundings
    prescription: Prescription
    seen: Sighting | None
    pose: ImplantPose | None
    inputs: Mapping[str, InputFile]
    warnings: tuple[str, ...]
    others: tuple[OtherImplant, ...] = ()
    prediction: Prediction | None = None

    @property
    def crown_axis(self) -> np.ndarray:
        """The intended crown's axis in the scan: occlusal, and for front teeth inclined towards the lip."""
        angle, (_, buccal, occlusal) = np.radians(self.prescription.rules.inclination(self.site.tooth)), self.site.axes
        return np.cos(angle) * occlusal + np.sin(angle) * buccal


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
    warnings = list(segmentation.warnings)
    if scans.antagonist:
        places = [site.frame for site in sites]
        warnings += check_bite(segmentation, places, scans.antagonist, list(bodies.values()), scans.name("antagonist"))

    cases = []
    for site in sites:
        seen = sightings.get(site.tooth)
        site = site.including(seen.neck(site.frame)) if seen else site
        patch = tissue = patch_at(site.frame, segmentation.mesh, segmentation.labels != GINGIVA)
        bare = None
        if scans.tissue_scan:
            tissue = tissue_patch(patch, scans.tissue_scan, scans.name("tissue_scan"))
            bare = survey_tissue(tissue, seen)
        pose = pose_from(source_at(sources, site.tooth), site, seen, bare)
        shown = bare if scans.tissue_scan else seen
        surroundings = Surroundings(
            tissue,
            shown.hardware if shown else None,
            tuple(body for tooth, body in bodies.items() if tooth != site.tooth),
            neighbour_points(patch),
            scans.antagonist and antagonist_over(patch, scans.antagonist),
        )
        cases.append(
            Case(segmentation, site, surroundings, prescription, bare or seen, pose, scans.inputs, tuple(warnings))
        )

    implants = {
        tooth: OtherImplant(tooth, sighting.pose, sighting.neck(place_of(segmentation, tooth)), sighting.frame.up)
        for tooth, sighting in sightings.items()
    }
    implants |= {case.site.tooth: OtherImplant.at(case.site.tooth, case.pose) for case in cases if case.pose}
    return tuple(
        replace(case, others=tuple(implants[tooth] for tooth in sorted(implants) if tooth != case.site.tooth))
        for case in cases
    )
