"""`dentalscan orient`."""

import argparse
import os
from pathlib import Path

from dentalscan.cli.options import Commands, add_common
from dentalscan.cli.running import complain
from dentalscan.errors import DentalScanError


def add_command(subparsers: Commands) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "orient",
        help="write copies of scans in a standard orientation, with the bite kept",
        description="Write oriented/<stem>.vtp and .stl in LPS. One patient's two jaws are moved together.",
    )
    add_common(parser, "one patient's two jaws, or many scans and folders")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from dentalscan.segmentation.orienting import are_in_bite, export_oriented
    from dentalscan.segmentation.pipeline import segment

    failed = False
    for scans in _patients(args.scans, args.out):
        stems = [scan.stem for scan in scans]
        names = (
            stems if len(set(stems)) == len(stems) else [f"{scan.absolute().parent.name}_{scan.stem}" for scan in scans]
        )
        try:
            if len(set(names)) < len(names):
                raise DentalScanError(f"{scans[0]}: another scan beside it has the same name; give only one of them")
            options = {"units": args.units, "weights": args.weights, "device": args.device}
            jaws = {name: segment(scan, **options) for name, scan in zip(names, scans, strict=True)}
            written = [path for path in export_oriented(jaws, args.out) if path.suffix == ".vtp"]
        except DentalScanError as error:
            complain(str(error))
            failed = True
            continue
        print(f"{' and '.join(map(str, written))}: {'moved together' if len(jaws) > 1 else 'moved alone'}")
        if not are_in_bite(jaws):
            complain(f"{' and '.join(names)} are not in bite, so only the upper jaw is in the standard orientation")
    return int(failed)


def _patients(inputs: list[Path], out: Path) -> list[list[Path]]:
    """Two files that are named by themselves are a pair. Otherwise the paths say which are one patient's."""
    from dentalscan.files.identity import patient_key, split_name
    from dentalscan.study import SegmentationJob
    from dentalscan.study.cases import find_cases

    cases = find_cases(SegmentationJob(), inputs, out)
    for case in cases:
        if case.problem:
            raise DentalScanError(case.problem)
    scans = [case.scan for case in cases]
    if len(scans) == 2 and scans == inputs:
        return [scans]
    groups: dict[object, list[Path]] = {}
    for scan in scans:
        key = patient_key(scan.stem, Path(os.path.abspath(scan))) or scan
        groups.setdefault((key, split_name(scan.stem).time), []).append(scan)
    return list(groups.values())
