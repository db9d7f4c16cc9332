"""`python -m Training segmentation ...`"""

import argparse
from pathlib import Path
from typing import Any

from Training.common.commands import Commands, add_config_options, overrides_of


def add_commands(commands: Commands) -> None:
    """Add train, cross-validate, evaluate, calibrate, audit and ablate."""
    train = commands.add_parser("train", help="train or fine-tune; run it again to resume")
    train.set_defaults(run=_train)
    folds = commands.add_parser("cross-validate", help="train and score one model for each fold of the patients")
    folds.set_defaults(run=_cross_validate)
    for parser in (train, folds):
        _add_training_options(parser)
        add = parser.add_argument
        add("--config", default="shipped", help="a config's name or a TOML file (default: shipped)")
        add("--init", help="start from these weights, or from 'shipped'; the model's sizes are then theirs")
        add("--seed", type=int, default=0)
        add("--every", type=int, default=500, help="steps between checkpoints and validations")
    folds.add_argument("--folds", type=int, default=4)
    folds.add_argument(
        "--calibrate", type=Path, metavar="FILE", help="weights that get confidences fitted to the folds"
    )

    evaluate = commands.add_parser("evaluate", help="score weights or a folder of predictions")
    _add_data(evaluate, "labelled scans")
    evaluate.add_argument("--out", type=Path, help="folder for the tables and a picture of the worst scans")
    source = evaluate.add_mutually_exclusive_group()
    source.add_argument("--weights", type=Path, help="default: the shipped weights")
    source.add_argument("--predictions", type=Path, help="labelled .vtp or Teeth3DS .json files with the scans' stems")
    evaluate.add_argument(
        "--condition",
        default="whole",
        choices=["whole", "subdivided", "quadrants", "short-rows", "extracted", "simulated"],
    )
    evaluate.add_argument("--give-jaw", action="store_true", help="tell the model which jaw each scan is")
    evaluate.add_argument("--validation", action="store_true", help="only the patients that training holds out")
    evaluate.add_argument("--include-seen", dest="seen", action="store_true", help="score training scans too")
    evaluate.add_argument("--device", default="auto")
    evaluate.set_defaults(run=_evaluate)

    calibrate = commands.add_parser(
        "calibrate", help="fit the confidences of a weights file to scans that it did not see"
    )
    _add_data(calibrate, "labelled scans; those that the weights were trained on are left out")
    calibrate.add_argument("--weights", type=Path, required=True, help="rewritten in place")
    calibrate.set_defaults(run=_calibrate)

    audit = commands.add_parser("audit", help="list labelled teeth whose number contradicts their shape")
    _add_data(audit, "labelled scans of ten patients or more")
    audit.set_defaults(run=_audit)

    ablate = commands.add_parser("ablate", help="train a set of ablations at one budget and print the paper's table")
    ablate.add_argument("rows", metavar="SET", help="streams, views, downsampling, boundary-loss, blocks or all")
    _add_training_options(ablate)
    ablate.add_argument("--seeds", type=int, default=1, help="runs of each row")
    ablate.set_defaults(run=_ablate)


def _add_data(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--data", type=Path, required=True, help=what)
    parser.add_argument(
        "--split", type=Path, nargs="+", action="extend", metavar="LIST", help="only the scans in these lists of stems"
    )


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    _add_data(parser, "labelled scans; of a folder with train/, only that")
    parser.add_argument("--out", type=Path, required=True)
    add_config_options(parser)
    parser.add_argument("--cache", type=Path, help="folder of prepared jaws (default: OUT/cache)")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    parser.add_argument("--precision", default="32-true", choices=["32-true", "bf16-mixed", "16-mixed"])
    parser.add_argument("--workers", type=int, default=1, help="processes that prepare and load data")


def _options(args: argparse.Namespace) -> tuple[list[str], dict[str, Any]]:
    cache = args.cache or args.out / "cache"
    return overrides_of(args), {
        "cache": cache,
        "device": args.device,
        "precision": args.precision,
        "workers": args.workers,
    }


def _scans(args: argparse.Namespace) -> list[Path]:
    from Training.segmentation.data.datasets import find_jaws
    from Training.segmentation.data.patients import listed_in

    return listed_in(find_jaws(args.data), args.split) if args.split else find_jaws(args.data)


def _run_settings(args: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """The configs and the options of `train`."""
    from dentalscan.segmentation.crosstooth.model import SHIPPED_WEIGHTS
    from Training.segmentation.config import read_config

    overrides, options = _options(args)
    init = None if args.init is None else SHIPPED_WEIGHTS if args.init == "shipped" else Path(args.init)
    name = "finetune" if init is not None and args.config == "shipped" else args.config
    return read_config(name, overrides), options | {"init": init, "seed": args.seed, "every": args.every}


def _print_scores(scores: dict[str, float]) -> None:
    for name, value in scores.items():
        print(f"{name:26}{value:8.5g}")


def _train(args: argparse.Namespace) -> None:
    from Training.segmentation.train.training import train

    (model_config, config), options = _run_settings(args)
    print(train(_scans(args), args.out, model_config, config, **options))


def _cross_validate(args: argparse.Namespace) -> None:
    from Training.segmentation.evaluate.cross_validation import cross_validate

    configs, options = _run_settings(args)
    _print_scores(cross_validate(_scans(args), args.out, configs, args.folds, args.calibrate, **options))


def _evaluate(args: argparse.Namespace) -> None:
    from dentalscan.segmentation.crosstooth.model import load_model
    from Training.segmentation.data.patients import split_by_patient
    from Training.segmentation.evaluate.evaluation import read_trials, run_trials, summarise

    paths = split_by_patient(_scans(args))[1] if args.validation else _scans(args)
    if args.predictions:
        trials = read_trials(paths, args.predictions)
    else:
        trials = run_trials(load_model(args.weights, args.device), paths, args.condition, args.give_jaw, args.seen)
    _print_scores(summarise(trials, args.out))
    if args.seen:
        print("These scores include any scans that the weights were trained on.")


def _calibrate(args: argparse.Namespace) -> None:
    from Training.segmentation.evaluate.calibration import calibrate

    print(list(calibrate(args.weights, _scans(args)).calibration))


def _audit(args: argparse.Namespace) -> None:
    from Training.segmentation.data.audit import find_suspects
    from Training.segmentation.data.datasets import usable_jaws
    from Training.segmentation.data.patients import patients_of

    patients = patients_of(_scans(args))
    suspects = find_suspects((path.name, patients[path], jaw) for path, jaw in usable_jaws(patients))
    for each in suspects:
        print(f"{each.scan}: {each.number} is shaped like {each.kind} (log-odds {each.odds:.0f})")
    print(f"Teeth to check: {len(suspects)}. Scans: {len({each.scan for each in suspects})}.")


def _ablate(args: argparse.Namespace) -> None:
    from Training.segmentation.evaluate.ablation import run_ablations

    overrides, options = _options(args)
    print(run_ablations(args.rows, _scans(args), args.out, args.seeds, overrides, options))
