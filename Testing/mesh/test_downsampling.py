import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dentalscan.mesh.curvature import mean_curvature
from dentalscan.mesh.downsampling import downsample, downsample_with_owners
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.sampling import nearest
from dentalscan.mesh.topology import edges, half_edges
from Testing.data import DATA, needs_data
from Testing.shapes import ball, motion, terrain
from Training.segmentation.data.datasets import load_jaw
from Training.segmentation.evaluate.metrics import boundary_spacing
from Training.simulation.surfaces import waves

seeded = settings(max_examples=12, deadline=None, derandomize=True, database=None)


def lumpy(seed, closed):
    mesh = ball() if closed else terrain(lambda x, y: 0 * x, seed=seed)
    lumps = waves(mesh.vertices, np.random.default_rng(seed), 7)
    return Mesh(mesh.vertices + 0.7 * lumps[:, None] * mesh.vertex_normals, mesh.faces)


@seeded
@given(st.integers(0, 10**6), st.booleans(), st.integers(300, 2500))
def test_the_result_is_a_valid_surface_of_the_size_asked_for(seed, closed, faces):
    mesh = lumpy(seed, closed)
    small, owners = downsample_with_owners(mesh, faces)
    pairs, sharing = edges(small.faces)
    assert faces - 2 <= len(small.faces) <= 1.02 * faces and small.areas.min() > 0
    assert sharing.max() == 2 and len(np.unique(np.stack(half_edges(small.faces)), axis=1).T) == small.faces.size
    assert len(small.vertices) - len(pairs) + len(small.faces) == (2 if closed else 1)
    assert small.areas.sum() == pytest.approx(mesh.areas.sum(), rel=0.12)
    assert np.median(np.linalg.norm(small.vertices[owners] - mesh.vertices, axis=1)) < 2


@seeded
@given(st.integers(0, 10**6))
def test_rigid_motion_and_face_order_change_nothing(seed):
    mesh, matrix = lumpy(seed, False), motion(seed)
    shuffled = Mesh(mesh.vertices, np.random.default_rng(seed).permutation(mesh.faces)).transformed(matrix)
    moved, still = downsample(shuffled, 800), downsample(mesh, 800).transformed(matrix)
    assert np.mean(nearest(still.vertices, moved.vertices, 1)[0] < 0.01) > 0.95


def test_curvature_is_positive_outside_a_ball_and_negative_inside():
    assert np.median(mean_curvature(ball(5))) == pytest.approx(0.2, rel=0.02)
    assert np.median(mean_curvature(ball(5).inside_out())) == pytest.approx(-0.2, rel=0.02)


def test_valleys_keep_more_faces_than_crests_of_the_same_shape():
    eggs = terrain(lambda x, y: 0.5 * (np.sin(1.5 * x) + np.sin(1.5 * y)), 90, 0.2)
    assert np.mean(downsample(eggs, 1500, 1).centroids[:, 2] < 0) == pytest.approx(0.5, abs=0.04)
    assert np.mean(downsample(eggs, 1500).centroids[:, 2] < 0) > 0.58


@needs_data
def test_tooth_boundaries_stay_a_tenth_denser_than_under_plain_decimation():
    jaw = load_jaw(DATA / "raw" / "upper-labelled-100k.vtp")
    selective, plain = (
        boundary_spacing(jaw.mesh, jaw.labels, downsample(jaw.mesh, 16000, weight)) for weight in (10, 1)
    )
    assert selective < 0.9 * plain
