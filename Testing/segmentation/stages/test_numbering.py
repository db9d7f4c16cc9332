import numpy as np
import pytest

from dentalscan.segmentation.stages.instances import Crowns, Evidence, find_crowns
from dentalscan.segmentation.stages.numbering import LEFT_OUT, number_crowns
from dentalscan.teeth.arch import typical_centres


def crowns(slots, believed=None, sure=0.99):
    probabilities = np.eye(16)[believed or slots] * sure + np.eye(16)[slots] * (1 - sure)
    return Crowns(typical_centres("upper")[slots], np.full(len(slots), 120.0), np.ones(len(slots)), probabilities)


def test_an_arch_with_gaps_keeps_its_numbers_in_whatever_order_the_crowns_come():
    slots = [9, 1, 14, 2, 5, 6, 7, 8, 10, 13]
    numbering = number_crowns(crowns(slots), "upper")
    assert numbering.slots.tolist() == slots and numbering.confidence.min() > 0.99


def test_a_number_that_the_network_gives_twice_is_settled_by_the_row_and_trusted_less():
    slots = list(range(1, 15))
    numbering = number_crowns(crowns(slots, [1, 2, 4, *range(4, 15)], sure=0.9), "upper")
    assert numbering.slots.tolist() == slots and numbering.confidence[2] < numbering.confidence[9]


def test_a_faint_island_between_two_teeth_is_left_out():
    row = crowns([3, 4, 4, 5])
    row.areas[2], row.solidity[2], row.centres[2] = 6, 0.6, row.centres[2] + [3, 2, 0]
    assert number_crowns(row, "upper").slots.tolist() == [3, 4, LEFT_OUT, 5]


def test_a_row_that_could_be_either_of_two_gets_about_even_odds():
    row = crowns([6, 7, 8], [7, 8, 9], sure=0.5)
    row.centres[:] = typical_centres("lower")[[6, 7, 8]]
    assert 0.25 < number_crowns(row, "lower").confidence.mean() < 0.75


@pytest.mark.parametrize("shift", [-1, 1])
def test_the_row_follows_a_pinned_tooth(shift):
    slots = [10, 11, 12, 13]
    numbering = number_crowns(crowns(slots), "upper", pin=(1, 11 + shift))
    assert numbering.slots.tolist() == [slot + shift for slot in slots]


def test_votes_cluster_into_one_crown_a_tooth():
    rng, centres = np.random.default_rng(0), typical_centres("lower")[5:11]
    votes = np.repeat(centres, 300, axis=0) + rng.normal(0, 0.5, (1800, 3))
    found = find_crowns(Evidence(np.repeat(np.eye(17)[6:12], 300, axis=0), votes, 0.0, np.full(1800, 0.3), "lower"))
    assert np.allclose(found.centres[np.argsort(found.probabilities.argmax(axis=1))], centres, atol=0.15)
