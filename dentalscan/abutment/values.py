"""The three sizes of an abutment, each with where it came from."""

from dataclasses import dataclass
from typing import Literal

Source = Literal["measured", "entered", "predicted"]
PARAMETERS = ("transgingival", "diameter", "height")


@dataclass(frozen=True)
class Value:
    """A length in millimetres. Only a prediction has an `interval`, which holds the truth nine times in ten."""

    mm: float
    source: Source
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Prediction:
    """SSA3D's estimate. `simulated` says that its weights learned from simulated sites."""

    transgingival: Value
    diameter: Value
    height: Value
    simulated: bool = True
