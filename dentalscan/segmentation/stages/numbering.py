"""Numbers for a whole arch at once: in order, each used once, with gaps where the spacing or the shapes call for them.

A numbering gives each crown a slot of the arch. Its score adds each crown's log-probability of its slot, how well each
distance between neighbours fits the slots, and a price for each candidate left out. All are in log-odds. The best
numbering comes from the Viterbi algorithm, and each crown's posterior from the forward-backward algorithm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from dentalscan.segmentation.stages.instances import Crowns
from dentalscan.teeth.arch import typical_centres, typical_widths
from dentalscan.teeth.numbers import SLOTS, Jaw

LEFT_OUT = -1
_SLOTS = np.arange(SLOTS)
# The price of a tooth that is absent with no gap to show for it: orthodontists mostly take premolars.
_HALF_CLOSED_GAP = [3.0, 2.5, 3.0, 1.2, 2.0, 3.5, 4.5, 4.5]
_CLOSED_GAP = np.array(_HALF_CLOSED_GAP[::-1] + _HALF_CLOSED_GAP)
_NEVER = -1e6
_CLOSED_WITHIN = 3.0  # mm
_SPACING_WEIGHT = 0.4  # the network has seen the spacing too
# What is left of the network's say once a pin contradicts it. In a whole arch its other teeth still count for much.
_TRUST_IN_A_ROW, _TRUST_IN_AN_ARCH = 0.08, 0.4
WHOLE_ARCH = 10  # crowns; fewer are a row, which may be the wrong way round
_SURE_TOOTH = -4.0  # the price of leaving out a crown beyond which it is certainly a tooth
_SURE_TOOTH_WITH_A_PIN = 5.0  # times that price, so that a pin shifts the row and does not empty it
_MISCOUNT = 3e-3  # the probability that the network's slot is wrong, however sure it is
_MISCOUNT_DECAY = 0.2  # of that probability for each slot further off
_OMISSION_GAIN = 2.5  # for leaving out a candidate without any surface
_OMISSION_AREA = 4.5  # square millimetres of crown that cost one to leave out
_MOST_OMISSION_COST = 16.0
_ARCH_MIDDLE = np.array([0, -12.0, 0])  # mm in the jaw frame: seen from here, no tooth hides another
_BELIEF_IN_ORDER = 0.5  # the weight of the network's slot, beside the angle's, in the order of crowded teeth
_SPACING_ERROR = 0.9  # mm: the standard deviation of the distance between two crowns' centres
_SPACING_ERROR_SHARE = 0.07  # of that distance, which is added to it
_CROWDED_COST, _SPACED_COST = 3.0, 4.0  # at which the cost of a misfit stops being quadratic
_OUTLIER_SLOPE = 0.3  # for each standard deviation beyond that
_OPEN_GAP_COST, _DRIFTED_GAP_COST = 1.0, 1.2


@dataclass(frozen=True)
class Numbering:
    """Each crown's (K,) slot or LEFT_OUT, the (K,) probability that it is right, the numbering's score, and each
    crown's (K, 16) probability of each slot."""

    slots: np.ndarray
    confidence: np.ndarray
    score: float
    posteriors: np.ndarray


def number_crowns(
    crowns: Crowns, jaw: Jaw, pin: tuple[int, int] | None = None, absent: Sequence[int] = ()
) -> Numbering:
    """The most probable numbering. `pin` is a crown's index and its slot, and no crown takes an `absent` slot."""
    own = _log_probabilities(crowns)
    own[:, list(absent)] = -np.inf
    omission, spacing_weight = _omission(crowns), _SPACING_WEIGHT
    if pin is not None:
        crown, slot = pin
        if number_crowns(crowns, jaw).slots[crown] != slot:
            trust = _TRUST_IN_A_ROW if len(own) < WHOLE_ARCH else _TRUST_IN_AN_ARCH
            own, spacing_weight = own * trust, 1.0
            omission = np.where(omission < _SURE_TOOTH, _SURE_TOOTH_WITH_A_PIN * omission, omission)
        own[crown], omission[crown] = np.where(slot == _SLOTS, 0, -np.inf), _NEVER
    order = _along_arch(crowns, jaw)
    own, omission = own[order], omission[order]
    steps = spacing_weight * _spacing(crowns.centres[order], jaw)

    best = _forward(own, omission, steps, np.max)
    slots, score = _trace(best, omission, steps)
    total = np.logaddexp.reduce
    before = _forward(own, omission, steps, total)
    after = _forward(own[::-1], omission[::-1], steps[::-1, ::-1].transpose(1, 0, 3, 2), total)[::-1]
    evidence = total(before + _beyond(omission)[:, None], (0, 1))
    posteriors = np.minimum(np.exp(before + after - np.nan_to_num(own) - evidence), 1)
    confidence = np.where(slots == LEFT_OUT, 0, posteriors[np.arange(len(order)), slots])
    back = np.argsort(order)
    return Numbering(slots[back], confidence[back], score, posteriors[back])


def next_best(crowns: Crowns, jaw: Jaw, numbering: Numbering, crown: int) -> np.ndarray:
    """(K,) slots of the best numbering in which a crown has its second likeliest slot. Every crown that has a slot
    keeps one, so if there is no such numbering, the slots are the same as before."""
    kept = np.flatnonzero(numbering.slots != LEFT_OUT)
    kept = kept[np.argsort(numbering.slots[kept])]
    rank = int(np.flatnonzero(kept == crown)[0])
    has_room = (rank <= _SLOTS) & (len(kept) - rank <= SLOTS - _SLOTS) & (numbering.slots[crown] != _SLOTS)
    if not has_room.any():
        return numbering.slots
    own = _log_probabilities(crowns)[kept]
    own[rank] = np.where(np.where(has_room, numbering.posteriors[crown], -1).argmax() == _SLOTS, 0, -np.inf)
    omission, steps = np.full(len(kept), _NEVER), _SPACING_WEIGHT * _spacing(crowns.centres[kept], jaw)
    slots = numbering.slots.copy()
    slots[kept] = _trace(_forward(own, omission, steps, np.max), omission, steps)[0]
    return slots


