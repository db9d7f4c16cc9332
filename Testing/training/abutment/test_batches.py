import numpy as np
import torch

from dentalscan.abutment.ssa3d.features import AREA, CENTRE, patches_of
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.remeshing import patch_layout
from Training.abutment.train.batches import Batches, mirrored_faces


def test_augmentation_is_rigid_and_moves_features_and_vertices_together(pits):
    example = pits[0][-1]
    batch = Batches([example], [torch.zeros(3, 512)], 8, mirror=True)(np.random.default_rng(0))
    for features, vertices in zip(batch.features.numpy(), batch.vertices.numpy(), strict=True):
        corners = vertices[:, patch_layout().faces]
        area = Mesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3)).areas.sum()
        np.testing.assert_allclose(area, example.patches().features[..., AREA].sum(dtype=float), rtol=0.01)
        np.testing.assert_allclose(features[..., CENTRE].mean(axis=1), corners.mean(axis=(1, 2)), atol=0.01)
    assert not torch.allclose(batch.features[0], batch.features[1])


def test_a_mirrored_patch_is_ordered_as_the_remesher_would_order_it():
    corners = np.array([(0, 0, 0), (5, 1, 1), (2, 7, 3)], float)
    layout = patch_layout()
    own, rewound = (patches_of(Mesh(layout.vertices @ base, layout.faces)) for base in (corners, corners[[0, 2, 1]]))
    np.testing.assert_allclose(own.features[0, mirrored_faces(), CENTRE], rewound.features[0, :, CENTRE], atol=1e-5)
