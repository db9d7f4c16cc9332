import pytest
import torch

from dentalscan.abutment.ssa3d.network import SSA3D, NetworkConfig


def network(**changes):
    torch.manual_seed(0)
    return SSA3D(NetworkConfig(blocks=2, decoder_blocks=1, **changes)).eval()


def inputs(seed):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(2, 10, 64, 13, generator=generator), torch.randn(2, 3, 512, generator=generator)


@pytest.mark.parametrize(
    ("fusion", "uses_mesh", "uses_prompt"),
    [("mesh-query", True, True), ("text-query", True, True), ("as-printed", False, True), ("none", True, False)],
)
def test_the_mended_prompt_module_uses_the_mesh_that_the_printed_one_discards(fusion, uses_mesh, uses_prompt):
    model, (mesh, text), (other_mesh, other_text) = network(fusion=fusion), inputs(1), inputs(2)
    sizes = model(mesh, text)[0]
    assert ((model(other_mesh, text)[0] - sizes).abs().max() > 1e-4) == uses_mesh
    assert ((model(mesh, other_text)[0] - sizes).abs().max() > 1e-4) == uses_prompt


def test_the_order_of_the_patches_makes_no_difference():
    model, (mesh, text) = network(), inputs(1)
    torch.testing.assert_close(model(mesh.flip(1), text), model(mesh, text))


def test_the_decoder_sees_nothing_of_a_hidden_patch_but_its_centre():
    model, (mesh, _) = network(), inputs(1)
    changed = torch.cat([mesh[:, :4], mesh[:, 4:].flip(2)], dim=1)
    vertices, features = model.reconstruct(mesh, 4)
    assert (vertices.shape, features.shape) == ((2, 6, 45, 3), (2, 6, 64, 13))
    torch.testing.assert_close(model.reconstruct(changed, 4), (vertices, features))


def test_both_branches_train_the_same_encoder():
    model, (mesh, text) = network(), inputs(1)
    for output in (model(mesh, text)[0], model.reconstruct(mesh, 5)[0]):
        (gradient,) = torch.autograd.grad(output.sum(), model.encoder.patch.weight)
        assert gradient.abs().sum() > 0
