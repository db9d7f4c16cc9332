"""Measurement and advice against the simulator's construction, on sites in random poses.

python -m Training.abutment.measurement_accuracy DATA/3d-iosseg/test --sites 200 --segment
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from dentalscan.abutment.design import Design
from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.measure.sections import SIDES
from dentalscan.abutment.parts.shapes import distance_to_part
from dentalscan.abutment.pipeline import design_abutment
from dentalscan.abutment.site.surfaces import sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.pipeline import segment
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import THIRD_MOLARS
from Training.common.tables import markdown
from Training.segmentation.data.datasets import find_jaws, load_jaw
from Training.simulation.motion import random_motion
from Training.simulation.sites import KINDS, SimulatedSite, UnsuitableSite, simulate_site

# The error that each quantity may have, in millimetres or degrees.
LIMITS = {
    "lowest rim": 0.2,
    "highest rim": 0.2,
    "restorative space": 0.1,
    "mesiodistal gap": 0.1,
    "ridge width": 0.1,
    "scan body: platform": 0.05,
    "scan body: axis": 0.5,
    "healing abutment: platform": 0.1,
    "healing abutment: axis": 1.0,
    "visible connection: platform": 0.1,
    "visible connection: axis": 1.0,
    "probe: platform": 0.5,
    "probe: axis": 5.0,
}

Errors = dict[str, float]


def simulated_sites(paths: Sequence[Path], noise: float, seed: int, **features: Any) -> Iterator[SimulatedSite]:
    """Endless sites, each kind in turn, at any tooth but a third molar, turned and moved at random."""
    kinds = itertools.cycle(KINDS)
    kind = next(kinds)
    for attempt, path in enumerate(itertools.cycle(paths)):
        rng, jaw = np.random.default_rng([seed, attempt]), load_jaw(path)
        tooth = int(rng.choice([tooth.number for tooth in jaw.teeth if tooth.number not in THIRD_MOLARS]))
        try:
            site = simulate_site(jaw, tooth, kind, rng, antagonist=True, noise=noise, **features)
        except UnsuitableSite:
            continue
        yield site.transformed(random_motion(rng))
        kind = next(kinds)


def design_for(site: SimulatedSite, scan: Segmentation | None = None, **changes: Any) -> Design:
    """Design with what a clinic would know, on the site's true labels or on another `scan` of it.

    A funnel that hides its platform is probed where its rim was scanned. Under closed mucosa the pose is entered.
    """
    truth = site.truth
    options: dict[str, Any] = {"scan_body": site.scan_body, "healing_abutment": site.healing_abutment}
    if site.kind == "closed":
        options = {"platform": truth.platform, "axis": truth.axis}
    options |= {"tooth": site.tooth, "antagonist": site.antagonist, "predictor": None} | changes

    def designed(**position: Any) -> Design:
        return cast(Design, design_abutment(scan or site.segmentation, "GENERIC", "R", **options, **position))

    design = designed()
    if design.pose or not (funnel := design.case.seen and design.case.seen.funnel):
        return design
    side = "lingual" if funnel.rim.seen[SIDES["lingual"]] else "buccal"
    return designed(probe=(side, truth.probe_depths[side]))


def errors_of(design: Design, site: SimulatedSite) -> Errors:
    """The absolute error of each quantity that the site has. One that was not measured is infinite."""
    truth, measured, pose = site.truth, design.measurements, design.pose
    pairs = {
        "lowest rim": (measured.tissue_height, truth.rim_heights.min()),
        "highest rim": (measured.highest_tissue, truth.rim_heights.max()),
        "restorative space": (measured.restorative_space, truth.restorative_space),
        "mesiodistal gap": (measured.mesiodistal_gap, truth.mesiodistal_gap),
        "ridge width": (measured.ridge_width, truth.ridge_width),
    }
    errors = {name: np.inf if a is None else float(abs(a - b)) for name, (a, b) in pairs.items() if b is not None}
    if site.kind != "closed":
        source = site.kind.replace("_", " ")
        if site.kind == "open":
            source = "visible connection" if truth.shows_platform else "probe"
        errors[f"{source}: platform"] = float(np.linalg.norm(pose.platform - truth.platform)) if pose else np.inf
        errors[f"{source}: axis"] = degrees_between(pose.axis, truth.axis) if pose else np.inf
    return errors


def faults_of(design: Design, site: SimulatedSite) -> list[str]:
    """The rules that the recommended part breaks when it is seated on the true implant."""
    if design.chosen is None:
        return []
    part, rules, truth = design.chosen.part, design.case.prescription.rules, site.truth
    frame: Frame = design.measurements.frame.moved(truth.platform, truth.axis)
    crown_axis, depths = frame.axes @ design.case.crown_axis, truth.rim_heights - part.transgingival
    deepest = rules.deepest_margin(design.retention or "screw")
    obstacles = {
        "a tooth": site.segmentation.mesh.submesh(site.segmentation.labels != 0),
        "the antagonist": site.antagonist,
    }
    broken = {
        "the margin shows": -depths.min() > rules.margin_exposed_most,
        "the margin is too deep": depths.max() > deepest,
    }
    for name, mesh in obstacles.items():
        points = frame.local(sample_evenly(mesh, 30).points) if mesh else np.zeros((0, 3))
        broken[f"it meets {name}"] = distance_to_part(part, crown_axis, points) == 0
    return [fault for fault, is_broken in broken.items() if is_broken]


def table(results: Sequence[Errors]) -> str:
    """A Markdown table of the errors."""
    rows = []
    for name, limit in LIMITS.items():
        values = np.array([errors[name] for errors in results if name in errors])
        seen = values[np.isfinite(values)]
        if len(seen):
            counts = len(values), (seen <= limit).sum(), len(values) - len(seen)
            spread = (f"{x:.2f}" for x in np.percentile(seen, [50, 95, 100]))
            rows.append(
                [f"{name.capitalize()} ({'°' if 'axis' in name else 'mm'})", f"{limit:g}", *map(str, counts), *spread]
            )
    return markdown(
        ["Error of", "Limit", "Sites", "Within it", "Not measured", "Median", "95th percentile", "Worst"], rows
    )


def main(arguments: Sequence[str] | None = None) -> None:
    """Print each miss, refusal and unsound part, and then the table."""
    parser = argparse.ArgumentParser(description="Score abutment measurement on simulated sites.")
    parser.add_argument("data", type=Path, help="a folder of labelled jaws")
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--noise", type=float, default=0.02, help="the scanner's error in mm, root mean square")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--segment", action="store_true", help="use the network's labels instead of the true ones")
    args = parser.parse_args(arguments)
    results, sound, recommended, unsound = [], 0, 0, 0
    for index, site in enumerate(
        itertools.islice(simulated_sites(find_jaws(args.data), args.noise, args.seed), args.sites)
    ):
        name = f"site {index} ({site.kind}, {site.tooth})"
        try:
            design = design_for(site, segment(site.segmentation.mesh) if args.segment else None)
        except DentalScanError as error:
            print(f"{name} was refused: {error}")
            continue
        errors, faults = errors_of(design, site), faults_of(design, site)
        results.append(errors)
        outside = [
            quantity for quantity in ("lowest rim", "restorative space") if errors.get(quantity, 0) > LIMITS[quantity]
        ]
        if outside or faults:
            print(f"{name}: {', '.join([*(f'{quantity} {errors[quantity]:.2f}' for quantity in outside), *faults])}")
        sound, recommended, unsound = sound + (not outside), recommended + bool(design.chosen), unsound + bool(faults)
    print(f"\n{table(results)}\n")
    print(f"Of {args.sites} sites, {args.sites - len(results)} were refused.")
    print(f"{sound} have both the lowest rim and the restorative space within their limits.")
    print(f"{recommended} got a stock part, and {unsound} of those parts break a rule on the true geometry.")


if __name__ == "__main__":
    main()
