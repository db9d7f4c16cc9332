"""Weights files, which carry their own kind, config and format version, and the device to run them on."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_bytes

FORMAT = 1


def save_weights(path: Path, kind: str, tensors: Mapping[str, torch.Tensor], config: Mapping[str, Any]) -> None:
    """Write the tensors of a "segmentation" or "abutment" network with the config that rebuilds it."""
    metadata = {"format": str(FORMAT), "kind": kind, "config": json.dumps(config)}
    write_bytes(
        Path(path), save({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, metadata)
    )


def load_weights(path: Path, kind: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The tensors and config of a weights file of the given kind."""
    if not Path(path).is_file():
        raise DentalScanError(f"{path}: no such weights file")
    try:
        with safe_open(str(path), "pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind:
                holds = f"{metadata['kind']} weights" if "kind" in metadata else "no DentalScan weights"
                raise DentalScanError(f"{path}: it holds {holds}, where {kind} weights are needed")
            if int(metadata["format"]) > FORMAT:
                raise DentalScanError(
                    f"{path}: weights format {metadata['format']} is newer than this DentalScan reads; update it"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            config = json.loads(metadata["config"])
    except DentalScanError:
        raise
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise DentalScanError(f"{path}: damaged weights file ({error})") from error
    if not all(value.isfinite().all() for value in tensors.values()):
        raise DentalScanError(f"{path}: damaged weights file (it holds values that are not numbers)")
    return tensors, config


def choose_device(name: str = "auto") -> torch.device:
    """The named torch device, once it has run a sum. "auto" is a CUDA card that works, or else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() and _failure("cuda") is None else "cpu")
    if (failure := _failure(name)) is not None:
        raise DentalScanError(f"device {name!r} cannot be used ({failure}); choose cpu")
    return torch.device(name)


def _failure(name: str) -> str | None:
    try:
        (torch.ones(2, device=name) + 1).sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).strip().splitlines()[0][:160]
    return None
