from dataclasses import replace

import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh, concatenate
from dentalscan.segmentation.corrections import editing
from dentalscan.segmentation.corrections.redrawing import enclosed_faces, move_border, redraw
from dentalscan.segmentation.result import Segmentation

CENTRES = {44: 5.0, 45: 15.0, 47: 35.0}
RADIUS = 4.0


@pytest.fixture(scope="module")
def row():
    """Three domes on a 40 x 14 mm strip, with a gap where 46 would be."""
    x, y = np.meshgrid(np.linspace(0, 40, 161), np.linspace(-7, 7, 57), indexing="ij")
    z = sum(np.sqrt(np.maximum(RADIUS**2 - (x - centre) ** 2 - y**2, 0)) for centre in CENTRES.values())
    index = np.arange(x.size).reshape(x.shape)
    a, b, c, d = (corner.ravel() for corner in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]))
    mesh = Mesh(np.stack([x, y, z], axis=-1).reshape(-1, 3), np.concatenate([np.c_[a, b, c], np.c_[a, c, d]]))
    labels = sum(number * within(mesh, centre, RADIUS) for number, centre in CENTRES.items())
    return Segmentation(mesh, labels, "lower", np.eye(4), {44: 0.99, 45: 0.6, 47: 0.98})


def within(mesh, centre, radius):
    return np.hypot(mesh.centroids[:, 0] - centre, mesh.centroids[:, 1]) < radius


def circle(centre, radius, count=24):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    height = np.sqrt(max(RADIUS**2 - radius**2, 0))
    return np.c_[centre + radius * np.cos(angles), radius * np.sin(angles), np.full(count, height)]


def overlap(mesh, first, second):
    return mesh.areas[first & second].sum() / mesh.areas[first | second].sum()


def numbers(segmentation):
    return [tooth.number for tooth in segmentation.teeth]


def test_a_renumbered_tooth_keeps_its_faces_and_counts_as_entered(row):
    result = editing.renumber(row, 45, 46)
    assert np.array_equal(result.labels == 46, row.labels == 45)
    assert result.confidence == {44: 0.99, 47: 0.98}
    assert numbers(row) == [47, 45, 44]


def test_giving_a_tooth_its_own_number_ends_the_doubt(row):
    assert not any(tooth.doubtful for tooth in editing.renumber(row, 45, 45).teeth)


@pytest.mark.parametrize("ends", [(44, 47), (47, 44)])
def test_a_run_shifts_with_its_gaps(row, ends):
    assert numbers(editing.shift(row, *ends, -1)) == [48, 46, 45]


def test_a_run_shifts_across_the_midline(row):
    assert numbers(editing.shift(row, 44, 45, 4)) == [47, 41, 31]


def test_merging_and_deleting_change_only_the_teeth_named(row):
    assert np.array_equal(editing.merge(row, 45, 44).labels, np.where(row.labels == 45, 44, row.labels))
    assert np.array_equal(editing.delete(row, 45).labels, np.where(row.labels == 45, 0, row.labels))


def test_switching_the_jaw_swaps_sides_and_keeps_doubts(row):
    upper = editing.switch_jaw(replace(row, warnings=("Taken as the lower jaw.", "Check for an extra tooth.")))
    assert upper.warnings == ("Check for an extra tooth.",)
    assert (upper.jaw, upper.confidence) == ("upper", {24: 0.99, 25: 0.6, 27: 0.98})
    assert np.sign(upper.arch.centre(25)[0]) == np.sign(row.arch.centre(45)[0])
    assert np.array_equal(editing.switch_jaw(upper).labels, row.labels)


@pytest.mark.parametrize(
    ("correction", "arguments", "cause"),
    [
        (editing.renumber, (45, 44), "already FDI 44"),
        (editing.renumber, (45, 15), "not in the lower jaw"),
        (editing.renumber, (45, 49), "not an FDI tooth number"),
        (editing.renumber, (46, 48), "numbered FDI 46"),
        (editing.shift, (45, 45, 1), "already FDI 44"),
        (editing.shift, (44, 47, -2), "behind the third molar"),
        (editing.merge, (45, 45), "two different teeth"),
        (editing.delete, (0,), "numbered FDI 0"),
        (redraw, (45, circle(15, 3)[:2]), "three points"),
        (redraw, (45, circle(15, 3) + np.array([0, 0, 9])), "does not lie on the scan"),
        (redraw, (45, circle(20, 18)), "too large"),
        (redraw, (45, np.array([[22.0, 0, 0], [24, 0, 0], [26, 0, 0]])), "encloses nothing"),
    ],
)
def test_an_impossible_correction_is_refused_with_its_cause(row, correction, arguments, cause):
    with pytest.raises(DentalScanError, match=cause):
        correction(row, *arguments)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("radius", [3.0, 5.0])
