import numpy as np
import pytest

from dentalscan.scene.panel.captions import spread

VIEW = np.array([400.0, 300.0])


@pytest.mark.parametrize("beside", [False, True])
def test_crowded_captions_neither_overlap_nor_leave_the_view(beside):
    anchors, sizes = np.random.default_rng(0).uniform(0, 40, (16, 2)), np.tile([44.0, 18.0], (16, 1))
    centres = spread(anchors, sizes, np.full(16, beside), VIEW)
    overlapping = (np.abs(centres[:, None] - centres) < sizes).all(axis=2)
    assert overlapping.sum() == 16 and (centres >= sizes / 2).all() and (centres <= VIEW - sizes / 2).all()
    assert not beside or not (np.abs(centres[:, None] - anchors) < sizes / 2).all(axis=2).any()


def test_a_caption_with_room_stands_on_its_point():
    anchors = np.array([[100.0, 100], [200, 150]])
    assert np.array_equal(spread(anchors, np.full((2, 2), 20.0), np.zeros(2, bool), VIEW), anchors)
