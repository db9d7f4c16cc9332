"""A training config as typed values. `configs/shipped.toml` describes each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from dentalscan.abutment.ssa3d.fusion import FUSIONS
from dentalscan.abutment.ssa3d.network import NetworkConfig
from dentalscan.errors import DentalScanError
from Training.common.configuration import wrong_kinds

CONFIGS = Path(__file__).parent / "configs"
ABLATIONS = CONFIGS / "ablations"


@dataclass(frozen=True)
class Data:
    sites_per_jaw: int
    seed: int
    validation_share: float
    share: float


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    optimiser: Literal["muon", "adamw"]
    learning_rate: float
    fine_tuning_rate: float
    weight_decay: float
    precision: str
    seed: int
    validate_every: int
    pretraining: float


@dataclass(frozen=True)
class Loss:
    reconstruction_weight: float
    reconstruction_share: float
    mask_ratio: float
    feature_weight: float
    smooth_l1_threshold: float
    squared_weight: float
    spread_weight: float


@dataclass(frozen=True)
class Settings:
    network: NetworkConfig
    data: Data
    training: Schedule
    loss: Loss


def settings_of(config: dict[str, Any]) -> Settings:
    """Check a config's tables. A misspelt name is an error, not a setting that does nothing."""
    tables = {"network": NetworkConfig, "data": Data, "training": Schedule, "loss": Loss}
    if unknown := config.keys() - tables.keys():
        raise DentalScanError(f"the config has no table {min(unknown)!r}; its tables are {', '.join(tables)}")
    try:
        settings = Settings(**{name: table(**config.get(name, {})) for name, table in tables.items()})
    except TypeError as error:
        raise DentalScanError(f"the config is not complete or has an unknown name ({error})") from error
    for problem in (problem for name in tables for problem in wrong_kinds(getattr(settings, name))):
        raise DentalScanError(f"the config is wrong: {problem}")
    if settings.network.fusion not in FUSIONS:
        raise DentalScanError(f"network.fusion must be one of {', '.join(FUSIONS)}")
    if min(settings.training.steps, settings.training.batch, settings.data.sites_per_jaw) < 1:
        raise DentalScanError("the steps, the batch and the sites per jaw must each be at least 1")
    return settings
