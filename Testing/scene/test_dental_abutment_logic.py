import json
from dataclasses import replace

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation

from DentalAbutmentLib import DentalAbutmentLogic
from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import transform_points
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from dentalscan.scene.mrml.models import world_mesh
from dentalscan.scene.mrml.nodes import nodes_of, placed_points, table_rows
from Testing.abutment.real import CASE
from Testing.abutment.sites import construction_info
from Testing.data import needs_data
from Testing.scene import scenes
from Testing.scene.scenes import MOTION
from ToothSegmentationLib import ToothSegmentationLogic
from Training.simulation.sites import simulate_site


@pytest.fixture
def logic():
    return DentalAbutmentLogic()


@pytest.fixture
def nodes(logic, scan):
    return logic.design(scan, 36, "OSSTEM", "R", antagonist=logic.load_scan(SAMPLE_ANTAGONIST))


def record(nodes):
    return json.loads(nodes.parameters.GetParameter("record"))


def lengths(nodes):
    return {name: round(line.GetLineLengthWorld(), 2) for name, line in nodes.lines.items()}


def drag(nodes, offset):
    """Move both of the implant line's points, one after the other."""
    for index, point in enumerate(placed_points(nodes.implant)):
        nodes.implant.SetNthControlPointPositionWorld(index, *(point + offset))


def test_an_unsegmented_scan_gets_a_design_that_still_follows_a_drag_after_reopening(logic, sample, tmp_path):
    scan, antagonist = (scenes.load_as_slicer_does(logic.scene, path) for path in (SAMPLE_SCAN, SAMPLE_ANTAGONIST))
    nodes = logic.design(scan, None, "osstem", "regular", antagonist=antagonist)
    design, before = logic.result(nodes), record(nodes)
    assert (nodes.tooth, before["pose"]["method"], before["pose"]["space"]) == (36, "emergence profile", "RAS")
    assert nodes.folder in scenes.listed_under(scan)
    assert {nodes.table, nodes.parts, nodes.implant, nodes.preview} <= set(scenes.listed_under(nodes.folder))
    assert nodes.parameters.GetParameter("transgingival_source") == "measured"
    assert table_rows(nodes.table)[0] == ["Gingival height (G/H)", f"{design.transgingival.mm:.1f} mm", "measured"]
    assert "unverified" in table_rows(nodes.parts)[0][0] and before["prediction"]["simulated"]
    assert np.allclose(placed_points(nodes.implant)[0], design.pose.platform)
    for name in ("restorative_space", "mesiodistal_gap", "ridge_width"):
        assert lengths(nodes)[name] == pytest.approx(before["measurements"][name], abs=0.01)
    part, preview = design.parts[0].part, design.measurements.frame.local(world_mesh(nodes.preview).vertices)
    assert 2 * np.hypot(preview[:, 0], preview[:, 1]).max() == pytest.approx(part.diameter, abs=0.01)
    assert np.ptp(preview[:, 2]) == pytest.approx(part.transgingival + part.height, abs=0.01)

    again = DentalAbutmentLogic()
    scenes.reopen(again.scene, scenes.save(logic.scene, tmp_path))
    reopened = again.designs(again.scene.GetFirstNodeByName(scan.GetName()))[36]
    assert (record(reopened), lengths(reopened)) == (before, lengths(nodes))
    assert table_rows(reopened.table) == table_rows(nodes.table)
    assert again.result(reopened).pose.method == "emergence profile"
    drag(reopened, -design.pose.axis)
    after = record(reopened)
    assert after["pose"]["method"] == "entered" and after["prediction"] == before["prediction"]
    assert after["transgingival"]["mm"] == pytest.approx(before["transgingival"]["mm"] + 1, abs=0.05)
    assert lengths(reopened)["restorative_space"] == pytest.approx(lengths(nodes)["restorative_space"] + 1, abs=0.05)


