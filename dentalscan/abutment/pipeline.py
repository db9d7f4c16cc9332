"""From a scan and a prescription to an abutment design."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dentalscan.abutment.case import Case
from dentalscan.abutment.design import Design, design_at
from dentalscan.abutment.implant.healing_abutment import check_size
from dentalscan.abutment.implant.locating import Evidence, locate, look_at
from dentalscan.abutment.implant.scan_body import prepare_library
from dentalscan.abutment.parts.catalogue import Catalogue, load_catalogue, standard_names
from dentalscan.abutment.parts.rules import RETENTIONS, Rules, load_rules
from dentalscan.abutment.pose import check_in_gap, check_is_direction, entered_pose
from dentalscan.abutment.site.bite import check_bite
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.site.surroundings import gather, tissue_patch
from dentalscan.abutment.ssa3d.prediction import Prediction, predict
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.mesh import LPS_TO_RAS, Mesh
from dentalscan.mesh.reading import as_mesh
from dentalscan.mesh.units import MILLIMETRES
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import Jaw, jaw_of

Predictor = Callable[[Segmentation, Site], Prediction | None]


def design_abutment(
    scan: PathLike | Mesh | Segmentation,
    system: str,
    series: str,
    *,
    tooth: int | None = None,
    antagonist: PathLike | Mesh | None = None,
    platform: ArrayLike | None = None,
    axis: ArrayLike | None = None,
    scan_body: PathLike | Mesh | None = None,
    healing_abutment: tuple[float, float] | None = None,
    tissue_scan: PathLike | Mesh | None = None,
    retention: str = "cement",
    crown_material: str | None = None,
    catalogue: PathLike | Catalogue | None = None,
    rules: PathLike | Rules | None = None,
    weights: PathLike | None = None,
    predictor: Literal["ssa3d"] | Predictor | None = "ssa3d",
    segmentation_weights: PathLike | None = None,
    jaw: Jaw | None = None,
    pin: tuple[int, Sequence[float] | np.ndarray] | None = None,
    units: str | None = None,
    device: str = "auto",
    progress: Callable[[str, float], None] | None = None,
) -> Design:
    """Measure the site of a missing tooth and rank the stock abutments of one implant `system` and `series`.

    The implant's pose comes from `platform` and `axis` (a direction), from a `scan_body`'s library file, from a
    `healing_abutment`'s diameter and height, or else from an open emergence profile. `antagonist` is the opposing
    jaw in bite, or any part of it, and `tissue_scan` the same jaw without the scan body. Both are in the scan's
    coordinates, as is everything returned. `platform` and `pin` are in `units`; all else is in millimetres.
    With a Segmentation and a `predictor` of None, torch is not imported.

        design = design_abutment("lower.stl", "OSSTEM", "R", antagonist="upper.stl", healing_abutment=(5, 4))
        design.transgingival.mm, design.parts[0].part.label
    """
    report = progress or (lambda stage, share: None)
    system, series = standard_names(system, series)
    catalogue = catalogue if isinstance(catalogue, Catalogue) else load_catalogue(catalogue)
    catalogue.select(system, series)
    rules = rules if isinstance(rules, Rules) else load_rules(rules)
    rules.material(crown_material)
    if (retention := retention.strip().lower()) not in RETENTIONS:
        raise DentalScanError(f"retention is {retention!r}; use {' or '.join(RETENTIONS)}")
    if tooth is not None:
        jaw_of(tooth)
    opposing, second_scan = (
        None if given is None else as_mesh(given, units or "mm") for given in (antagonist, tissue_scan)
    )
    evidence = _evidence(platform, axis, scan_body, healing_abutment, MILLIMETRES.get(units or "mm", 1))

    if isinstance(scan, Segmentation):
        segmentation = scan
    else:
        from dentalscan.segmentation.pipeline import segment

        segmentation = segment(
            scan,
            jaw=jaw,
            weights=segmentation_weights,
            device=device,
            units=units,
            pin=pin,
            progress=lambda stage, share: report(stage, 0.7 * share),
        )

    report("Finding the implant", 0.7)
    try:
        found = locate(segmentation, tooth, evidence)
        segmentation, site, pose = found.segmentation, found.patch.site, found.pose
        tissue, hardware, floor = found.patch, found.hardware, found.floor
        if platform is not None and axis is not None:
            check_is_direction(platform, axis, site)
        if pose:
            check_in_gap(pose, site)
        if opposing:
            opposing = _in_space_of(segmentation.mesh, opposing)
            check_bite(segmentation, site, opposing, hardware, _name(antagonist, "the antagonist"))
        if second_scan:
            second_scan = _in_space_of(segmentation.mesh, second_scan)
            tissue = tissue_patch(found.patch, second_scan, _name(tissue_scan, "the tissue scan"))
            open_pose, hardware, floor = look_at(tissue)
            pose = pose or open_pose
    except DentalScanError as error:
        raise _naming(scan, error) from None

    report("Estimating sizes", 0.85)
    if predictor == "ssa3d":
        prediction = predict(segmentation, site, system, series, None if weights is None else Path(weights), device)
    else:
        prediction = predictor(segmentation, site) if predictor else None
    surroundings = gather(found.patch, tissue, hardware, opposing, floor)
    case = Case(
        segmentation, site, surroundings, system, series, retention, crown_material, catalogue, rules, prediction
    )
    report("Measuring", 0.95)
    try:
        return design_at(case, pose)
    except DentalScanError as error:
        raise _naming(scan, error) from None


def _evidence(
    platform: ArrayLike | None,
    axis: ArrayLike | None,
    scan_body: PathLike | Mesh | None,
    healing_abutment: tuple[float, float] | None,
    scale: float,
) -> Evidence:
    if (platform is None) != (axis is None):
        raise DentalScanError("the platform and the axis go together: give both or neither")
    if sum(given is not None for given in (platform, scan_body, healing_abutment)) > 1:
        raise DentalScanError("give only one of: the platform and axis, a scan body, a healing abutment")
    if platform is not None and axis is not None:
        pose = entered_pose(platform, axis)
        return replace(pose, platform=pose.platform * scale)
    if scan_body is not None:
        return prepare_library(as_mesh(scan_body, "mm"), _name(scan_body, "the scan body"))
    return None if healing_abutment is None else check_size(healing_abutment)


def _in_space_of(scan: Mesh, other: Mesh) -> Mesh:
    """Half a turn about z, if one file says LPS and the other RAS."""
    differ = scan.space and other.space and scan.space != other.space
    return other.transformed(LPS_TO_RAS) if differ else other


def _name(given: object, otherwise: str) -> str:
    return otherwise if isinstance(given, Mesh) else str(given)


def _naming(scan: object, error: DentalScanError) -> DentalScanError:
    return error if isinstance(scan, Mesh | Segmentation) else DentalScanError(f"{scan}: {error}")
