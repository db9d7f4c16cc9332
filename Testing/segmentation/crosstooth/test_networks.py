from dataclasses import replace

import numpy as np
import pytest
import torch

from dentalscan.segmentation.crosstooth.frames import rotated
from dentalscan.segmentation.crosstooth.grid import _NeighbourMax
from dentalscan.segmentation.crosstooth.model import load_model, to_device
from dentalscan.segmentation.crosstooth.network import CrossTooth
from dentalscan.segmentation.crosstooth.views import cameras
from Testing.shapes import ball, small_jaw
from Training.segmentation.config import read_config


def test_the_fast_neighbour_maximum_has_the_plain_ones_value_and_gradient():
    torch.manual_seed(0)
    values, neighbours, weights = (
        torch.randn(200, 8, requires_grad=True),
        torch.randint(200, (12, 200)),
        torch.randn(200, 8),
    )
    fast, plain = _NeighbourMax.apply(values, neighbours), values[neighbours].amax(dim=0)
    assert torch.allclose(fast, plain, atol=1e-4)
    assert torch.allclose(*(torch.autograd.grad(result, values, weights)[0] for result in (fast, plain)), atol=1e-5)


@torch.no_grad()
def test_both_streams_of_the_shipped_model_count():
    network, jaw = load_model(device="cpu").crosstooth, small_jaw(faces=12000)
    inputs, _ = network.inputs(rotated(jaw.mesh, jaw.pose[:3, :3]), cameras(network.config.views))
    outputs = network(inputs)
    for change in ({"images": torch.zeros_like(inputs.images)}, {"features": torch.zeros_like(inputs.features)}):
        assert (network(replace(inputs, **change)).classes - outputs.classes).abs().mean() > 0.01
    teeth = (outputs.pixel_classes.argmax(dim=1) > 0)[inputs.images[:, 1, ::2, ::2] > 0]
    assert 0.25 < teeth.float().mean() < 0.75


def test_the_paper_config_has_the_published_sizes():
    config = read_config("paper")[0]
    network = CrossTooth(config)
    stages = network.points.stages(np.random.default_rng(0).uniform(-30, 30, (2048, 3)))
    assert [tuple(stage.neighbours.shape) for stage in stages] == [(2048, 8), (512, 16), (128, 16), (32, 16), (8, 16)]
    assert (config.faces, len(cameras(config.views)), config.image_size) == (16000, 96, 1024)
    assert all(camera.eye[2] > 0 for camera in cameras(96))


@pytest.mark.parametrize("name", ["shipped", "paper"])
def test_no_tensor_is_tied_to_the_cpu(name):
    config = replace(read_config(name)[0], views=2, image_size=64)
    network = CrossTooth(config).eval()
    inputs, _ = network.inputs(ball(), cameras(2))
    outputs = network.to("meta")(to_device(inputs, torch.device("meta")))
    assert outputs.classes.is_meta and outputs.classes.shape == (len(ball().faces), 17)
