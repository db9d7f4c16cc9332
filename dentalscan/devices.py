"""Where the networks run."""

from collections.abc import Callable
from typing import TypeVar

import torch

from dentalscan.errors import DentalScanError

Value = TypeVar("Value")


def choose_device(name: str = "auto") -> torch.device:
    """The named torch device, once it has run a sum. "auto" is a CUDA card that works, or else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() and _failure("cuda") is None else "cpu")
    if (failure := _failure(name)) is not None:
        raise DentalScanError(f"device {name!r} cannot be used ({failure}); choose cpu")
    return torch.device(name)


def run_on(device: str, work: Callable[[str], Value]) -> tuple[Value, list[str]]:
    """The result of `work(device)`, with warnings for the user.

    Under "auto", work that a graphics card fails at, as when another program holds its memory, is done on the CPU.
    """
    if device == "cpu" or (device == "auto" and not torch.cuda.is_available()):
        return work("cpu"), []
    failure = _failure("cuda") if device == "auto" else None
    if failure is None:
        try:
            return work("cuda" if device == "auto" else device), []
        except RuntimeError as error:  # Torch raises nothing more specific for most faults of a device.
            failure = _first_line(error)
    if device != "auto":
        raise DentalScanError(f"device {device!r} failed ({failure}); choose auto or cpu")
    return work("cpu"), [f"The graphics card failed ({failure}), so the processor did the work."]


def _failure(name: str) -> str | None:
    try:
        (torch.ones(2, device=name) + 1).sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160]
