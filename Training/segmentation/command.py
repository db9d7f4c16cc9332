"""`python -m Training segmentation ...`"""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Add train, evaluate, calibrate, audit and ablate."""
    train = commands.add_parser("train", help="train or fine-tune; run it again to resume")
    _add_training_options(train)
    train.add_argument("--config", default="shipped", help="a config's name or a TOML file (default: shipped)")
    train.add_argument("--init", help="start from these weights, or from 'shipped'; the model's sizes are then theirs")
    train.add_argument("--seed", type=int, default=0)
    train.add_argument("--every", type=int, default=500, help="steps between checkpoints and validations")
    train.set_defaults(run=_train)

    evaluate = commands.add_parser("evaluate", help="score weights or a folder of predictions")
    evaluate.add_argument("--data", type=Path, required=True, help="labelled scans")
    evaluate.add_argument("--out", type=Path, help="folder for the tables and a picture of the worst scans")
    source = evaluate.add_mutually_exclusive_group()
    source.add_argument("--weights", type=Path, help="default: the shipped weights")
    source.add_argument("--predictions", type=Path, help="labelled .vtp or Teeth3DS .json files with the scans' stems")
    evaluate.add_argument(
        "--condition", default="whole", choices=["whole", "subdivided", "quadrants", "extracted", "simulated"]
    )
    evaluate.add_argument("--give-jaw", action="store_true", help="tell the model which jaw each scan is")
    evaluate.add_argument("--validation", action="store_true", help="only the patients that training holds out")
    evaluate.add_argument("--device", default="auto")
    evaluate.set_defaults(run=_evaluate)

    calibrate = commands.add_parser("calibrate", help="fit the confidences of a weights file to its validation jaws")
    calibrate.add_argument("--data", type=Path, required=True, help="the scans that it was trained on")
    calibrate.add_argument("--weights", type=Path, required=True, help="rewritten in place")
    calibrate.set_defaults(run=_calibrate)

    audit = commands.add_parser("audit", help="list labelled teeth whose number contradicts their shape")
    audit.add_argument("--data", type=Path, required=True, help="labelled scans of ten patients or more")
    audit.set_defaults(run=_audit)

    ablate = commands.add_parser("ablate", help="train a set of ablations at one budget and print the paper's table")
    ablate.add_argument("set", help="streams, views, downsampling, boundary-loss, blocks or all")
    _add_training_options(ablate)
    ablate.add_argument("--seeds", type=int, default=1, help="runs of each row")
    ablate.set_defaults(run=_ablate)


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="labelled scans; of a folder with train/, only that")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--max-steps", type=int, help="the length of the run, over which the rate decays")
    parser.add_argument("--set", dest="overrides", action="append", default=[], metavar="TABLE.KEY=VALUE")
    parser.add_argument("--cache", type=Path, help="folder of prepared jaws (default: OUT/cache)")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    parser.add_argument("--precision", default="32-true", choices=["32-true", "bf16-mixed", "16-mixed"])
    parser.add_argument("--workers", type=int, default=1, help="processes that prepare and load data")


def _options(args: argparse.Namespace) -> tuple[list[str], dict[str, Any]]:
    overrides = args.overrides + ([] if args.max_steps is None else [f"training.steps={args.max_steps}"])
    cache = args.cache or args.out / "cache"
    return overrides, {"cache": cache, "device": args.device, "precision": args.precision, "workers": args.workers}


def _train(args: argparse.Namespace) -> None:
    from dentalscan.segmentation.networks.model import SHIPPED_WEIGHTS
    from Training.segmentation.config import read_config
    from Training.segmentation.training import train

    overrides, options = _options(args)
    init = None if args.init is None else SHIPPED_WEIGHTS if args.init == "shipped" else Path(args.init)
    name = "finetune" if init is not None and args.config == "shipped" else args.config
    print(
        train(
            args.data, args.out, *read_config(name, overrides), init=init, seed=args.seed, every=args.every, **options
        )
    )


def _evaluate(args: argparse.Namespace) -> None:
    from dentalscan.segmentation.networks.model import load_model
    from Training.segmentation.datasets import find_jaws, split_by_patient
    from Training.segmentation.evaluation import read_trials, run_trials, summarise

    paths = split_by_patient(find_jaws(args.data))[1] if args.validation else find_jaws(args.data)
    if args.predictions:
        trials = read_trials(paths, args.predictions)
    else:
        trials = run_trials(load_model(args.weights, args.device), paths, args.condition, args.give_jaw)
    for name, value in summarise(trials, args.out).items():
        print(f"{name:26}{value:8.5g}")


def _calibrate(args: argparse.Namespace) -> None:
    from Training.segmentation.calibration import calibrate
    from Training.segmentation.datasets import find_jaws, split_by_patient

    print(calibrate(args.weights, split_by_patient(find_jaws(args.data))[1]))


def _audit(args: argparse.Namespace) -> None:
    from Training.segmentation.audit import find_suspects
    from Training.segmentation.datasets import find_jaws, patient_of, usable_jaws

    suspects = find_suspects((path.name, patient_of(path), jaw) for path, jaw in usable_jaws(find_jaws(args.data)))
    for each in suspects:
        print(f"{each.scan}: {each.number} is shaped like {each.kind} (log-odds {each.odds:.0f})")
    print(f"Teeth to check: {len(suspects)}. Scans: {len({each.scan for each in suspects})}.")


def _ablate(args: argparse.Namespace) -> None:
    from Training.segmentation.ablation import run_ablations

    overrides, options = _options(args)
    print(run_ablations(args.set, args.data, args.out, args.seeds, overrides, options))
