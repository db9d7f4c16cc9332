"""The settings of a segmentation training run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.config import ModelConfig
from Training.configuration import load_config

CONFIGS = Path(__file__).with_name("configs")


@dataclass(frozen=True)
class TrainingConfig:
    """`batch` is jaws a step and process; `variants` is simulated scans made of each jaw."""

    steps: int
    batch: int
    views_per_step: int
    optimiser: Literal["muon", "adam"]
    learning_rate: float
    weight_decay: float
    contrastive_weight: float
    variants: int
    validation_share: float


def read_config(name: str | Path, overrides: Iterable[str] = ()) -> tuple[ModelConfig, TrainingConfig]:
    """The two tables of a named config or a TOML file."""
    tables = load_config(name, CONFIGS, overrides)
    try:
        configs = ModelConfig(**tables.pop("model")), TrainingConfig(**tables.pop("training"))
    except (KeyError, TypeError, ValueError) as error:
        raise DentalScanError(f"{name}: a setting is unknown or missing ({error})") from error
    if tables:
        raise DentalScanError(f"{name}: {next(iter(tables))} is neither in [model] nor in [training]")
    if min(configs[1].steps, configs[1].batch, configs[1].views_per_step) < 1:
        raise DentalScanError(f"{name}: steps, batch and views_per_step must be at least 1")
    return configs
