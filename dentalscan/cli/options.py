"""The arguments that the commands share, and the ways their values are typed."""

import argparse
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from dentalscan.errors import DentalScanError
from dentalscan.teeth.numbers import JAWS

Commands = argparse._SubParsersAction  # What `add_subparsers` returns.


def typed(parser_name: str) -> Callable[[str], Any]:
    """An argparse type from one of the engine's parsers, which is imported only when it is used."""

    def parse(text: str) -> Any:
        try:
            return resolve_name(parser_name)(text)
        except DentalScanError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse


point = typed("dentalscan.files.tables:parse_point")
size = typed("dentalscan.study.abutment_job:parse_size")
_pin = typed("dentalscan.study.job:parse_pin")


def add_common(parser: argparse.ArgumentParser, scans: str) -> None:
    """The inputs, which the text `scans` describes, and --out, --units, --weights and --device."""
    add = parser.add_argument
    add("scans", nargs="+", type=Path, metavar="SCAN", help=scans)
    add("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    add("--units", type=str.lower, metavar="UNIT", help="the file's unit if it is not mm: cm, m, in or um")
    add("--weights", type=Path, metavar="FILE", help="a .safetensors file from training (default: the shipped one)")
    add("--device", type=str.lower, default="auto", help="auto (default), cpu, cuda, cuda:N or mps")


def add_study_options(parser: argparse.ArgumentParser) -> None:
    """The common options, and --jaw, --pin, --workers and --cluster."""
    add_common(parser, "an STL, PLY, OBJ, VTK or VTP file, a folder or a CSV list")
    add = parser.add_argument
    add("--jaw", type=str.lower, choices=JAWS, help="default: recognised from the shape")
    add("--pin", type=_pin, metavar="FDI:X,Y,Z", help="give the tooth nearest a point this number; the rest follow")
    add("--workers", type=int, metavar="N", help="processes for several scans (default: one a core)")
    add("--cluster", metavar="ADDRESS", help="run on the Dask cluster whose scheduler is there")
