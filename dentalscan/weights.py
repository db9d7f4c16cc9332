"""Weights files, which carry their own kind, config and format version."""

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
