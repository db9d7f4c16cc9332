"""`dentalscan abutment`."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from dentalscan.cli import options
from dentalscan.cli.running import run_job


def add_command(subparsers: Any) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "abutment",
        help="measure an implant site and rank stock abutments",
        description="Measure the site of a missing tooth and rank the stock abutments that fit it. "
        "Writes <stem>-<tooth>.json and the one-page report <stem>-<tooth>.html.",
    )
    options.add_common(parser)

    add = parser.add_argument_group("prescription").add_argument
    add("--system", help="the implant system: OSSTEM, STRAUMANN, GENERIC or one in --catalogue")
    add("--series", help="its connection: M or R for OSSTEM, NC or RC for STRAUMANN, N, R or W for GENERIC")
    add("--tooth", type=options.tooth, metavar="FDI", help="the missing tooth (default: the scan's only gap)")
    add("--antagonist", type=Path, metavar="FILE", help="the opposing jaw in bite, or any part of it")
    add("--retention", type=str.lower, choices=("cement", "screw"), default="cement", help="default: cement")
    add("--crown-material", metavar="NAME", help="zirconia, lithium-disilicate, metal-ceramic or metal")

    add = parser.add_argument_group(
        "the implant's pose", "Give at most one. With none, an open emergence profile is looked for."
    ).add_argument
    add("--platform", type=options.point, metavar="X,Y,Z", help="the platform's centre, in the scan's coordinates")
    add("--axis", type=options.point, metavar="X,Y,Z", help="with --platform: the direction towards the crown")
    add("--scan-body", type=Path, metavar="FILE", help="the library file: origin at the platform, +z to the crown")
    add("--healing-abutment", type=options.size, metavar="DxH", help="its diameter and height above the platform, mm")

    add = parser.add_argument_group("other files").add_argument
    add("--tissue-scan", type=Path, metavar="FILE", help="the same jaw without the scan body, in the same coordinates")
    add("--catalogue", type=Path, metavar="CSV", help="a clinic's own stock, which replaces the shipped parts")
    add("--rules", type=Path, metavar="TOML", help="clinical limits that replace the defaults")
    add("--segmentation-weights", type=Path, metavar="FILE", help="for numbering the teeth; --weights is SSA3D's")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from dentalscan.study.abutment_job import AbutmentJob

    return run_job(AbutmentJob(**{option.name: getattr(args, option.name) for option in fields(AbutmentJob)}), args)
