import numpy as np
import pytest

from dentalscan.mesh.sampling import nearest
from dentalscan.mesh.topology import border_sides
from dentalscan.teeth.numbers import successor
from Testing.shapes import numbers, small_jaw
from Training.segmentation.data.augmentation import cut_at_a_contact, reshape
from Training.segmentation.data.variants import draw_variant, in_jaw_frame
from Training.simulation.extraction import close_gap, extract, prepare_stump


@pytest.fixture
def jaw():
    return in_jaw_frame(small_jaw("upper", 8000))


def tooth(jaw, number):
    return next(each for each in jaw.teeth if each.number == number)


def test_an_extraction_leaves_a_closed_ridge_below_the_crowns_and_the_rest_in_place(jaw):
    healed = extract(jaw, [25, 26], np.random.default_rng(0))
    assert {25, 26} <= set(healed.missing) and len(border_sides(healed.mesh.faces)) == len(border_sides(jaw.mesh.faces))
    assert nearest(healed.mesh.centroids, np.add([tooth(jaw, 26).centroid], [0, 0, 2]), 1)[0] > 2
    assert np.allclose(tooth(healed, 13).centroid, tooth(jaw, 13).centroid)


def test_a_closed_gap_brings_the_neighbours_together(jaw):
    closed = close_gap(jaw, 14, np.random.default_rng(0))
    assert (
        14 not in numbers(closed)
        and np.linalg.norm(np.subtract(tooth(closed, 13).centroid, tooth(closed, 15).centroid)) < 9.5
    )


def test_a_stump_is_smaller_and_keeps_its_number(jaw):
    stump = prepare_stump(jaw, 26, np.random.default_rng(0))
    assert stump.mesh.areas[stump.labels == 26].sum() < 0.85 * jaw.mesh.areas[jaw.labels == 26].sum()


@pytest.mark.parametrize("seed", range(25))
def test_every_variant_mirrored_or_not_has_its_left_teeth_on_the_left(jaw, seed):
    rng = np.random.default_rng(seed)
    variant = reshape(draw_variant(jaw, rng), rng)
    assert np.isfinite(variant.mesh.vertices).all() and len(variant.labels) == len(variant.mesh.faces)
    assert all(
        (each.centroid[0] > 0) == (successor(each.number) > 20) for each in variant.teeth if each.number % 10 > 2
    )


def test_cuts_at_a_contact_keep_one_side_and_often_a_sliver_of_the_next_tooth(jaw):
    parts = [cut_at_a_contact(jaw, np.random.default_rng(seed)) for seed in range(200)]
    assert all(4 <= len(numbers(part)) <= 12 for part in parts[:20])
    # About a fifth of the cuts leave one, and 200 draws put that share three standard errors inside these bounds.
    assert 0.12 < np.mean([np.unique(part.labels, return_counts=True)[1].min() < 30 for part in parts]) < 0.32