def beside_closed_gap(centres: np.ndarray, slots: np.ndarray, jaw: Jaw) -> np.ndarray:
    """(K,) whether each crown touches one from which the numbering parts it by an absent tooth."""
    widths = typical_widths(jaw)[slots]
    touching = cdist(centres, centres) < (widths[:, None] + widths) / 2 + _CLOSED_WITHIN
    across_gap = (np.abs(slots[:, None] - slots) == 2) & ~np.isin((slots[:, None] + slots) // 2, slots)
    return (touching & across_gap).any(axis=1)


def _log_probabilities(crowns: Crowns) -> np.ndarray:
    """(K, 16) of the network's probabilities over a floor, which is highest beside the slots that it believes in."""
    floor = crowns.probabilities @ (_MISCOUNT * _MISCOUNT_DECAY ** np.abs(_SLOTS[:, None] - _SLOTS)) + 1e-5
    return np.log(crowns.probabilities + floor)


def _omission(crowns: Crowns) -> np.ndarray:
    """(K,) log-odds that a candidate is no tooth: small or faint ones cost little to leave out."""
    return _OMISSION_GAIN - np.minimum(crowns.areas * crowns.solidity**3 / _OMISSION_AREA, _MOST_OMISSION_COST)


def _along_arch(crowns: Crowns, jaw: Jaw) -> np.ndarray:
    """The crowns' order, by their angle about the arch's middle and, for crowded teeth, by the network's belief."""
    typical, believed = typical_centres(jaw), crowns.probabilities @ _SLOTS
    origin = np.average(crowns.centres - crowns.probabilities @ typical, axis=0, weights=crowns.areas)

    def angle(points: np.ndarray) -> np.ndarray:
        """From the front, rising towards the patient's left."""
        x, y, _ = (points - _ARCH_MIDDLE).T
        return np.arctan2(x if jaw == "upper" else -x, y)

    ends = np.concatenate([[-np.pi], angle(typical), [np.pi]])
    by_angle = np.interp(angle(crowns.centres - origin), ends, [-6, *_SLOTS, SLOTS + 5])
    return np.argsort(by_angle + _BELIEF_IN_ORDER * believed)


def _spacing(centres: np.ndarray, jaw: Jaw) -> np.ndarray:
    """(K, K, 16, 16) score of crowns i and j following one another at slots s and t."""
    widths, opened = typical_widths(jaw), cdist(typical_centres(jaw), typical_centres(jaw))
    closed = np.minimum((widths[:, None] + widths) / 2, opened)
    skipped = _SLOTS - _SLOTS[:, None] - 1
    prices = np.cumsum(_CLOSED_GAP)
    closing_price = (prices - _CLOSED_GAP) - prices[:, None]
    distance = cdist(centres[:, :2], centres[:, :2])[:, :, None, None]
    misfit = (distance - opened) / (_SPACING_ERROR + _SPACING_ERROR_SHARE * opened)
    as_outlier = np.where(misfit < 0, _CROWDED_COST, _SPACED_COST) + _OUTLIER_SLOPE * np.abs(misfit)
    as_typical = -np.minimum(0.5 * misfit**2, as_outlier)
    still_open = np.clip((distance - closed) / np.maximum(opened - closed, 1), 0, 1)
    drifted = -_DRIFTED_GAP_COST - closing_price * (1 - still_open) - 0.5 * np.maximum(misfit, 0) ** 2
    with_gap = np.maximum(-_OPEN_GAP_COST - 0.5 * misfit**2, drifted)
    return np.where(skipped < 0, -np.inf, np.where(skipped == 0, as_typical, with_gap))


def _beyond(omission: np.ndarray) -> np.ndarray:
    """(K,) the price of leaving out every crown after each."""
    return omission.sum() - np.cumsum(omission)


def _arrivals(table: np.ndarray, omission: np.ndarray, steps: np.ndarray, crown: int) -> np.ndarray:
    """(crown, 16, 16) scores of reaching a crown's slots from each earlier crown's."""
    return (table[:crown] + _beyond(omission[:crown])[:, None])[:, :, None] + steps[:crown, crown]


def _forward(
    own: np.ndarray, omission: np.ndarray, steps: np.ndarray, combine: Callable[..., np.ndarray]
) -> np.ndarray:
    """(K, 16) combined score of the numberings of the first crowns that end with each crown at each slot."""
    table = np.empty_like(own)
    for crown in range(len(own)):
        as_first = np.full((1, SLOTS), omission[:crown].sum())
        ways = np.vstack([as_first, _arrivals(table, omission, steps, crown).reshape(-1, SLOTS)])
        table[crown] = own[crown] + combine(ways, (0,))
    return table


def _trace(best: np.ndarray, omission: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, float]:
    slots = np.full(len(best), LEFT_OUT)
    ways = best + _beyond(omission)[:, None]
    score = float(ways.max())
    while True:
        crown, slot = divmod(int(ways.argmax()), SLOTS)
        slots[crown] = slot
        ways = _arrivals(best, omission, steps, crown)[:, :, slot]
        if not crown or ways.max() <= omission[:crown].sum():
            return slots, score