def test_a_redrawn_tooth_is_what_the_curve_encloses(row, radius, direction):
    result = redraw(row, 45, circle(15, radius)[::direction])
    assert overlap(row.mesh, result.labels == 45, within(row.mesh, 15, radius)) > 0.93
    assert np.array_equal(result.labels == 44, row.labels == 44)
    assert 45 not in result.confidence


def test_drawing_adds_a_tooth_that_was_missed(row):
    result = redraw(editing.delete(row, 47), 47, circle(35, 4.3))
    assert overlap(row.mesh, result.labels == 47, within(row.mesh, 35, 4.3)) > 0.93


def test_drawing_takes_back_what_a_neighbour_had_swallowed(row):
    result = redraw(editing.merge(row, 45, 44), 45, circle(15, 4.3))
    assert np.array_equal(result.labels == 44, row.labels == 44)


def test_a_shaky_curve_on_unjoined_triangles_encloses_the_same(row):
    soup = Mesh(row.mesh.vertices[row.mesh.faces].reshape(-1, 3), np.arange(row.mesh.faces.size).reshape(-1, 3))
    shaky = circle(15, 5, 200) + np.random.default_rng(0).normal(0, 0.15, (200, 3))
    result = redraw(replace(row, mesh=soup), 45, shaky)
    assert overlap(soup, result.labels == 45, within(soup, 15, 5)) > 0.93


def test_a_bridge_over_the_curve_does_not_let_the_tooth_flood_the_scan(row):
    side = row.mesh.vertices[
        [np.linalg.norm(row.mesh.vertices - [x, y, 1], axis=1).argmin() for x in (8.75, 11.25) for y in (0, 0.25)]
    ]
    bridged = concatenate([row.mesh, Mesh(side, np.array([[0, 2, 3], [0, 3, 1]]))])
    inside = enclosed_faces(bridged, circle(15, 4.8))
    assert overlap(bridged, inside, within(bridged, 15, 4.8)) > 0.9


def stretch(radii):
    """Points over the +y third of tooth 45, at these distances from its centre."""
    angles, radii = np.radians(np.linspace(30, 150, len(radii))), np.array(radii)
    return np.c_[15 + radii * np.cos(angles), radii * np.sin(angles), np.sqrt(np.maximum(RADIUS**2 - radii**2, 0))]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("radii", "gains", "loses"),
    [
        ([4, 5.5, 5.5, 5.5, 4], True, False),
        ([4, 2.5, 2.5, 2.5, 4], False, True),
        ([4, 5.5, 5.5, 2.5, 2.5, 4], True, True),
    ],
)
def test_a_stretch_moves_only_its_own_part_of_the_border(row, radii, gains, loses, direction):
    result = move_border(row, 45, stretch(radii)[::direction])
    before, after, areas = row.labels == 45, result.labels == 45, row.mesh.areas
    assert (areas[after & ~before].sum() > 2, areas[before & ~after].sum() > 2) == (gains, loses)
    changed = row.mesh.centroids[result.labels != row.labels]
    distances = np.hypot(changed[:, 0] - 15, changed[:, 1])
    assert changed[:, 1].min() > 1.5 and distances.min() > min(radii) - 0.5 and distances.max() < max(radii) + 0.3


def test_a_stretch_must_end_on_the_border_unless_it_goes_right_round(row):
    with pytest.raises(DentalScanError, match="present border"):
        move_border(row, 45, stretch([4, 2, 0.1]))
    assert np.array_equal(move_border(row, 45, circle(15, 3)).labels, redraw(row, 45, circle(15, 3)).labels)
    assert 47 in numbers(move_border(editing.delete(row, 47), 47, circle(35, 4.3)))
