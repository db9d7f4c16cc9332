"""Each tooth's confidence and its likeliest other number, and what the user is told of the scan as a whole."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dentalscan.segmentation.result import DOUBTFUL_BELOW
from dentalscan.teeth.numbers import JAWS, TO_PRIMARY, Jaw, in_other_jaw, slot_of

Moves = Mapping[int, int]
_LIKELY = 0.5


@dataclass(frozen=True)
class Beliefs:
    """The probabilities that the jaw and the side are right; and by number, that a tooth's slot is right
    if they are, and that it is a primary tooth."""

    jaw: float
    side: float
    slot: Mapping[int, float]
    primary: Mapping[int, float]

    @property
    def confidence(self) -> dict[int, float]:
        """By number, the probability that all four are as numbered."""
        return {
            number: self.jaw * self.side * slot * (1 - self.primary.get(number, 0))
            for number, slot in self.slot.items()
        }

    @property
    def likely_primary(self) -> list[int]:
        """The teeth that are more likely primary than not, from the patient's right to the left."""
        return sorted((number for number, probability in self.primary.items() if probability > _LIKELY), key=slot_of)


def alternatives(
    beliefs: Beliefs, present: Sequence[int], along_row: Callable[[int], Moves], other_side: Callable[[], Moves]
) -> dict[int, dict[int, int]]:
    """For each doubtful tooth, all the changes of number that its likeliest other number would bring with it.

    `along_row` gives them for a tooth's next best slot, and `other_side` for the scan taken as the other side.
    """
    found = {}
    for number, confidence in beliefs.confidence.items():
        if confidence >= DOUBTFUL_BELOW:
            continue
        permanent = 1 - beliefs.primary.get(number, 0)
        weakest = min(beliefs.jaw, beliefs.side, permanent, beliefs.slot[number])
        if weakest == permanent:
            together = beliefs.likely_primary if number in beliefs.likely_primary else [number]
            moves: Moves = {each: each + TO_PRIMARY for each in together}
        elif weakest == beliefs.side:
            moves = other_side()
        elif weakest == beliefs.jaw:
            moves = {each: in_other_jaw(each) for each in present}
        else:
            moves = along_row(number)
        if changes := {old: new for old, new in moves.items() if old != new and old in present}:
            found[number] = changes
    return {number: moves for number, moves in found.items() if number in moves}


def doubt_warnings(beliefs: Beliefs, jaw: Jaw) -> list[str]:
    """Sentences for a doubtful jaw or side, and for primary teeth."""
    warnings = []
    if beliefs.jaw < DOUBTFUL_BELOW:
        other = JAWS[jaw == "upper"]
        warnings.append(f"Taken as the {jaw} jaw, but its shape could be the {other}'s. If so, give the jaw.")
    if beliefs.side < DOUBTFUL_BELOW:
        warnings.append("Too little of the arch is seen to be sure of the side. Check it, or pin a tooth.")
    if primary := beliefs.likely_primary:
        teeth = ", ".join(f"{number} as {number + TO_PRIMARY}" for number in primary)
        kind = "This looks like a child's dentition" if len(primary) > 2 else "A primary tooth seems to be retained"
        warnings.append(
            f"{kind}. Primary teeth have their successors' numbers until you take the alternative: {teeth}."
        )
    return warnings
