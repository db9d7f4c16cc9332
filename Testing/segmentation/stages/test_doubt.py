from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.crosstooth.model import load_model
from dentalscan.segmentation.result import DOUBTFUL_BELOW
from dentalscan.segmentation.stages.confidence import probability, slot_features
from dentalscan.segmentation.stages.doubt import Beliefs, alternatives, doubt_warnings
from dentalscan.segmentation.stages.instances import Crowns
from dentalscan.segmentation.stages.numbering import next_best, number_crowns
from dentalscan.segmentation.storage import load_segmentation, save_segmentation
from dentalscan.teeth.arch import typical_centres
from dentalscan.teeth.numbers import ARCH
from Testing.shapes import numbers, small_jaw


def doubted(moves, jaw=None):
    jaw = jaw or small_jaw()
    confidence = {number: 0.6 if number in moves else 0.99 for number in numbers(jaw)}
    return replace(jaw, confidence=confidence, alternatives=dict.fromkeys(moves, moves))


def test_the_next_best_numbering_moves_only_the_row_that_has_to_follow():
    slots = [4, 5, 6, 7, 8, 9, 10, 11, 12, 13]
    probabilities = np.eye(16)[slots]
    probabilities[-2:] = 0.6 * probabilities[-2:] + 0.4 * np.eye(16)[[13, 14]]
    crowns = Crowns(typical_centres("upper")[slots], np.full(10, 120.0), np.ones(10), probabilities)
    numbering = number_crowns(crowns, "upper")
    assert next_best(crowns, "upper", numbering, 8).tolist() == [*slots[:8], 13, 14]


@pytest.mark.parametrize(
    ("unsure", "area", "marked"), [(25, 120, [25, 26, 27]), (12, 120, [13, 12]), (27, 120, [27]), (25, 10, [25])]
)
def test_doubt_carries_distally_from_a_whole_tooth_to_the_end_of_its_group(unsure, area, marked):
    arch = np.array(ARCH["upper"][1:-1])
    belief, areas = np.where(arch == unsure, 0.6, 0.9999), np.where(arch == unsure, area, 120)
    features = slot_features(np.arange(1, 15), belief, belief, areas, np.zeros(14))
    assert arch[probability(features, load_model().config.calibration) < DOUBTFUL_BELOW].tolist() == marked


@pytest.mark.parametrize("count", [5, 6])
def test_weights_with_fewer_coefficients_give_the_confidences_that_they_gave(count):
    belief, coefficients = np.array([0.6, 0.99]), (0.5, 0.4, -1, 0.2, -1, 0.3)[:count]
    features = slot_features(np.array([11, 12]), belief, belief, np.full(2, 60), np.zeros(2))
    padded = replace(load_model().config, calibration=coefficients).calibration
    assert probability(features, padded) == pytest.approx(probability(features[:, :count], coefficients))


def test_the_alternative_answers_the_weakest_belief():
    def found(**changes):
        beliefs = replace(Beliefs(1, 1, {45: 0.99, 46: 0.99}, {45: 0.0}), **changes)
        return alternatives(beliefs, [45, 46], lambda number: {45: 44, 46: 46}, lambda: {45: 36, 46: 35})

    assert found() == {}
    assert found(slot={45: 0.6, 46: 0.99}) == {45: {45: 44}}
    assert found(primary={45: 0.8}) == {45: {45: 85}}
    assert found(jaw=0.7)[46] == {45: 25, 46: 26}
    assert found(side=0.7)[46] == {45: 36, 46: 35}


def test_taking_an_alternative_enters_the_teeth_that_move_and_no_other():
    taken = editing.take_alternative(doubted({46: 47, 47: 48}), 46)
    assert [tooth.number for tooth in taken.teeth if tooth.confidence is None] == [48, 47]
    assert taken.missing == (46, 36) and taken.corrected and not any(tooth.alternative for tooth in taken.teeth)


def test_an_alternative_in_the_other_jaw_changes_the_jaw_and_drops_the_warning():
    lower = small_jaw()
    beliefs = Beliefs(0.6, 1, dict.fromkeys(numbers(lower), 1.0), {})
    unsure = replace(
        lower,
        confidence=beliefs.confidence,
        alternatives=alternatives(beliefs, numbers(lower), dict, dict),
        warnings=tuple(doubt_warnings(beliefs, "lower")),
    )
    taken = editing.take_alternative(unsure, 46)
    assert unsure.warnings and (taken.jaw, taken.warnings) == ("upper", ())
    assert np.array_equal(taken.labels == 26, lower.labels == 46)


def test_an_alternative_lapses_when_it_would_undo_a_correction():
    confirmed = editing.renumber(doubted({46: 47, 47: 48}), 47, 47)
    assert confirmed.alternative(46) is None
    with pytest.raises(DentalScanError, match="no alternative"):
        editing.take_alternative(confirmed, 46)


def test_alternatives_are_saved_and_can_be_taken_later(tmp_path):
    again = load_segmentation(save_segmentation(doubted({35: 36}), tmp_path, "a")[0])
    assert 36 in numbers(editing.take_alternative(again, 35))


def test_several_primary_teeth_are_flagged_as_a_childs_and_taken_together():
    primary = dict.fromkeys([43, 44, 45], 0.9)
    beliefs = Beliefs(1, 1, dict.fromkeys([*primary, 46], 0.99), primary)
    assert "child's dentition" in doubt_warnings(beliefs, "lower")[0]
    assert alternatives(beliefs, [*primary, 46], dict, dict) == {n: {43: 83, 44: 84, 45: 85} for n in primary}
