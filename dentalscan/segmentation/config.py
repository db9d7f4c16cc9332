"""What a weights file says about the networks that it fits and the input that they expect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dentalscan.segmentation.confidence import UNCALIBRATED


@dataclass(frozen=True)
class ModelConfig:
    """Sizes of CrossTooth. The values are in Training's configs; lists run from the finest stage to the coarsest."""

    # Downsampling: at most `faces`, and at most `density` a square millimetre.
    faces: int
    density: float
    concave_weight: float
    # The point stream, or "none" for images alone.
    backbone: Literal["grid", "transformer", "none"]
    widths: list[int]
    blocks: list[int]
    neighbours: list[int]
    # The image stream; no views leaves it out. `one_hot` is the paper's encoding of the pooled pixel classes.
    views: int
    image_size: int
    image_widths: list[int]
    image_blocks: int
    one_hot: bool
    pose_widths: list[int]
    # The coefficients of confidence.py, fitted on validation jaws.
    calibration: Sequence[float] = UNCALIBRATED
    # A mesh is no jaw if the median face taken for tooth has a lower chance of being one. Set with the calibration.
    least_sureness: float = 0.0

    def __post_init__(self) -> None:
        if len(self.calibration) != len(UNCALIBRATED):
            raise ValueError(f"calibration needs {len(UNCALIBRATED)} coefficients")
        object.__setattr__(self, "calibration", tuple(self.calibration))
