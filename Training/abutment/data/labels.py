"""The stock part that a simulated technician chooses, from the site's construction and the removed crown."""

from collections.abc import Sequence

import numpy as np

from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.parts.rules import UNKNOWN_MATERIAL, Rules
from Training.simulation.cutting import radius
from Training.simulation.implant.features import WIDTH_PER_CROWN
from Training.simulation.implant.placement import Placement
from Training.simulation.implant.truth import FOOTPRINT

READING_ERROR = (0.2, 0.2, 0.3)  # standard deviation in mm of the technician's three targets


def choose_sizes(placement: Placement, parts: Sequence[Part], rng: np.random.Generator) -> list[float]:
    """Transgingival height, diameter and height of the straight part nearest to three noisy targets.

    The targets follow the default clinical rules. The removed crown's top stands in for the opposing tooth.
    """
    rules = Rules()
    cuff = placement.opening.rim[:, 2].min() - rules.margin_depth
    beside = placement.teeth[np.abs(placement.teeth[:, 2] - cuff) < 1]
    room = 2 * (radius(beside).min(initial=np.inf) - rules.neighbour_clearance)
    off_axis = radius(placement.crown)
    space = placement.crown[off_axis <= max(FOOTPRINT, off_axis.min() + 1), 2].max()

    # A funnel that has collapsed over the platform says nothing of the width that the crown needs.
    collapsed = placement.features.width < (parts[0].platform_diameter or 0)
    width = WIDTH_PER_CROWN * placement.crown_width if collapsed else placement.emergence_width

    sizes = np.array([(part.transgingival, part.diameter, part.height) for part in parts if not part.angle])
    targets = np.empty_like(sizes)
    targets[:, :2] = cuff, min(width - rules.emergence_allowance, room)
    targets[:, 2] = space - rules.crown_thickness[UNKNOWN_MATERIAL] - sizes[:, 0]
    targets = np.clip(targets + rng.normal(0, READING_ERROR), sizes.min(axis=0), sizes.max(axis=0))
    # The cuff decides first: a technician does not bury the margin to gain a longer post.
    return sizes[(((sizes - targets) * [3, 1, 1]) ** 2).sum(axis=1).argmin()].tolist()
