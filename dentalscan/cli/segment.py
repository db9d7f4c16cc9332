"""`dentalscan segment`."""

import argparse

from dentalscan.cli.options import Commands, add_study_options
from dentalscan.cli.running import run_job


def add_command(subparsers: Commands) -> None:
    """Add the command and its options."""
    parser = subparsers.add_parser(
        "segment",
        help="number the teeth of scans",
        description="Number every tooth. Writes <stem>.vtp, the scan's triangles with labels, and <stem>.json.",
    )
    add_study_options(parser)
    parser.add_argument(
        "--export",
        action="extend",
        default=[],
        type=lambda text: [kind.strip() for kind in text.split(",")],
        metavar="KIND,...",
        help="also write stl (one file a tooth), teeth3ds (OBJ and JSON) or vtk (for ALI_IOS, ASO, AREG and FlexReg)",
    )
    parser.add_argument("--picture", action="store_true", help="also write <stem>.png, with the teeth numbered")
    parser.add_argument(
        "--notation",
        default="FDI",
        metavar="NAME",
        help="for pictures and the summary: FDI (default), Universal or Palmer",
    )
    parser.add_argument(
        "--ignore-labels", action="store_true", help="segment anew a VTK or VTP file that already carries labels"
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from dentalscan.study import SegmentationJob

    names = ("jaw", "units", "pin", "weights", "device", "picture", "notation", "ignore_labels")
    options = {name: getattr(args, name) for name in names}
    return run_job(SegmentationJob(exports=args.export, **options), args)
