"""`python -m Training segmentation|abutment|crowns ...`"""

import argparse
import sys
from collections.abc import Sequence

from dentalscan.errors import DentalScanError
from Training.abutment import command as abutment
from Training.crowns import command as crowns
from Training.segmentation import command as segmentation


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    parser = argparse.ArgumentParser("python -m Training", description="Train and evaluate DentalScan's networks.")
    networks = parser.add_subparsers(required=True, metavar="NETWORK")
    parts = ("segmentation", segmentation, "CrossTooth"), ("abutment", abutment, "SSA3D"), ("crowns", crowns, "shapes")
    for name, module, summary in parts:
        module.add_commands(networks.add_parser(name, help=summary).add_subparsers(required=True, metavar="COMMAND"))
    args = parser.parse_args(arguments)
    try:
        return args.run(args) or 0
    except DentalScanError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
