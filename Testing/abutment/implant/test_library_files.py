import numpy as np
import pytest

from dentalscan.abutment.implant.sources.exocad import read_construction_info
from dentalscan.abutment.report.record import to_record
from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.writing import write_mesh
from Testing.abutment import real, sites
from Testing.abutment.sites import assert_pose, construction_info, design, gum_height, jaw, motion
from Testing.data import needs_data

TILT = motion((70, 8, -12), (0.3, -0.2, 0))
BODY = sites.scan_body()
SCAN = jaw(hardware=sites.noisy(BODY.transformed(TILT), 0.015))
TURNS = {"-z": (0, 180, 0), "+y": (0, -90, 0), "-y": (0, 90, 0), "+x": (0, 0, 90), "-x": (0, 0, -90)}


def config(folder, entries, name="Marker.STL"):
    write_mesh(folder / "marker.stl", BODY.transformed(motion(TURNS["+y"])))
    text = f"<ImplantLibraryEntry><MarkerFilename>{name}</MarkerFilename>{entries}</ImplantLibraryEntry>"
    (folder / "config.xml").write_text(f'<?xml version="1.0" encoding="utf-16"?>{text}', encoding="utf-16")
    return folder / "config.xml"


@pytest.mark.parametrize("axis", TURNS)
def test_a_library_along_another_axis_is_accepted_once_that_is_given(axis):
    library = BODY.transformed(motion(TURNS[axis]))
    assert_pose(design(SCAN, scan_body=library, scan_body_axis=axis), TILT)
    with pytest.raises(DentalScanError, match=rf"along \{axis}; if so, give that as the scan body's axis"):
        design(SCAN, scan_body=library)


def test_a_library_off_its_axis_is_refused():
    with pytest.raises(DentalScanError, match="origin at the platform"):
        design(scan_body=BODY.transformed(motion(shift=(9, 9, 0))))


def test_a_library_of_the_head_alone_gives_the_pose_and_the_tissue_height():
    head = BODY.submesh(BODY.centroids[:, 2] > 9)
    assert_pose(design(SCAN, scan_body=head), TILT)
    found = design(jaw(hardware=BODY), scan_body=head)
    assert found.measurements.tissue_height == pytest.approx(gum_height(-2.2, 0), abs=0.05)


@needs_data
@pytest.mark.parametrize(
    ("name", "axis", "radius", "top"), [("head-small", None, 1.78, 6), ("head-minus-z", "-z", 2.03, 5)]
)
def test_real_library_files_are_accepted(name, axis, radius, top):
    shape = [(radius, -1), (radius, top - 0.25), (radius - 0.15, top), (0.85, top), (0.85, top - 0.6), (0, top - 0.6)]
    scan = jaw(sites.gum(crest=2.5), sites.noisy(sites.revolve(np.array(shape), 0.15).transformed(TILT), 0.015))
    found = design(scan, scan_body=real.IMPLANT / "libraries" / f"{name}.stl", scan_body_axis=axis)
    assert_pose(found, TILT)
    assert found.measurements.rim.seen.all()


def test_the_record_names_the_library_and_its_height_and_a_tissue_scan_refuses_a_wrong_origin(tmp_path):
    write_mesh(tmp_path / "low.stl", BODY.transformed(motion(shift=(0, 0, 2))))
    record = to_record(design(jaw(hardware=BODY), scan_body=tmp_path / "low.stl"))
    assert record["pose"]["basis"] == "the scan body low.stl, 13.0 mm tall"
    assert record["inputs"]["scan_body"]["name"] == "low.stl"
    with pytest.raises(DentalScanError, match=r"tissue scan contradicts the scan body low\.stl.*2\.0 mm from the one"):
        design(jaw(hardware=BODY), scan_body=tmp_path / "low.stl", tissue_scan=jaw(sites.open_gum()).mesh)


def test_a_config_gives_the_mesh_in_any_letter_case_and_its_axis(tmp_path):
    entries = "<AxisOcclusal><x>0</x><y>1</y><z>0</z></AxisOcclusal><ReferenceHeightOffset>0.0</ReferenceHeightOffset>"
    found = design(SCAN, scan_body=config(tmp_path, entries))
    assert_pose(found, TILT)
    assert {role: file.name for role, file in found.case.inputs.items()} == {
        "scan_body": "marker.stl",
        "library_config": "config.xml",
    }
    with pytest.raises(DentalScanError, match="another axis"):
        design(SCAN, scan_body=config(tmp_path, entries), scan_body_axis="-z")


@pytest.mark.parametrize(
    ("entries", "name", "cause"),
    [
        ("<ReferenceHeightOffset>1.5</ReferenceHeightOffset>", "marker.stl", "ReferenceHeightOffset"),
        ("", "marker.sdfa", "encrypted; ask the library's maker for the STL"),
        ("", "other.stl", "is not beside it"),
        ("", "", "names no scan body"),
        ("<Type><MarkerFilename>long.stl</MarkerFilename></Type>", "marker.stl", r"several scan bodies \(marker"),
        ("<", "marker.stl", "is not one of exocad's XML files"),
    ],
)
def test_a_config_that_leaves_doubt_is_refused(tmp_path, entries, name, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(SCAN, scan_body=config(tmp_path, entries, name))


def test_a_laboratorys_file_names_the_teeth_of_this_jaw_and_gives_their_positions(tmp_path):
    poses = {35: motion(shift=(0, 8.5, 0)), 36: TILT, 16: np.eye(4)}
    scan = jaw(teeth={34: 17, 37: -9.5})
    found = design(scan, tooth="all", implant_positions=construction_info(tmp_path, poses))
    assert [(each.tooth, each.pose.source) for each in found] == [(35, "entered"), (36, "entered")]
    for each in found:
        assert_pose(each, poses[each.tooth], 1e-6, 1e-4)


@pytest.mark.parametrize("inverted", [False, True])
def test_the_scan_decides_which_way_the_files_matrix_goes(tmp_path, inverted):
    to_scan = motion((40, 10, 0), (30, 5, -8))
    path = construction_info(
        tmp_path, {36: np.linalg.inv(to_scan) @ TILT}, np.linalg.inv(to_scan) if inverted else to_scan
    )
    assert_pose(design(SCAN, implant_positions=path), TILT, 1e-6, 1e-4)


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        ({36: motion(shift=(30, 0, 0))}, "does not match the scan at site 36: the platform is outside the gap"),
        (
            {36: motion(shift=(2, 0, 0)) @ TILT},
            r"the axis passes 2\.0 mm from the middle of a healing abutment or scan",
        ),
        ({46: TILT}, "has no implant at 36; it has 46"),
        ({36: 2 * TILT}, "not a rigid motion"),
        ({}, "records no implant"),
    ],
)
def test_a_laboratorys_file_that_does_not_match_the_scan_is_refused(tmp_path, poses, cause):
    with pytest.raises(DentalScanError, match=cause):
        design(SCAN, implant_positions=construction_info(tmp_path, poses))


@needs_data
def test_a_real_laboratory_file_is_read():
    poses = read_construction_info(real.IMPLANT / "six-implants.constructionInfo").poses
    assert sorted(poses) == [12, 15, 17, 21, 24, 27]
    assert [*poses[17][0].platform, *poses[17][0].axis] == pytest.approx(
        [-18.474, 32.25, 7.773, 0.327, -0.502, -0.801], abs=1e-3
    )
