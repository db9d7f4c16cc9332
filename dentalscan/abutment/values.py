"""The three sizes of an abutment, each with where it came from."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["measured", "entered", "predicted"]


@dataclass(frozen=True)
class Value:
    """A length in millimetres. Only SSA3D's has an `interval`, which holds the truth nine times in ten."""

    mm: float
    source: Source
    interval: tuple[float, float] | None = None
