"""The settings of a segmentation training run."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.grid import MOST_NEIGHBOURS
from Training.common.configuration import load_config, wrong_kinds

CONFIGS = Path(__file__).with_name("configs")


@dataclass(frozen=True)
class TrainingConfig:
    """`batch` is jaws a step and process; `variants` is simulated scans made of each jaw.

    `initial_share` of the starting weights is averaged into the result, which keeps some of what they knew.
    """

    steps: int
    batch: int
    views_per_step: int
    optimiser: Literal["muon", "adam"]
    learning_rate: float
    weight_decay: float
    contrastive_weight: float
    variants: int
    validation_share: float
    initial_share: float = 0.0


def read_config(name: str | Path, overrides: Iterable[str] = ()) -> tuple[ModelConfig, TrainingConfig]:
    """The two tables of a named config or a TOML file."""
    tables = load_config(name, CONFIGS, overrides)
    try:
        configs = ModelConfig(**tables.pop("model")), TrainingConfig(**tables.pop("training"))
    except (KeyError, TypeError, ValueError) as error:
        raise DentalScanError(f"{name}: a setting is unknown or missing ({error})") from error
    if tables:
        raise DentalScanError(f"{name}: {next(iter(tables))} is neither in [model] nor in [training]")
    for problem in (*wrong_kinds(configs[0]), *wrong_kinds(configs[1])) or _wrong_values(*configs):
        raise DentalScanError(f"{name}: {problem}")
    return configs


def _wrong_values(model: ModelConfig, training: TrainingConfig) -> Iterator[str]:
    if min(training.steps, training.batch, training.views_per_step, model.image_blocks) < 1:
        yield "steps, batch, views_per_step and image_blocks must be at least 1"
    if min(training.learning_rate, model.faces, model.density, model.concave_weight) <= 0:
        yield "learning_rate, faces, density and concave_weight must be above zero"
    if max(training.validation_share, training.initial_share) >= 1:
        yield "validation_share and initial_share must be under 1"
    if not len(model.widths) == len(model.blocks) == len(model.neighbours):
        yield "widths, blocks and neighbours need one entry for each stage"
    if model.backbone == "grid" and max(model.neighbours) > MOST_NEIGHBOURS:
        yield f"the grid backbone takes at most {MOST_NEIGHBOURS} neighbours"
    if model.backbone == "none" and not model.views:
        yield "with neither a backbone nor views there is no network"
    if any(width % 8 for width in model.widths) and model.backbone == "transformer":
        yield "the transformer's widths must be multiples of 8"
    if any(width % 4 for width in (*model.widths, *model.image_widths, *model.pose_widths)):
        yield "all widths must be multiples of 4"
    if model.views and (model.image_size < 16 or model.image_size % 2):
        yield "image_size must be even and at least 16"
