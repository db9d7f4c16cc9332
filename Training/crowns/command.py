"""`python -m Training crowns train|evaluate|abutments`"""

import argparse
from pathlib import Path

from Training.common.commands import Commands


def add_commands(commands: Commands) -> None:
    """Add the commands."""
    train = commands.add_parser("train", help="learn the crowns' shapes and positions from labelled jaws")
    train.add_argument("--out", type=Path, required=True, metavar="FILE", help="the model, an .npz file")
    train.set_defaults(run=_train)
    evaluate = commands.add_parser("evaluate", help="remove real teeth, and score the crowns that are proposed")
    evaluate.add_argument("--model", type=Path, metavar="FILE", help="default: the shipped one")
    evaluate.add_argument(
        "--teeth", type=int, default=4, metavar="N", help="teeth removed from each jaw, one at a time"
    )
    evaluate.set_defaults(run=_evaluate)
    abutments = commands.add_parser("abutments", help="check exported crowns and custom abutments on simulated sites")
    abutments.add_argument("--sites", type=int, default=200)
    abutments.set_defaults(run=_abutments)
    for command in (train, evaluate, abutments):
        command.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder of labelled jaws")


def _train(args: argparse.Namespace) -> None:
    from dentalscan.abutment.restoration.crown.model import save_model
    from Training.crowns.training import learn_model
    from Training.segmentation.data.datasets import find_jaws

    save_model(args.out, learn_model(find_jaws(args.data)))


def _evaluate(args: argparse.Namespace) -> None:
    from Training.crowns.evaluation import crown_errors, table
    from Training.segmentation.data.datasets import find_jaws

    print(table(crown_errors(find_jaws(args.data), args.teeth, args.model)))


def _abutments(args: argparse.Namespace) -> None:
    from Training.crowns.soundness import report
    from Training.segmentation.data.datasets import find_jaws

    report(find_jaws(args.data), args.sites)
