import numpy as np

from dentalscan.mesh.downsampling import downsample_with_owners
from dentalscan.segmentation.stages.borders import refine, without_islands
from Testing.shapes import terrain


def test_a_vague_border_beside_a_crease_snaps_into_it():
    fine = terrain(lambda x, y: np.abs(x), 100, 0.12)
    coarse, owners = downsample_with_owners(fine, 700)
    tooth = 1 / (1 + np.exp(-3 * (coarse.centroids[:, 0] - 0.35)))
    labels = refine(fine, coarse, owners, np.stack([1 - tooth, tooth], axis=1))
    assert np.abs(fine.centroids[labels != (fine.centroids[:, 0] > 0), 0]).max(initial=0) < 0.2


def test_stray_patches_go_but_a_papilla_between_two_teeth_stays():
    mesh = terrain(lambda x, y: 0 * x)
    x, y, _ = mesh.centroids.T
    truth = np.where(y < -3.75, 0, np.where(x < 0.25, 1, 2))
    truth[np.hypot(x - 0.25, y - 4) < 0.8] = 0
    noisy = truth.copy()
    noisy[np.hypot(x - 5, y - 4) < 0.8], noisy[np.hypot(x - 3, y + 7) < 1] = 0, 1
    assert np.array_equal(without_islands(mesh, np.eye(3)[noisy]).argmax(axis=1), truth)
