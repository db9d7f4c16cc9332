"""SSA3D's estimate of an abutment's sizes. Importing this module loads no torch."""

from dataclasses import dataclass
from pathlib import Path

from dentalscan.abutment.site.gap import Site
from dentalscan.resources import RESOURCES
from dentalscan.segmentation.result import Segmentation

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
    """The three sizes. `simulated` says that the weights learned from simulated sites."""

    transgingival: Estimate
    diameter: Estimate
    height: Estimate
    simulated: bool


def predict(
    segmentation: Segmentation,
    site: Site,
    system: str,
    series: str,
    weights: str | Path | None = None,
    device: str = "auto",
) -> Prediction | None:
    """Estimate the abutment for a gap, or None for a system and series that the weights never saw."""
    from dentalscan.abutment.ssa3d.inference import predict_site

    return predict_site(segmentation, site, system, series, Path(weights or SHIPPED_WEIGHTS), device)
