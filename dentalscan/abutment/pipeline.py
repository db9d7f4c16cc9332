"""From a case's files and a prescription to abutment designs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dentalscan.abutment.case import Case, find_cases
from dentalscan.abutment.design import Design, design_at
from dentalscan.abutment.implant.given import ProbeDepth, Size, position_sources, source_files
from dentalscan.abutment.implant.position import PositionSources
from dentalscan.abutment.implant.sources.exocad import RecordedPositions
from dentalscan.abutment.implant.sources.library import Library
from dentalscan.abutment.parts.catalogue import Catalogue
from dentalscan.abutment.parts.rules import Rules
from dentalscan.abutment.pose import check_is_direction
from dentalscan.abutment.prescription import Prescription, prescribe
from dentalscan.abutment.restoration.custom.interface import load_interface
from dentalscan.abutment.scans import Scans, in_space_of, input_files
from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.ssa3d.prediction import Prediction
from dentalscan.abutment.words import listed
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.io.reading import as_mesh
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.units import MILLIMETRES
from dentalscan.process.threads import one_thread_per_operation
from dentalscan.progress import Progress, no_progress
from dentalscan.segmentation.pipeline import segment
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import Jaw

Predictor = Callable[[Segmentation, Site], Prediction | None]
Teeth = int | Sequence[int] | Literal["all"] | None
_SEGMENTING = 0.6  # of the time


def design_abutment(
    scan: PathLike | Mesh | Segmentation,
    system: str | None = None,
    series: str | None = None,
    *,
    tooth: Teeth = None,
    antagonist: PathLike | Mesh | None = None,
    tissue_scan: PathLike | Mesh | None = None,
    scan_body: PathLike | Mesh | None = None,
    scan_body_axis: str | None = None,
    implant_positions: PathLike | None = None,
    healing_abutment: Size | Sequence[Size] | None = None,
    probe: ProbeDepth | Sequence[ProbeDepth] | None = None,
    platform: ArrayLike | None = None,
    axis: ArrayLike | None = None,
    interface: PathLike | Mesh | None = None,
    retention: str | None = None,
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
    progress: Progress | None = None,
) -> Design | tuple[Design, ...]:
    """Measure an implant's site and rank the stock abutments that fit it.

    Args:
        scan: The jaw with the implant. With a Segmentation and a `predictor` of None, torch is not imported.
        system, series: The implant's connection, as the catalogue names it. Without them, no part is ranked.
        tooth: An FDI number, or None for the scan's only implant. Several numbers, or "all", give several designs.
        antagonist, tissue_scan: The opposing jaw in bite, and the same jaw without its scan bodies, both in the
            scan's coordinates.
        scan_body, scan_body_axis, implant_positions, healing_abutment, probe, platform, axis: At most one source of
            the position; see docs/abutment.md. With none, the implant's connection must show in the scan. Sizes, depths
            and points may be lists, with one entry for each tooth.
        interface: The maker's interface geometry, from the scan body's library, to build a custom abutment on.
        retention: "cement" or "screw". By default, the safer one is chosen.
        units: The unit of the scans, `platform` and `pin`. Everything else is in millimetres.

    Returns:
        A Design, or a tuple of them if `tooth` is a sequence or "all". Points are in the scan's coordinates.

    Example::

        design = design_abutment("lower.ply", "OSSTEM", "R", tooth=46, probe="lingual:3", antagonist="upper.ply")
        design.summary, design.measurements.tissue_height
    """
    report = progress or no_progress
    prescription = prescribe(named_teeth(tooth), system, series, retention, crown_material, catalogue, rules)
    sources = position_sources(
        prescription.teeth,
        platform=platform,
        axis=axis,
        scan_body=scan_body,
        scan_body_axis=scan_body_axis,
        implant_positions=implant_positions,
        healing_abutment=healing_abutment,
        probe=probe,
        scale=MILLIMETRES.get(units or "mm", 1),
    )
    prescription = with_interface(prescription, interface, sources)
    companions = [None if given is None else as_mesh(given, units or "mm") for given in (antagonist, tissue_scan)]
    segmentation = segment(
        scan,
        jaw=jaw,
        weights=segmentation_weights,
        device=device,
        units=units,
        pin=pin,
        progress=lambda stage, share: report(stage, _SEGMENTING * share),
    )
    inputs = input_files(
        scan=scan,
        antagonist=antagonist,
        tissue_scan=tissue_scan,
        **source_files(sources, {"scan_body": scan_body, "implant_positions": implant_positions}),
        interface=interface,
        catalogue=catalogue,
        rules=rules,
        weights=weights,
        segmentation_weights=segmentation_weights,
    )
    opposing, bare = (in_space_of(segmentation.mesh, mesh) for mesh in companions)
    if predictor == "ssa3d":
        predictor = ssa3d_predictor(prescription, weights, device)
    try:
        designs = design_implants(Scans(segmentation, opposing, bare, inputs), prescription, sources, predictor, report)
        if platform is not None and axis is not None:
            for design, point, direction in zip(
                designs, np.reshape(platform, (-1, 3)), np.reshape(axis, (-1, 3)), strict=True
            ):
                check_is_direction(point, direction, design.case.site)
        return as_asked(designs, tooth)
    except DentalScanError as error:
        raise error if isinstance(scan, Mesh | Segmentation) else DentalScanError(f"{scan}: {error}") from None


@one_thread_per_operation()
def design_implants(
    scans: Scans,
    prescription: Prescription,
    sources: PositionSources = None,
    predictor: Predictor | None = None,
    progress: Progress = no_progress,
) -> tuple[Design, ...]:
    """`design_abutment` for inputs that have been read and checked: one design for each implant."""
    progress("Finding the implants", _SEGMENTING)
    cases: Sequence[Case] = find_cases(scans, prescription, sources)
    if predictor and prescription.stock:
        progress("Estimating sizes", 0.85)
        cases = [replace(case, prediction=predictor(case.segmentation, case.site)) for case in cases]
    progress("Measuring", 0.95)
    return tuple(design_at(case, case.pose) for case in cases)


def with_interface(
    prescription: Prescription, interface: PathLike | Mesh | None, sources: PositionSources
) -> Prescription:
    """A prescription with an interface, which is read in the axes of the scan body's library."""
    if interface is None:
        return prescription
    if isinstance(sources, RecordedPositions):
        return replace(prescription, interface=load_interface(interface))
    if isinstance(sources, Library) and sources.shows_rotation:
        return replace(prescription, interface=load_interface(interface, sources.axis))
    raise DentalScanError(
        "an interface must be turned to the implant's rotation, which only a laboratory's file or a scan body with a "
        "flat can give; give one of them, or leave the interface out"
    )


def named_teeth(tooth: Teeth) -> list[int]:
    """The numbers in `design_abutment`'s `tooth`."""
    return [] if tooth is None or (isinstance(tooth, str) and tooth == "all") else np.ravel(tooth).tolist()


def as_asked(designs: tuple[Design, ...], tooth: Teeth) -> Design | tuple[Design, ...]:
    """All the designs if `tooth` is a sequence or "all", and otherwise the only one."""
    if isinstance(tooth, Iterable):
        return designs
    if len(designs) > 1:
        raise DentalScanError(f'the scan has implants at {listed(each.tooth for each in designs)}: name one, or "all"')
    return designs[0]


def ssa3d_predictor(prescription: Prescription, weights: PathLike | None = None, device: str = "auto") -> Predictor:
    """SSA3D's estimate for the prescribed system and series, with the shipped weights or others."""

    def predictor(segmentation: Segmentation, site: Site) -> Prediction | None:
        from dentalscan.abutment.ssa3d.inference import predict

        return predict(segmentation, site, prescription.system or "", prescription.series or "", weights, device)

    return predictor
