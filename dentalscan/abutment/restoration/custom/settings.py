"""What a technician can change about a custom abutment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dentalscan.errors import DentalScanError

PROFILES = ("concave", "straight", "convex")
DEPTHS = {"buccal": 1.0, "lingual": 0.5, "mesial": 0.75, "distal": 0.75}  # mm
DEPTH_RANGE, TAPER_RANGE, CHAMFER_RANGE = (-1.0, 3.0), (1.0, 10.0), (0.3, 1.2)


@dataclass(frozen=True, eq=False)
class CustomSettings:
    """Millimetres and degrees.

    `depths` are the margin's under the rim, by side. Without them it lies at DEPTHS, or deeper if the post needs the
    height. `margin` is an (N, 3) closed curve in the scan's coordinates, which takes the place of the depths. `taper`
    is that of each wall of the post.
    """

    depths: Mapping[str, float] = field(default_factory=dict)
    profile: str = "concave"
    taper: float = 4.0
    chamfer: float = 0.5
    margin: np.ndarray | None = None

    @property
    def is_default(self) -> bool:
        """Whether nothing was changed."""
        return self.margin is None and vars(self) == vars(CustomSettings())

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise DentalScanError(f"the profile is {self.profile!r}; use one of {', '.join(PROFILES)}")
        if unknown := set(self.depths) - set(DEPTHS):
            raise DentalScanError(f"{unknown.pop()!r} is not a side; use {', '.join(DEPTHS)}")
        values = [(f"{side} depth", depth, DEPTH_RANGE) for side, depth in self.depths.items()]
        for name, value, (low, high) in [
            *values,
            ("taper", self.taper, TAPER_RANGE),
            ("chamfer", self.chamfer, CHAMFER_RANGE),
        ]:
            if not low <= value <= high:
                raise DentalScanError(f"the {name} is {value:g}; it must be from {low:g} to {high:g}")
        curve = self.margin
        if curve is not None and not (
            np.ndim(curve) == 2 and len(curve) >= 4 and np.shape(curve)[1] == 3 and np.isfinite(curve).all()
        ):
            raise DentalScanError("a margin is at least four points of three coordinates each")