def test_a_platform_outside_the_gap_withdraws_every_value_until_it_comes_back(logic, nodes):
    before, pose = record(nodes), logic.result(nodes).pose
    with pytest.raises(DentalScanError, match="outside the gap"):
        logic.move_implant(nodes, pose.platform + 20 * pose.axis, pose.axis)
    assert (nodes.preview, nodes.lines, table_rows(nodes.parts), record(nodes)) == (None, {}, [], None)
    assert not nodes.parameters.GetParameter("transgingival")
    assert "outside the gap" in table_rows(nodes.table)[0][1]
    logic.move_implant(nodes, pose.platform, pose.axis)
    assert record(nodes) == before and nodes.preview


def test_moving_both_jaws_changes_nothing_and_opening_the_bite_changes_the_space(logic, nodes):
    before, pose, antagonist = lengths(nodes), logic.result(nodes).pose, nodes.companions["antagonist"]
    both = scenes.add_transform(logic.scene, np.eye(4), nodes.scan, antagonist)
    slicer.util.updateTransformMatrixFromArray(both, MOTION)
    assert lengths(nodes) == before
    assert np.allclose(placed_points(nodes.implant)[0], transform_points(MOTION, pose.platform))
    for model in (nodes.scan, antagonist):
        model.HardenTransform()
    assert lengths(nodes) == pytest.approx(before, abs=0.05)
    assert record(nodes)["pose"]["method"] == "emergence profile"
    opening = np.eye(4)
    opening[:3, 3] = 0.5 * MOTION[:3, :3] @ pose.axis
    scenes.add_transform(logic.scene, opening, antagonist)
    assert lengths(nodes)["restorative_space"] == pytest.approx(before["restorative_space"] + 0.5, abs=0.05)


def test_giving_a_tooth_the_sites_number_withdraws_the_design(logic, nodes):
    teeth = ToothSegmentationLogic(logic.scene)
    teeth.renumber(nodes.scan, 37, 36)
    assert "still holds a tooth" in nodes.parameters.GetParameter("problem") and nodes.preview is None
    teeth.undo(nodes.scan)
    assert nodes.preview


def test_designing_again_replaces_the_nodes_and_without_an_antagonist_clearance_is_not_checked(logic, nodes):
    pose = logic.result(nodes).pose
    again = logic.design(nodes.scan, 36, "GENERIC", "R", platform=pose.platform, axis=3 * pose.axis)
    assert again == nodes and len(logic.designs(nodes.scan)) == 1
    assert "restorative_space" not in nodes.lines and record(nodes)["measurements"]["restorative_space"] is None
    assert all(row[0].startswith("GENERIC") and row[2] for row in table_rows(nodes.parts))


def test_a_scan_bodys_library_travels_with_the_scene(logic, sample, tmp_path):
    site = simulate_site(sample, 46, "scan_body", np.random.default_rng(0), plain=True)
    write_mesh(tmp_path / "scan.ply", replace(site.segmentation.mesh, space="RAS"))
    write_mesh(tmp_path / "library.stl", site.scan_body)
    scan = scenes.label_like(logic.load_scan(tmp_path / "scan.ply"), site.segmentation)
    nodes = logic.design(scan, 46, "OSSTEM", "R", scan_body=tmp_path / "library.stl")
    assert np.linalg.norm(placed_points(nodes.implant)[0] - site.truth.platform) < 0.05
    (tmp_path / "library.stl").unlink()
    again = DentalAbutmentLogic()
    scenes.reopen(again.scene, scenes.save(logic.scene, tmp_path))
    written, report = again.save_report(again.designs(again.scene.GetFirstNodeByName("scan"))[46], tmp_path)
    assert json.loads(written.read_text())["pose"]["method"] == "scan body"
    assert "<svg" in report.read_text(encoding="utf-8")


def test_a_refused_design_adds_nothing_to_the_scene(logic, scan):
    count = logic.scene.GetNumberOfNodes()
    for cause, arguments, options in [
        ("still holds a tooth", (46, "OSSTEM", "R"), {}),
        ("no parts for ACME", (36, "ACME", "R"), {}),
        ("other models than the scan", (36, "OSSTEM", "R"), {"antagonist": scan}),
        ("give both or neither", (36, "OSSTEM", "R"), {"platform": (0, 0, 0)}),
    ]:
        with pytest.raises(DentalScanError, match=cause):
            logic.design(scan, *arguments, **options)
    assert logic.scene.GetNumberOfNodes() == count


