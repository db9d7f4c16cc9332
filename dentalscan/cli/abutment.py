"""`dentalscan abutment`."""

import argparse
from dataclasses import fields
from pathlib import Path

from dentalscan.cli import options
from dentalscan.cli.options import Commands
from dentalscan.cli.running import run_job

_teeth = options.typed("dentalscan.study.abutment_job:parse_teeth")
_exports = options.typed("dentalscan.abutment.output:check_exports")
_probes = options.typed("dentalscan.study.abutment_job:parse_probes")


def add_command(subparsers: Commands) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "abutment",
        help="measure implant sites and rank stock abutments",
        description="Measure the site of each implant and rank the stock abutments that fit it. "
        "Writes <stem>-<tooth>.json for each implant, and one report for the case.",
    )
    options.add_study_options(parser)

    add = parser.add_argument_group("prescription").add_argument
    add("--system", help="OSSTEM, STRAUMANN, GENERIC or one in --catalogue (default: measure, and rank no part)")
    add("--series", help="its connection: M or R for OSSTEM, NC or RC for STRAUMANN, N, R or W for GENERIC")
    add("--tooth", type=_teeth, action="extend", metavar="FDI,...", help="the implants' teeth (default: those found)")
    add("--antagonist", type=Path, metavar="FILE", help="the opposing jaw in bite, or any part of it")
    add("--retention", type=str.lower, choices=("cement", "screw"), help="default: the safer one for each implant")
    add("--crown-material", metavar="NAME", help="zirconia, lithium-disilicate, metal-ceramic or metal")

    add = parser.add_argument_group(
        "the implants' positions",
        "Give at most one source. With none, the implant's connection must show in the scan. "
        "For several teeth, repeat a size, a depth or a platform and axis in the teeth's order.",
    ).add_argument
    add("--scan-body", type=Path, metavar="FILE", help="its library file: a mesh, or an exocad config.xml")
    add(
        "--scan-body-axis", metavar="AXIS", help="the file's axis towards the crown: +z (default), -z, +y, -y, +x or -x"
    )
    add("--implant-positions", type=Path, metavar="FILE", help="an exocad .constructionInfo")
    add("--healing-abutment", type=options.size, action="append", metavar="DxH", help="its diameter and height, mm")
    add("--probe", type=_probes, action="extend", metavar="SIDE:MM", help="the platform's depth below a funnel's rim")
    add(
        "--platform", type=options.point, action="append", metavar="X,Y,Z", help="its centre, in the scan's coordinates"
    )
    add("--axis", type=options.point, action="append", metavar="X,Y,Z", help="with --platform: towards the crown")

    add = parser.add_argument_group("crown and custom abutment").add_argument
    add(
        "--export",
        dest="exports",
        type=_exports,
        default=(),
        metavar="KIND,...",
        help="STL files: crown, abutment, healing",
    )
    add("--interface", type=Path, metavar="FILE", help="the maker's interface geometry, to build the abutment on")

    add = parser.add_argument_group("other files").add_argument
    add("--tissue-scan", type=Path, metavar="FILE", help="the same jaw without the scan body, in the same coordinates")
    add("--catalogue", type=Path, metavar="CSV", help="a clinic's own stock, which replaces the shipped parts")
    add("--rules", type=Path, metavar="TOML", help="clinical limits that replace the defaults")
    add("--segmentation-weights", type=Path, metavar="FILE", help="for numbering the teeth; --weights is SSA3D's")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from dentalscan.study.abutment_job import AbutmentJob

    return run_job(AbutmentJob(**{option.name: getattr(args, option.name) for option in fields(AbutmentJob)}), args)
