"""Both segmentation networks as one set of weights."""

from dataclasses import asdict, fields, is_dataclass, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from dentalscan.devices import choose_device
from dentalscan.errors import DentalScanError
from dentalscan.resources import RESOURCES
from dentalscan.segmentation.crosstooth.config import ModelConfig
from dentalscan.segmentation.crosstooth.network import CrossTooth
from dentalscan.segmentation.crosstooth.orientation import OrientationNetwork
from dentalscan.weights import load_weights, save_weights

SHIPPED_WEIGHTS = RESOURCES / "weights" / "segmentation.safetensors"
Value = TypeVar("Value")


class SegmentationModel(nn.Module):
    """The orientation network and CrossTooth."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.orientation = OrientationNetwork(config.pose_widths)
        self.crosstooth = CrossTooth(config)

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.orientation.head.weight.device

    def save(self, path: Path) -> None:
        """Write the weights, in half precision, with their config."""
        tensors = {
            name: value.half() if value.is_floating_point() else value for name, value in self.state_dict().items()
        }
        save_weights(path, "segmentation", tensors, asdict(self.config))


def read_model(path: Path) -> SegmentationModel:
    """A new model from a weights file, on the CPU."""
    tensors, config = load_weights(path, "segmentation")
    try:
        model = SegmentationModel(ModelConfig(**config))
        model.load_state_dict(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DentalScanError(f"{path}: damaged weights file (its tensors do not fit its config)") from error
    return model.eval()


def load_model(weights: str | PathLike[str] | None = None, device: str = "auto") -> SegmentationModel:
    """The model of a weights file, or the shipped one, kept for the next call until the file changes."""
    path = SHIPPED_WEIGHTS if weights is None else Path(weights)
    return _cached_model(path.absolute(), path.stat().st_mtime_ns if path.is_file() else 0, device)


@lru_cache(maxsize=2)
def _cached_model(path: Path, modified: int, device: str) -> SegmentationModel:
    return read_model(path).to(choose_device(device))


def to_device(value: Value, device: torch.device) -> Value:
    """A tensor, or a list or dataclass of them, on a device."""
    moved: Any = value
    if isinstance(value, torch.Tensor):
        moved = value.to(device)
    elif isinstance(value, list):
        moved = [to_device(item, device) for item in value]
    elif is_dataclass(value) and not isinstance(value, type):
        moved = replace(value, **{field.name: to_device(getattr(value, field.name), device) for field in fields(value)})
    return moved
