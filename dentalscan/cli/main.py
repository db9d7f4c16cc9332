"""The entry point."""

import argparse
import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from dentalscan import __version__
from dentalscan.cli import abutment, orient, segment
from dentalscan.cli.running import complain
from dentalscan.errors import DentalScanError

_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    """Each command sets `run`, a function of the parsed arguments that returns the exit code."""
    parser = _Parser(
        prog="dentalscan",
        description="Tooth numbering and implant abutment selection on intraoral scans.",
        epilog="Research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"dentalscan {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    segment.add_command(subparsers)
    abutment.add_command(subparsers)
    orient.add_command(subparsers)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit code."""
    if arguments is None:
        _spare_the_collector()
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads only spin on a scan's small matrices.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack the letters of a file's name.
    args = build_parser().parse_args(_join_negative_points(sys.argv[1:] if arguments is None else arguments))
    try:
        return args.run(args)
    except DentalScanError as error:
        complain(str(error))
        return 1
    except BrokenPipeError:  # Its output was piped to a program, such as head, that has stopped reading.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        complain("interrupted; run the same command again to go on from here")
        return _INTERRUPTED


def _spare_the_collector() -> None:
    """Searching torch's many objects for cycles, while importing and again on exit, takes as long as a scan does."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)


def _join_negative_points(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value of `--axis -1,0,0` for another option."""
    joined: list[str] = []
    for argument in arguments:
        if joined and re.fullmatch(r"--[a-z-]+", joined[-1]) and re.match(r"-[\d.]+[,; ]", argument):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined
