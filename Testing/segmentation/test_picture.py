from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dentalscan.segmentation.picture import draw_segmentation, occlusal_camera
from dentalscan.teeth.notation import COLOURS
from Testing.mesh.sheets import painted


@pytest.mark.parametrize(("jaw", "right", "left", "incisor"), [("upper", 16, 26, 11), ("lower", 46, 36, 41)])
def test_in_any_pose_the_patients_right_is_on_the_left_and_the_jaws_face_each_other(jaw, right, left, incisor):
    motion = np.eye(4)
    motion[:3] = np.column_stack([Rotation.from_rotvec([1, 2, -0.5]).as_matrix(), [30, -8, 90]])
    flat = painted(jaw)
    moved = replace(flat, mesh=flat.mesh.transformed(motion), pose=np.linalg.inv(motion))
    at = {tooth.number: occlusal_camera(moved).project(np.array([tooth.centroid]), 100)[0] for tooth in moved.teeth}
    assert 0 < at[right][0] < 40 < 60 < at[left][0] < 100
    assert (at[incisor][1] < at[right][1]) == (jaw == "upper")


def test_a_picture_shows_the_gum_in_its_colour_and_marks_only_doubtful_teeth_in_amber():
    def amber(segmentation):
        pixels = np.array(draw_segmentation(segmentation, 240), int)
        assert pixels[120, 120] / pixels[120, 120, 0] == pytest.approx(COLOURS[0] / COLOURS[0, 0], abs=0.06)
        return (np.abs(pixels - [245, 190, 45]).max(axis=2) < 18).sum()

    assert amber(painted()) > 50 + amber(replace(painted(), confidence={}))
