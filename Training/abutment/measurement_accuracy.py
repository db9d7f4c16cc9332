"""Measurement against the simulator's construction, on sites in random poses.

python -m Training.abutment.measurement_accuracy DATA/3d-iosseg/test --sites 120
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.abutment.design import Design
from dentalscan.abutment.frame import degrees_between
from dentalscan.abutment.pipeline import design_abutment
from dentalscan.errors import DentalScanError
from Training.segmentation.datasets import find_jaws, load_jaw
from Training.simulation.sites import KINDS, SimulatedSite, UnsuitableSite, simulate_site
from Training.tables import markdown

MILLIMETRES, DEGREES = 0.1, 1.0
SCAN_BODY_LIMITS = {"platform": 0.05, "axis": 0.5}
_ANGLES = ("axis", "angulation")
_LENGTHS = ("restorative_space", "mesiodistal_gap", "ridge_width", "emergence_width")

Errors = dict[str, float]


def simulated_sites(paths: Sequence[Path], noise: float, seed: int) -> Iterator[SimulatedSite]:
    """Endless sites, each kind in turn, at any tooth but a third molar, turned and moved at random."""
    kinds = itertools.cycle(KINDS)
    kind = next(kinds)
    for attempt, path in enumerate(itertools.cycle(paths)):
        rng, jaw = np.random.default_rng([seed, attempt]), load_jaw(path)
        tooth = int(rng.choice([tooth.number for tooth in jaw.teeth if tooth.number % 10 != 8]))
        try:
            site = simulate_site(jaw, tooth, kind, rng, antagonist=True, noise=noise)
        except UnsuitableSite:
            continue
        motion = np.eye(4)
        motion[:3] = np.column_stack([Rotation.random(None, rng).as_matrix(), rng.uniform(-100, 100, 3)])
        yield site.transformed(motion)
        kind = next(kinds)


def design_for(site: SimulatedSite, segment: bool = False, **changes: Any) -> Design:
    """Design with what a clinic would know. Only under closed gum is the true pose entered."""
    options: dict[str, Any] = {"scan_body": site.scan_body, "healing_abutment": site.healing_abutment}
    if site.kind == "closed":
        options = {"platform": site.truth.platform, "axis": site.truth.axis}
    options |= {"tooth": site.tooth, "antagonist": site.antagonist, "predictor": None} | changes
    return design_abutment(site.segmentation.mesh if segment else site.segmentation, "GENERIC", "R", **options)


def errors_of(design: Design, site: SimulatedSite) -> Errors:
    """The absolute error of each quantity that the site has. One that was not measured is infinite."""
    truth, measured, pose = site.truth, design.measurements, design.pose
    pairs = {name: (getattr(measured, name), getattr(truth, name)) for name in (*_LENGTHS, "angulation")}
    pairs |= {
        f"tissue_{side}": (height, truth.tissue_heights[side]) for side, height in measured.tissue_heights.items()
    }
    if measured.emergence_width is None and site.kind in ("closed", "scan_body"):
        del pairs["emergence_width"]  # The gum need have no opening there.
    errors = {name: np.inf if a is None else abs(a - b) for name, (a, b) in pairs.items() if b is not None}
    if site.kind != "closed":
        errors["platform"] = float(np.linalg.norm(pose.platform - truth.platform)) if pose else np.inf
        errors["axis"] = degrees_between(pose.axis, truth.axis) if pose else np.inf
    return errors


def limit_of(name: str) -> float:
    """The error that a quantity may have."""
    return DEGREES if name in _ANGLES else MILLIMETRES


def table(results: Sequence[tuple[str, Errors]]) -> str:
    """A Markdown table of the errors of (kind, errors) results, with the pose's by kind."""
    columns: dict[tuple[str, float], list[float]] = {}
    for kind, errors in results:
        for name, error in errors.items():
            title = "tissue height, each side" if name.startswith("tissue") else name.replace("_", " ")
            limit = SCAN_BODY_LIMITS.get(name, limit_of(name)) if kind == "scan_body" else limit_of(name)
            title = f"{kind.replace('_', ' ')}: {title}" if name in SCAN_BODY_LIMITS else title
            columns.setdefault((f"{title} ({'°' if name in _ANGLES else 'mm'})", limit), []).append(error)
    rows = []
    for (title, limit), values in sorted(columns.items(), key=lambda item: (":" in item[0][0], item[0])):
        errors_seen = np.array(values)[np.isfinite(values)]
        spread = (f"{x:.3f}" for x in np.percentile(errors_seen if len(errors_seen) else [np.nan], [50, 95, 100]))
        counts = f"{(errors_seen <= limit).sum()} of {len(values)}", str(len(values) - len(errors_seen))
        rows.append([title, f"{limit:g}", *counts, *spread])
    return markdown(["Quantity", "Limit", "Within it", "Not measured", "Median", "95th percentile", "Worst"], rows)


def main(arguments: Sequence[str] | None = None) -> None:
    """Print each miss and refusal, then the table."""
    parser = argparse.ArgumentParser(description="Score abutment measurement on simulated sites.")
    parser.add_argument("data", type=Path, help="a folder of labelled jaws")
    parser.add_argument("--sites", type=int, default=120)
    parser.add_argument("--noise", type=float, default=0.02, help="the scanner's error in mm, root mean square")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--segment", action="store_true", help="use the network's labels instead of the true ones")
    args = parser.parse_args(arguments)
    results, whole, assumed = [], 0, 0
    for index, site in enumerate(
        itertools.islice(simulated_sites(find_jaws(args.data), args.noise, args.seed), args.sites)
    ):
        name = f"site {index} ({site.kind}, {site.tooth})"
        try:
            design = design_for(site, args.segment)
        except DentalScanError as error:
            print(f"{name} was refused: {error}")
            continue
        errors, floor = errors_of(design, site), design.case.surroundings.floor
        assumed += bool(floor and floor.middle == "unknown")
        results.append((site.kind, errors))
        if misses := [f"{quantity} {error:.2f}" for quantity, error in errors.items() if error > limit_of(quantity)]:
            print(f"{name}: {', '.join(misses)}")
        whole += not misses
    print(f"\n{table(results)}\n\nOf {args.sites} sites, {args.sites - len(results)} were refused", end=" ")
    print(f"and {whole} have every quantity within {MILLIMETRES} mm and {DEGREES:g} degree.")
    print(f"{assumed} open profiles showed no connection, and their floor was taken as the platform.")


if __name__ == "__main__":
    main()
