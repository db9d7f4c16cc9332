"""Adapting a proposed crown to its abutment: it ends on the margin, and covers the post."""

from dataclasses import replace

import numpy as np

from dentalscan.abutment.restoration.crown.contacts import in_contact
from dentalscan.abutment.restoration.crown.crown import Crown
from dentalscan.abutment.restoration.crown.relief import advanced, grown
from dentalscan.abutment.restoration.custom.post import LEAST_COVER
from dentalscan.abutment.rings import ring_normals, signed_distances

_JOINED_SHARE = 0.5  # of a crown's rings, which bend to meet the margin


def joined_to(crown: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """A crown whose neck has been drawn to a margin, while its upper half stays."""
    neck = crown[0]
    (x, y), (u, v) = ((ring - ring.mean(0))[:, :2].T for ring in (neck, margin))
    targets = np.column_stack(
        [np.interp(np.arctan2(y, x), np.arctan2(v, u), each, period=2 * np.pi) for each in margin.T]
    )
    return crown + _near_neck(len(crown), _JOINED_SHARE)[:, None, None] * (targets - neck)


def taller(crown: np.ndarray, height: float, opposing: np.ndarray) -> np.ndarray:
    """A crown's rings stretched along z from the neck, which keeps its anatomy, as far as (N, 3) points allow."""
    return advanced(crown, np.outer(1 - _near_neck(len(crown), _JOINED_SHARE), [0, 0, height])[:, None], opposing)


def covering(crown: Crown, covered: np.ndarray) -> tuple[Crown, float]:
    """A crown built out over (N, 3) points and seated again, and by how much it still fails to cover them."""
    fixed = _near_neck(len(crown.rings), _JOINED_SHARE / 4)
    rings = grown(crown.rings, covered, np.full(len(covered), LEAST_COVER), fixed)
    rings = in_contact(rings, crown.surfaces, crown.others, fixed)
    lacking = signed_distances(rings, ring_normals(rings), covered)[0].max() + LEAST_COVER
    return replace(crown, rings=rings), float(lacking)


def _near_neck(count: int, share: float) -> np.ndarray:
    """(count,) weights that fall smoothly from one at the neck to nothing at a share of the rings."""
    return np.maximum(1 - np.arange(count) / (share * count), 0) ** 2
