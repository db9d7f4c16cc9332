"""Numbers for a whole arch at once: in order, each used once, with gaps where the spacing or the shapes call for them.

Places run from -x to +x of the jaw frame, like CrossTooth's tooth classes. A numbering's score adds each crown's
log-probability of its place, how well each distance between neighbours fits the places, and a price for each
candidate left out. The best numbering and each crown's posterior come from the same dynamic programme.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from dentalscan.segmentation.stages.instances import Crowns
from dentalscan.teeth.arch import typical_centres, typical_widths
from dentalscan.teeth.numbers import SLOTS, Jaw

LEFT_OUT = -1
_PLACES = np.arange(SLOTS)
# The price of a tooth that is absent with no gap to show for it: orthodontists mostly take premolars.
_HALF_CLOSED_GAP = [3.0, 2.5, 3.0, 1.2, 2.0, 3.5, 4.5, 4.5]
_CLOSED_GAP = np.array(_HALF_CLOSED_GAP[::-1] + _HALF_CLOSED_GAP)
_NEVER = -1e6
_CLOSED_WITHIN = 3.0  # mm
_SPACING_WEIGHT = 0.4  # the network has seen the spacing too
# What is left of the network's say once a pin contradicts it. In a whole arch its other teeth still count for much.
_TRUST_IN_A_ROW, _TRUST_IN_AN_ARCH = 0.08, 0.4


@dataclass(frozen=True)
class Numbering:
    """Each crown's (K,) place or LEFT_OUT, the (K,) probability that it is right, the numbering's score, and each
    crown's (K, 16) probability of each place."""

    places: np.ndarray
    confidence: np.ndarray
    score: float
    posteriors: np.ndarray


def number_crowns(
    crowns: Crowns, jaw: Jaw, pin: tuple[int, int] | None = None, absent: Sequence[int] = ()
) -> Numbering:
    """The most probable numbering. `pin` is a crown's index and its place, and no crown takes an `absent` place."""
    own = np.log(crowns.probabilities + _doubt(crowns.probabilities))
    own[:, list(absent)] = -np.inf
    omission, spacing_weight = _omission(crowns), _SPACING_WEIGHT
    if pin is not None:
        crown, place = pin
        if number_crowns(crowns, jaw).places[crown] != place:
            trust = _TRUST_IN_A_ROW if len(own) < 10 else _TRUST_IN_AN_ARCH
            own, omission, spacing_weight = own * trust, np.where(omission < -4, 5 * omission, omission), 1.0
        own[crown], omission[crown] = np.where(place == _PLACES, 0, -np.inf), _NEVER
    order = _along_arch(crowns, jaw)
    own, omission = own[order], omission[order]
    steps = spacing_weight * _spacing(crowns.centres[order], jaw)

    best = _forward(own, omission, steps, np.max)
    places, score = _trace(best, omission, steps)
    total = np.logaddexp.reduce
    before = _forward(own, omission, steps, total)
    after = _forward(own[::-1], omission[::-1], steps[::-1, ::-1].transpose(1, 0, 3, 2), total)[::-1]
    evidence = total(before + _beyond(omission)[:, None], (0, 1))
    posteriors = np.minimum(np.exp(before + after - np.nan_to_num(own) - evidence), 1)
    confidence = np.where(places == LEFT_OUT, 0, posteriors[np.arange(len(order)), places])
    back = np.argsort(order)
    return Numbering(places[back], confidence[back], score, posteriors[back])


def next_best(crowns: Crowns, jaw: Jaw, numbering: Numbering, crown: int) -> np.ndarray:
    """(K,) places of the best numbering in which a crown has its second likeliest place. Every crown that has a place
    keeps one, so if there is no such numbering, the places are the same as before."""
    kept = np.flatnonzero(numbering.places != LEFT_OUT)
    kept = kept[np.argsort(numbering.places[kept])]
    rank = int(np.flatnonzero(kept == crown)[0])
    has_room = (rank <= _PLACES) & (len(kept) - rank <= SLOTS - _PLACES) & (numbering.places[crown] != _PLACES)
    if not has_room.any():
        return numbering.places
    own = np.log(crowns.probabilities + _doubt(crowns.probabilities))[kept]
    own[rank] = np.where(np.where(has_room, numbering.posteriors[crown], -1).argmax() == _PLACES, 0, -np.inf)
    omission, steps = np.full(len(kept), _NEVER), _SPACING_WEIGHT * _spacing(crowns.centres[kept], jaw)
    places = numbering.places.copy()
    places[kept] = _trace(_forward(own, omission, steps, np.max), omission, steps)[0]
    return places


