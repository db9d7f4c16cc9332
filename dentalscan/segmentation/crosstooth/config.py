"""What a weights file says about the networks that it fits and the input that they expect."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from dentalscan.segmentation.stages.confidence import UNCALIBRATED, UNCALIBRATED_JAW, UNCALIBRATED_SIDE

_FEWEST_COEFFICIENTS = 5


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
    # The paper's tools in place of ours: pyrender shades the views, and pymeshlab decimates, ignoring curvature.
    renderer: Literal["own", "pyrender"] = "own"
    decimation: Literal["own", "pymeshlab"] = "own"
    # The coefficients of confidence.py for a tooth's slot, the jaw and the side, fitted on unseen patients.
    calibration: Sequence[float] = UNCALIBRATED
    jaw_calibration: Sequence[float] = UNCALIBRATED_JAW
    side_calibration: Sequence[float] = UNCALIBRATED_SIDE
    # A mesh is no jaw if the median face taken for tooth is less likely than this to be one. Calibration sets it.
    least_sureness: float = 0.0
    # The signature of each scan that the weights were trained on, or None if that was not recorded.
    trained_on: Sequence[str] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if len(self.calibration) >= _FEWEST_COEFFICIENTS:  # Earlier weights give the later features no weight.
            object.__setattr__(self, "calibration", (*self.calibration, *UNCALIBRATED[len(self.calibration) :]))
        neutral = {"calibration": UNCALIBRATED, "jaw_calibration": UNCALIBRATED_JAW}
        for name, coefficients in (neutral | {"side_calibration": UNCALIBRATED_SIDE}).items():
            if len(getattr(self, name)) != len(coefficients):
                raise ValueError(f"{name} needs {len(coefficients)} coefficients")
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if self.trained_on is not None:
            object.__setattr__(self, "trained_on", tuple(self.trained_on))
