"""An anatomic healing abutment, which shapes the mucosa for a custom abutment of the same emergence profile."""

import numpy as np

from dentalscan.abutment.measure.sections import BEARINGS, on_bearings
from dentalscan.abutment.parts.demands import Demands
from dentalscan.abutment.restoration.custom.abutment import CustomAbutment
from dentalscan.abutment.restoration.custom.emergence import clear_radii
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

# All lengths are in millimetres.
_PROUD, _LEAST_PROUD = 1.0, 0.2  # above the highest point of the rim
_FROM_ANTAGONIST = 0.5
_EDGE = 0.4  # the radius of the top's edge
_EDGE_ANGLES = np.radians([0, 30, 60, 90])
_WALL_RINGS = np.linspace(0, 1, 5)[1:-1, None]


def healing_mesh(custom: CustomAbutment, demands: Demands) -> Mesh:
    """The custom abutment's profile, carried up through the mucosa to a flat top, in the scan's coordinates."""
    rules, measurements, base = demands.rules, demands.measurements, custom.base
    radii, foot = np.hypot(*custom.emergence[-1, :, :2].T), custom.emergence[-1, :, 2]
    above = measurements.above.points
    roof = above[np.hypot(above[:, 0], above[:, 1]) < radii.max() + _FROM_ANTAGONIST, 2].min(initial=np.inf)
    rim = max(measurements.highest_tissue or 0, foot.max() + _EDGE, base.interface.top if base.interface else 0)
    top = min(rim + _PROUD, roof - _FROM_ANTAGONIST)
    if top < rim + _LEAST_PROUD:
        raise DentalScanError(
            f"no healing abutment can stand above the mucosa at {demands.tooth} and clear the antagonist"
        )
    least = base.hollow(foot) + rules.wall_least
    clear = clear_radii(demands, foot, np.full(BEARINGS, top + _EDGE), rules.neighbour_clearance_least + _EDGE / 2)
    if (clear < least).any():
        raise DentalScanError(f"no healing abutment can stand at {demands.tooth} and clear its neighbours")
    upper = np.minimum(radii, clear)
    edge = np.minimum(_EDGE, upper - base.channel - rules.wall_least / 2)
    r = np.vstack([np.tile(upper, (len(_WALL_RINGS), 1)), upper - edge * (1 - np.cos(_EDGE_ANGLES))[:, None]])
    z = np.vstack(
        [
            foot + _WALL_RINGS * (top - _EDGE - foot),
            np.tile(top - _EDGE * (1 - np.sin(_EDGE_ANGLES))[:, None], BEARINGS),
        ]
    )
    return custom.solid(np.stack([on_bearings(np.arange(BEARINGS), *ring) for ring in zip(r, z, strict=True)]))
