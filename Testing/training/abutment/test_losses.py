import pytest
import torch

from Training.abutment.train.losses import chamfer, regression_loss, spread_loss, visible_patches


def test_chamfer_distance_is_unsquared_and_sums_both_directions():
    predicted, true = torch.tensor([[0.0, 0, 0]]), torch.tensor([[3.0, 0, 0], [0, 5, 0]])
    assert chamfer(predicted, true).item() == pytest.approx(3 + 4)


def test_chamfer_distance_ignores_order_and_has_a_gradient_at_zero():
    points = torch.eye(3, requires_grad=True)
    distance = chamfer(points, torch.eye(3).flip(0))
    assert distance < 1e-3 and torch.autograd.grad(distance, points)[0].isfinite().all()


def test_the_regression_loss_is_smooth_l1_plus_the_squared_error():
    assert regression_loss(torch.tensor([3.0]), torch.tensor([1.0]), 1.0, 1.0).item() == pytest.approx(1.5 + 4)


def test_the_spread_settles_at_the_mean_error_and_leaves_the_sizes_alone():
    sizes, spread = torch.zeros(2, requires_grad=True), torch.tensor(2.0, requires_grad=True)
    spread_loss(sizes, spread, torch.tensor([1.0, -3])).backward()
    assert spread.grad.item() == pytest.approx(0) and sizes.grad is None


@pytest.mark.parametrize(("ratio", "visible"), [(0.5, 250), (0.8, 100), (0, 499), (1, 1)])
def test_some_patches_are_always_shown_and_some_hidden(ratio, visible):
    assert visible_patches(500, ratio) == visible
