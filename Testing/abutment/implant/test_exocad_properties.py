import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dentalscan.abutment.implant.sources.exocad import read_construction_info, read_library_config
from dentalscan.errors import DentalScanError
from Testing.abutment.sites import construction_info, motion
from Testing.properties import damaged, seeded

MOTIONS = st.builds(motion, st.tuples(*[st.integers(-180, 180)] * 3), st.tuples(*[st.integers(-90, 90)] * 3))
IMPLANTS = st.dictionaries(st.sampled_from([11, 15, 26, 36, 47]), MOTIONS, min_size=1, max_size=3)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
WORDS = [b"<", b">", b"&", b"-", b",", b"\n", b"e999", b"nan", b"/", b"..", b"shift_jis", b"utf-32"]
CONFIG = (
    b'<?xml version="1.0" encoding="utf-8"?><ImplantLibraryEntry><MarkerFilename>marker.stl</MarkerFilename>'
    b"<AxisOcclusal><x>0</x><y>1</y><z>0</z></AxisOcclusal></ImplantLibraryEntry>"
)


@seeded(40)
@given(IMPLANTS, MOTIONS, ENCODINGS, st.sampled_from(".,"))
def test_every_implant_is_read_where_its_matrices_put_it(tmp_path, implants, to_scan, encoding, decimal_mark):
    path = construction_info(tmp_path, implants, to_scan)
    path.write_text(path.read_text().replace(".", decimal_mark), encoding=encoding)
    poses = read_construction_info(path).poses
    assert list(poses) == list(implants)
    for tooth, matrix in implants.items():
        pose = poses[tooth][0]
        found = np.transpose([pose.mark, pose.axis, pose.platform])
        np.testing.assert_allclose(found, (to_scan @ matrix)[:3, [0, 2, 3]], atol=1e-6)


@seeded(100)
@given(st.data())
def test_a_damaged_construction_file_gives_usable_poses_or_one_line_that_names_it(tmp_path, data):
    path = construction_info(tmp_path, {36: motion((70, 8, -12), (3, -2, 1))})
    path.write_bytes(data.draw(damaged(path.read_bytes(), WORDS)))
    try:
        poses = [pose for each in read_construction_info(path).poses.values() for pose in each]
    except DentalScanError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
    else:
        assert all(np.isfinite(pose.platform).all() and np.isclose(np.linalg.norm(pose.axis), 1) for pose in poses)


@seeded(100)
@given(damaged(CONFIG, WORDS) | st.sampled_from(WORDS).map(lambda word: CONFIG.replace(b"utf-8", word)))
def test_a_damaged_config_gives_its_own_scan_body_or_one_line_that_names_it(tmp_path, data):
    (tmp_path / "marker.stl").touch()
    (tmp_path / "config.xml").write_bytes(data)
    try:
        mesh, axis = read_library_config(tmp_path / "config.xml")
    except DentalScanError as error:
        assert str(error).startswith(str(tmp_path / "config.xml")) and "\n" not in str(error)
    else:
        assert mesh == tmp_path / "marker.stl" and (axis is None or np.isfinite(axis).all())


@seeded(30)
@given(st.integers(0, len(CONFIG) - 1))
def test_a_cut_file_is_refused(tmp_path, size):
    (tmp_path / "config.xml").write_bytes(CONFIG[:size])
    with pytest.raises(DentalScanError, match="is not one of exocad's XML files"):
        read_library_config(tmp_path / "config.xml")
