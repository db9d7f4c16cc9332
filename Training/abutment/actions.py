"""What each command of `python -m Training abutment` does."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from dentalscan.abutment.ssa3d.inference import AbutmentModel, load_model
from dentalscan.abutment.ssa3d.network import NetworkConfig
from dentalscan.abutment.ssa3d.prediction import SHIPPED_WEIGHTS
from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_text
from dentalscan.mesh.render.picture import save_picture
from Training.abutment.data.clip import write_prompts
from Training.abutment.data.datasets import held_out_sources, training_examples
from Training.abutment.data.examples import Example, prepare
from Training.abutment.evaluate.ablation import run_ablation
from Training.abutment.evaluate.evaluation import PAPER_IOU, score, score_table, triple
from Training.abutment.evaluate.picture import draw_reconstructions
from Training.abutment.settings import CONFIGS, Settings, settings_of
from Training.abutment.train import training
from Training.common.commands import overrides_of
from Training.common.configuration import load_config

_PICTURED = 4


def train(args: Namespace) -> None:
    settings = settings_of(_config(args))
    initial = _model(args.init, "cpu") if args.init else None
    if initial:
        settings = replace(settings, network=initial.network.config)
    examples, validation = training_examples(args.data, settings, _cache(args), args.workers)
    model = training.train(settings, examples, validation, args.out, initial, args.device, args.workers)
    if known := _known(model, validation):
        print(f"Validation sites (transgingival / diameter / height)\n\n{score_table(score(model, known))}\n")
    if model.reach is None:
        print("Fewer than nine validation sites: the intervals are not calibrated, and span every stock size.")
    print(f"Wrote {args.out / training.WEIGHTS}")


def evaluate(args: Namespace) -> None:
    model = _model(args.weights, args.device)
    examples = _test_examples(args, args.data, model.network.config)
    if not (known := _known(model, examples)):
        raise DentalScanError(f"{args.data}: no case is of a system and series that the weights know")
    lines = [
        f"Transgingival / diameter / height ({len(examples) - len(known)} sites of unknown systems left out)",
        score_table(score(model, known)),
        f"The paper's interval IoU, on other data, is {triple(PAPER_IOU)}.",
    ]
    _report(args.out / "scores.md", "\n\n".join(lines))


def ablate(args: Namespace) -> None:
    def examples(settings: Settings) -> tuple[list[Example], list[Example], list[Example]]:
        learned, validation = training_examples(args.data, settings, _cache(args), args.workers)
        test = _test_examples(args, args.test, settings.network) if args.test else validation
        if not test:
            raise DentalScanError(f"{args.data}: too few patients to hold any out; give --test")
        return learned, validation, test

    for name in args.sets:
        table = run_ablation(name, _config(args), examples, args.out, args.seeds, args.device)
        _report(args.out / f"{Path(name).stem}.md", table)


def reconstruct(args: Namespace) -> None:
    network = _model(args.weights, "cpu").network
    sources = held_out_sources(args.data, 1, "membrane", segment=False)[:_PICTURED]
    scans = [example.patches() for example in prepare(sources, network.config, _cache(args), args.workers)]
    if not scans:
        raise DentalScanError(f"{args.data}: no case that can be drawn")
    save_picture(args.out / "reconstruction.png", draw_reconstructions(network, scans, args.mask_ratio))
    print(f"Wrote {args.out / 'reconstruction.png'}")


def prompts(args: Namespace) -> None:
    write_prompts(args.out)


def _config(args: Namespace) -> dict[str, Any]:
    return load_config(args.config, CONFIGS, overrides_of(args))


def _cache(args: Namespace) -> Path:
    return args.cache or args.out / "cache"


def _model(name: str, device: str) -> AbutmentModel:
    return load_model(SHIPPED_WEIGHTS if name == "shipped" else Path(name), device)


def _known(model: AbutmentModel, examples: list[Example]) -> list[Example]:
    return [example for example in examples if example.label.implant in model.embeddings]


def _test_examples(args: Namespace, data: Path, network: NetworkConfig) -> list[Example]:
    sources = held_out_sources(data, args.sites, args.healing, args.gaps == "segmented")
    return prepare(sources, network, _cache(args), args.workers)


def _report(path: Path, text: str) -> None:
    write_text(path, text + "\n")
    print(text, end="\n\n")