def beside_closed_gap(centres: np.ndarray, places: np.ndarray, jaw: Jaw) -> np.ndarray:
    """(K,) whether each crown touches one from which the numbering parts it by an absent tooth."""
    widths = typical_widths(jaw)[places]
    touching = cdist(centres, centres) < (widths[:, None] + widths) / 2 + _CLOSED_WITHIN
    across_gap = (np.abs(places[:, None] - places) == 2) & ~np.isin((places[:, None] + places) // 2, places)
    return (touching & across_gap).any(axis=1)


def _doubt(probabilities: np.ndarray) -> np.ndarray:
    """A floor under the network's probabilities, highest beside the places that it believes in."""
    return probabilities @ (3e-3 * 0.2 ** np.abs(_PLACES[:, None] - _PLACES)) + 1e-5


def _omission(crowns: Crowns) -> np.ndarray:
    """(K,) log-odds that a candidate is no tooth: small or faint ones cost little to leave out."""
    return 2.5 - np.minimum(crowns.areas * crowns.solidity**3 / 4.5, 16)


def _along_arch(crowns: Crowns, jaw: Jaw) -> np.ndarray:
    """The crowns' order, by their angle about the arch's middle and, for crowded teeth, by the network's belief."""
    typical = _typical(jaw)
    believed = crowns.probabilities @ _PLACES
    middle = np.average(crowns.centres - crowns.probabilities @ typical, axis=0, weights=crowns.areas) + np.array(
        [0, -12, 0]
    )

    def angle(offsets: np.ndarray) -> np.ndarray:
        return np.arctan2(offsets[:, 0], offsets[:, 1])

    ends = np.concatenate([[-np.pi], angle(typical + np.array([0, 12, 0])), [np.pi]])
    return np.argsort(np.interp(angle(crowns.centres - middle), ends, [-6, *_PLACES, SLOTS + 5]) + 0.5 * believed)


def _typical(jaw: Jaw) -> np.ndarray:
    return typical_centres(jaw)[:: 1 if jaw == "upper" else -1]


def _spacing(centres: np.ndarray, jaw: Jaw) -> np.ndarray:
    """(K, K, 16, 16) score of crowns i and j following one another at places s and t."""
    widths, opened = typical_widths(jaw), cdist(_typical(jaw), _typical(jaw))
    closed = np.minimum((widths[:, None] + widths) / 2, opened)
    skipped = _PLACES - _PLACES[:, None] - 1
    prices = np.cumsum(_CLOSED_GAP)
    closing_price = (prices - _CLOSED_GAP) - prices[:, None]
    distance = cdist(centres[:, :2], centres[:, :2])[:, :, None, None]
    misfit = (distance - opened) / (0.9 + 0.07 * opened)
    as_typical = -np.minimum(0.5 * misfit**2, np.where(misfit < 0, 3, 4) + 0.3 * np.abs(misfit))
    still_open = np.clip((distance - closed) / np.maximum(opened - closed, 1), 0, 1)
    drifted = -1.2 - closing_price * (1 - still_open) - 0.5 * np.maximum(misfit, 0) ** 2
    with_gap = np.maximum(-1.0 - 0.5 * misfit**2, drifted)
    return np.where(skipped < 0, -np.inf, np.where(skipped == 0, as_typical, with_gap))


def _beyond(omission: np.ndarray) -> np.ndarray:
    """(K,) the price of leaving out every crown after each."""
    return omission.sum() - np.cumsum(omission)


def _arrivals(table: np.ndarray, omission: np.ndarray, steps: np.ndarray, crown: int) -> np.ndarray:
    """(crown, 16, 16) scores of reaching a crown's places from each earlier crown's."""
    return (table[:crown] + _beyond(omission[:crown])[:, None])[:, :, None] + steps[:crown, crown]


def _forward(
    own: np.ndarray, omission: np.ndarray, steps: np.ndarray, combine: Callable[..., np.ndarray]
) -> np.ndarray:
    """(K, 16) combined score of the numberings of the first crowns that end with each crown at each place."""
    table = np.empty_like(own)
    for crown in range(len(own)):
        as_first = np.full((1, SLOTS), omission[:crown].sum())
        ways = np.vstack([as_first, _arrivals(table, omission, steps, crown).reshape(-1, SLOTS)])
        table[crown] = own[crown] + combine(ways, (0,))
    return table


def _trace(best: np.ndarray, omission: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float]:
    places = np.full(len(best), LEFT_OUT)
    ways = best + _beyond(omission)[:, None]
    score = float(ways.max())
    while True:
        crown, place = divmod(int(ways.argmax()), SLOTS)
        places[crown] = place
        ways = _arrivals(best, omission, steps, crown)[:, :, place]
        if not crown or ways.max() <= omission[:crown].sum():
            return places, score
