from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dentalscan.abutment.site.gap import site_at
from dentalscan.abutment.ssa3d.features import ANGLES, AREA, BENDS, CENTRE, NORMAL, scan_patches, site_surface
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.remeshing import patch_layout
from Testing.mesh.sheets import painted

JAW = painted(without=[36, 46])


def test_the_thirteen_features_describe_the_patch_in_millimetres():
    patches = scan_patches(JAW, site_at(JAW, 36), 32, crop=True)
    patch, features = Mesh(patches.vertices[7], patch_layout().faces), patches.features[7]
    assert patches.features.shape == (32, 64, 13)
    assert patches.features[..., AREA].sum() == pytest.approx(20 * 14, rel=0.1)
    np.testing.assert_allclose(features[:, AREA][:, 0], patch.areas, atol=1e-4)
    np.testing.assert_allclose(features[:, NORMAL], patch.face_normals, atol=1e-3)
    np.testing.assert_allclose(features[:, CENTRE], patch.centroids, atol=1e-4)
    np.testing.assert_allclose(features[:, ANGLES].sum(axis=1), np.pi, atol=1e-4)
    assert (np.diff(features[:, ANGLES]) >= 0).all() and (features[:, BENDS] > 0.9).all()


def test_the_crop_does_not_depend_on_the_pose_of_the_scan():
    motion = np.eye(4)
    motion[:3] = np.column_stack([Rotation.from_rotvec([1, 2, 3]).as_matrix(), [40, -7, 90]])
    moved = replace(JAW, mesh=JAW.mesh.transformed(motion), pose=np.linalg.inv(motion))
    here, there = (site_surface(jaw, site_at(jaw, 36)) for jaw in (JAW, moved))
    np.testing.assert_allclose(there.vertices, here.vertices, atol=1e-6)


@pytest.mark.parametrize("tooth", [36, 46])
@pytest.mark.parametrize("mesh", [JAW.mesh, JAW.mesh.inside_out()])
def test_the_gum_faces_up_on_both_sides_however_the_file_is_wound(tooth, mesh):
    jaw = replace(JAW, mesh=mesh)
    assert scan_patches(jaw, site_at(jaw, tooth), 16, crop=True).features[..., NORMAL][..., 2].mean() > 0.9


def test_without_the_crop_the_patches_span_the_jaw():
    patches = scan_patches(JAW, site_at(JAW, 36), 64, crop=False)
    assert np.ptp(patches.vertices[..., 0]) == pytest.approx(75, abs=1)


def test_a_site_outside_the_scan_is_refused():
    site = site_at(JAW, 36)
    with pytest.raises(DentalScanError, match="too little around site 36"):
        site_surface(JAW, replace(site, centre=site.centre + 200))
