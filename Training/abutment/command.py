"""The options of `python -m Training abutment`. What they do is in `actions`, which is slow to import."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from Training.common.commands import Commands, add_config_options

_DATA = "a CSV of cases or its folder, or a folder of labelled jaws to simulate sites on"


def add_commands(subparsers: Commands) -> None:
    """Add train, evaluate, ablate, reconstruct and prompts."""
    train = _add(subparsers, "train", "train SSA3D and write OUT/weights.safetensors; run it again to resume")
    _data_options(train)
    _training_options(train)
    train.add_argument("--init", metavar="shipped|FILE", help="fine-tune these weights, keeping their network")

    evaluate = _add(subparsers, "evaluate", "score weights beside the per-prompt median and shuffled meshes")
    _data_options(evaluate)
    _test_options(evaluate)
    _weights_option(evaluate)

    ablate = _add(subparsers, "ablate", "train the rows of one of the paper's tables and print it")
    sets = ", ".join(sorted(path.stem for path in (Path(__file__).parent / "configs" / "ablations").glob("*.toml")))
    ablate.add_argument("sets", nargs="+", metavar="SET", help=f"a TOML file or one of {sets}")
    _data_options(ablate)
    _training_options(ablate)
    _test_options(ablate)
    ablate.add_argument("--test", type=Path, help="the cases to score, as for --data (default: the validation cases)")
    ablate.add_argument("--seeds", type=int, default=1, help="runs of each row (default: 1)")

    reconstruct = _add(
        subparsers, "reconstruct", "draw masked sites and their reconstruction in OUT/reconstruction.png"
    )
    _data_options(reconstruct)
    _weights_option(reconstruct)
    reconstruct.add_argument("--mask-ratio", type=float, default=0.5, help="share of the patches hidden (default: 0.5)")

    prompts = _add(subparsers, "prompts", "encode the shipped catalogue's prompts with CLIP")
    prompts.add_argument("--out", type=Path, required=True, help="the file to write")


def _add(subparsers: Commands, name: str, summary: str) -> ArgumentParser:
    def run(args: Namespace) -> None:
        getattr(import_module("Training.abutment.actions"), name)(args)

    parser = subparsers.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def _data_options(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help=_DATA)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    parser.add_argument("--cache", type=Path, help="the folder for prepared sites (default: OUT/cache)")
    parser.add_argument("--workers", type=int, default=0, help="further processes that prepare data (default: 0)")
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])


def _training_options(parser: ArgumentParser) -> None:
    parser.add_argument("--config", default="shipped", help="shipped (default), paper or a TOML file")
    add_config_options(parser)


def _test_options(parser: ArgumentParser) -> None:
    parser.add_argument("--sites", type=int, default=5, help="simulated test sites on each jaw (default: 5)")
    parser.add_argument(
        "--healing", choices=["membrane", "resorbed", "atrophic"], help="how every ridge heals (default: any)"
    )
    parser.add_argument(
        "--gaps",
        default="segmented",
        choices=["segmented", "labelled"],
        help="find simulated gaps with the segmentation network (default), or faster from the jaw's own labels",
    )


def _weights_option(parser: ArgumentParser) -> None:
    parser.add_argument("--weights", default="shipped", metavar="shipped|FILE")
