"""The opposite tooth, mirrored into the gap as a technician would place it: by the teeth beside both."""

from collections.abc import Mapping

import numpy as np

from dentalscan.abutment.restoration.crown.fit import CrownFit
from dentalscan.abutment.restoration.crown.inference import MOST_RESIDUAL
from dentalscan.abutment.restoration.crown.model import ArchModel, side_of
from dentalscan.mesh.mesh import rigid_fit, transform_points
from dentalscan.teeth.numbers import contralateral, slot_of

_GUIDES = 3  # pairs of teeth
_SHARE = 0.35  # of the way from the inferred crown to the mirrored one
_MOST_APART = 0.5  # mm: a mirrored tooth that lies further from the inferred one, on average, counts for less


def towards_mirrored(rings: np.ndarray, tooth: int, model: ArchModel, fits: Mapping[int, CrownFit]) -> np.ndarray:
    """An inferred crown's rings, on the +x side of the jaw frame, averaged with the mirrored opposite tooth's.

    The two err in different ways: the model in a mouth unlike its training jaws, and the mirror in an uneven one.
    """

    def fitted(number: int) -> np.ndarray:
        return model.shape_of(number).placed(fits[number].state)

    sound = {number for number, fit in fits.items() if fit.residual < MOST_RESIDUAL}
    paired = sorted((n for n in sound if contralateral(n) in sound), key=lambda n: abs(slot_of(n) - slot_of(tooth)))
    if not (guides := paired[:_GUIDES]):
        return rings
    # Each tooth is held on the +x side, so a pair from across the midline is mirrored back.
    sides = np.array([side_of(n) * side_of(tooth) for n in guides])[:, None, None]
    target, source = (
        (np.array([fitted(n) for n in numbers]) * sides).reshape(-1, 3)
        for numbers in (guides, map(contralateral, guides))
    )
    steps = transform_points(rigid_fit(source, target), fitted(contralateral(tooth))) - rings
    return rings + _SHARE * steps / max(np.linalg.norm(steps, axis=-1).mean() / _MOST_APART, 1)
