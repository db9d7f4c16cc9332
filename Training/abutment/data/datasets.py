"""What `--data` names: a clinic's CSV, or a folder of labelled jaws to simulate sites on."""

import math
from collections.abc import Sequence
from pathlib import Path

from dentalscan.errors import DentalScanError
from Training.abutment.data.examples import CaseSource, Example, prepare
from Training.abutment.data.records import read_records, split_records
from Training.abutment.data.simulated import SimulatedJaw
from Training.abutment.settings import Settings
from Training.segmentation.data.datasets import find_jaws
from Training.segmentation.data.patients import split_by_patient

_FEWEST_SITES = 4  # on a jaw, however short the run
_PALETTE = "colours.csv"  # belongs to colour-labelled jaws


def find_table(data: Path) -> Path | None:
    """`data` if it is a file, or the CSV in that folder."""
    if data.is_file():
        return data
    if not data.is_dir():
        raise DentalScanError(f"{data}: no such file or folder")
    tables = sorted(path for path in data.iterdir() if path.suffix.lower() == ".csv" and path.name != _PALETTE)
    if len(tables) > 1:
        raise DentalScanError(f"{data}: holds {', '.join(table.name for table in tables)}; give one of them as --data")
    return tables[0] if tables else None


def training_examples(data: Path, settings: Settings, cache: Path, workers: int) -> tuple[list[Example], list[Example]]:
    """Training and validation examples, with each patient on one side."""
    sides: Sequence[Sequence[CaseSource]]
    if table := find_table(data):
        sides = split_records(read_records(table), settings.data.validation_share)
    else:
        jaws = split_by_patient(find_jaws(data), settings.data.validation_share)
        draws_per_jaw = math.ceil(settings.training.steps * settings.training.batch / len(jaws[0]))
        sites = min(settings.data.sites_per_jaw, max(draws_per_jaw, _FEWEST_SITES))
        sides = [[SimulatedJaw(jaw, sites, settings.data.seed, per_gap=2) for jaw in side] for side in jaws]
    examples, validation = (prepare(side, settings.network, cache, workers) for side in sides)
    if not examples:
        raise DentalScanError(f"{data}: no case that can be trained on")
    return examples, validation


def held_out_sources(data: Path, sites: int, healing: str | None, segment: bool) -> Sequence[CaseSource]:
    """Every row of a CSV, or `sites` new sites on every jaw."""
    if table := find_table(data):
        return read_records(table)
    return [SimulatedJaw(jaw, sites, seed=1, healing=healing, segment=segment) for jaw in find_jaws(data)]
