"""SSA3D's estimate of an abutment's sizes. Importing this module loads no torch."""

from dataclasses import dataclass

from dentalscan.resources import RESOURCES

SHIPPED_WEIGHTS = RESOURCES / "weights" / "abutment.safetensors"
SIZES = ("transgingival", "diameter", "height")
COVERAGE = 0.9


@dataclass(frozen=True)
class Estimate:
    """A size in millimetres, and the interval that held the true size for 90% of the validation sites."""

    mm: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Prediction:
    """The three sizes. `simulated` says that the weights learned from simulated sites. `warnings` are about the run."""

    transgingival: Estimate
    diameter: Estimate
    height: Estimate
    simulated: bool
    warnings: tuple[str, ...] = ()