def test_the_report_names_the_part_that_was_chosen(logic, nodes, tmp_path):
    second = logic.result(nodes).parts[1].part
    logic.choose_part(nodes, 1)
    written, report = logic.save_report(nodes, tmp_path)
    assert json.loads(written.read_text(encoding="utf-8"))["summary"] == second.label
    assert f'"answer">{second.label}<' in report.read_text(encoding="utf-8")


def test_a_jaw_that_contradicts_the_scans_labels_is_refused(logic, scan):
    with pytest.raises(DentalScanError, match="upper"):
        logic.design(scan, 36, jaw="upper")


def test_two_implants_follow_each_other_and_share_a_report(logic, sample, tmp_path):
    site = simulate_site(sample, 46, "scan_body", np.random.default_rng(0), plain=True, neighbours={45: {}})
    write_mesh(tmp_path / "scan.ply", replace(site.segmentation.mesh, space="RAS"))
    write_mesh(tmp_path / "library.stl", site.scan_body)
    scan = scenes.label_like(logic.load_scan(tmp_path / "scan.ply"), site.segmentation)
    first, second = logic.design(scan, "all", "OSSTEM", "R", scan_body=tmp_path / "library.stl")
    apart = site.truth.platform - site.truth.others[45].platform
    assert record(first)["other_implants"][-1]["distance"] == pytest.approx(np.linalg.norm(apart), abs=0.05)
    drag(second, -apart / np.linalg.norm(apart))
    assert record(first)["other_implants"][-1]["distance"] == pytest.approx(np.linalg.norm(apart) - 1, abs=0.05)
    names = [path.name for path in logic.save_report([first, second], tmp_path / "out")]
    assert names == ["scan-45.json", "scan-46.json", "scan-45-46.html"]


def test_a_laboratorys_file_is_read_in_the_coordinates_of_the_scans_file(logic, tmp_path):
    scan = logic.load_scan(SAMPLE_SCAN)
    pose = logic.result(logic.design(scan, 36)).pose
    in_file = np.eye(4)
    in_file[:3, :3] = Rotation.align_vectors([pose.axis * [-1, -1, 1]], [[0, 0, 1]])[0].as_matrix()
    in_file[:3, 3] = pose.platform * [-1, -1, 1]
    scenes.add_transform(logic.scene, MOTION, scan)
    nodes = logic.design(scan, implant_positions=construction_info(tmp_path, {36: in_file}))
    assert logic.result(nodes).pose.platform == pytest.approx(transform_points(MOTION, pose.platform), abs=1e-4)


@needs_data
def test_the_real_case_is_designed_from_a_probe_depth_and_reopens_as_it_was(logic, tmp_path):
    scan, upper = (logic.load_scan(CASE / name) for name in ("lower.ply", "upper.ply"))
    nodes = logic.design(scan, 46, "OSSTEM", "R", probe="lingual:3", antagonist=upper)
    before = record(nodes)
    assert (before["chosen"]["transgingival"], before["tissue_heights"]["lingual"]) == (2, pytest.approx(3, abs=0.02))
    again = DentalAbutmentLogic()
    scenes.reopen(again.scene, scenes.save(logic.scene, tmp_path))
    reopened = again.result(again.designs(again.scene.GetFirstNodeByName("lower"))[46])
    assert (reopened.summary, reopened.pose.basis) == (before["summary"], before["pose"]["basis"])


def test_deleting_the_scan_takes_its_numbers_and_designs_along(logic, nodes):
    logic.scene.RemoveNode(nodes.scan)
    assert not nodes_of(logic.scene, "vtkMRMLMarkupsNode") and not nodes_of(logic.scene, "vtkMRMLScriptedModuleNode")
    assert [model.GetName() for model in nodes_of(logic.scene, "vtkMRMLModelNode")] == ["sample-upper"]


def test_the_doubt_about_a_found_tooths_number_outlasts_a_revision(logic, scan, sample):
    nodes = logic.design(scenes.label_like(scan, replace(sample, confidence={35: 0.5})))
    logic.revise(nodes, system="OSSTEM", series="R")
    assert nodes.preview and "check that this site is 36" in " ".join(record(nodes)["warnings"])
