import numpy as np
import pytest
import torch

from Testing.shapes import terrain
from Training.segmentation.evaluate.challenge import challenge_scores
from Training.segmentation.evaluate.metrics import boundary_scores, gum_line_distance, overlap_scores
from Training.segmentation.train.losses import contrastive_boundary_loss


def test_overlap_scores_match_a_count_by_hand():
    scores = overlap_scores(np.array([0, 0, 0, 11, 11, 11, 12, 12]), np.array([0, 0, 11, 11, 11, 11, 13, 13]))
    assert scores == pytest.approx({"pooled_iou": 50, "class_miou": 100 * (2 / 3 + 3 / 4) / 4, "numbered_right": 50})


def test_a_shifted_gum_line_is_measured_by_its_shift():
    mesh = terrain(lambda x, y: 0 * x)
    truth, shifted = (np.where(mesh.centroids[:, 0] > edge, 11, 0) for edge in (0.25, 2.25))
    assert gum_line_distance(mesh, truth, shifted) == pytest.approx(2, abs=0.3)
    assert boundary_scores(mesh, truth, shifted)["boundary_iou"] == 0
    assert boundary_scores(mesh, truth, truth)["boundary_iou"] == 100


def challenge_case(dropped):
    rng = np.random.default_rng(0)
    vertices = rng.uniform(0, [40, 4, 3], (400, 3))
    labels = np.array([0, 11, 12, 13, 14, 0])
    truth, predicted = (
        labels[np.digitize(vertices[:, 0], edges)] for edges in ([4, 12, 20, 28, 36], [6, 13, 20, 27, 35])
    )
    predicted[predicted == 14] = 0 if dropped else 15
    return vertices, truth, predicted


# The expected values were computed by the challenge's own evaluation code.
@pytest.mark.parametrize(
    ("dropped", "expected"), [(False, [95.92722, 91.5, 75.0]), (True, [3.146626e-13, 69.75, 100.0])]
)
def test_challenge_scores_are_those_of_the_challenges_code(dropped, expected):
    assert list(challenge_scores(*challenge_case(dropped)).values()) == pytest.approx(expected, rel=1e-5)


def test_the_contrastive_loss_prefers_features_that_change_at_the_boundary():
    classes, neighbours = torch.tensor([0, 0, 1, 1]), torch.tensor([[1, 2], [0, 2], [3, 1], [2, 1]])
    alike = contrastive_boundary_loss(torch.ones(4, 2), classes, neighbours)
    assert (
        alike == pytest.approx(np.log(2))
        and contrastive_boundary_loss(torch.eye(2)[classes], classes, neighbours) < 0.25
    )
