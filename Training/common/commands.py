"""What the training commands share."""

import argparse

Commands = argparse._SubParsersAction  # What `add_subparsers` returns.


def add_config_options(parser: argparse.ArgumentParser) -> None:
    """--set and --max-steps, which `overrides_of` reads."""
    parser.add_argument("--set", action="append", default=[], metavar="TABLE.KEY=VALUE", help="change one setting")
    parser.add_argument("--max-steps", type=int, help="the length of a run, in place of the config's")


def overrides_of(args: argparse.Namespace) -> list[str]:
    """The changes to the config that the options ask for."""
    return args.set if args.max_steps is None else [*args.set, f"training.steps={args.max_steps}"]
