import numpy as np
import torch

from dentalscan.segmentation.crosstooth.point_transformer import PointTransformer


def test_a_scan_gets_the_same_features_in_use_as_in_training():
    points = np.random.default_rng(0).normal(0, 10, (300, 3))
    network = PointTransformer(3, [16, 32], [1, 1], [8, 8])
    inputs = torch.tensor(points).float(), network.stages(points)
    assert torch.allclose(network.train()(*inputs), network.eval()(*inputs), atol=1e-5)
