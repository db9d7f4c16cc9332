"""What the training commands share."""

import argparse

Commands = argparse._SubParsersAction  # What `add_subparsers` returns.
