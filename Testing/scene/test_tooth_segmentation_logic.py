import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import slicer
from scipy.spatial import cKDTree
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform
from vtkmodules.vtkFiltersCore import vtkStripper
from vtkmodules.vtkFiltersSources import vtkSphereSource

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.reading import read_mesh, read_mesh_file
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.mesh import transform_points
from dentalscan.resources import SAMPLE_SCAN
from dentalscan.scene.mrml.models import world_mesh
from dentalscan.scene.mrml.nodes import remove, table_rows
from dentalscan.scene.mrml.teeth import teeth_nodes
from dentalscan.scene.mrml.terminology import TERMINOLOGY, terminology_entry
from dentalscan.teeth.numbers import ARCH, PRIMARY
from Testing.scene import scenes
from Testing.scene.scenes import MOTION, everything_shown, segments, shown_numbers
from ToothSegmentationLib import ToothSegmentationLogic
from Training.segmentation.data.datasets import find_jaws, load_jaw


def test_a_scan_is_loaded_segmented_corrected_saved_and_reopened_unchanged(logic, tmp_path):
    model, stages = scenes.load_as_slicer_does(logic.scene, SAMPLE_SCAN), []
    points = slicer.util.arrayFromModelPoints(model).copy()
    nodes = logic.segment(model, numbering="Palmer", progress=lambda stage, fraction: stages.append(fraction))
    result = logic.result(model)
    assert result.jaw == "lower" and 36 in result.missing and len(result.teeth) >= 13
    assert stages == sorted(stages) and stages[-1] > 0
    assert np.array_equal(slicer.util.arrayFromModelPoints(model), points)
    assert nodes.colours.GetLookupTable().IsOpaque()
    assert set(scenes.listed_under(model)) == {nodes.colours, nodes.segmentation, nodes.numbers, nodes.table}
    assert segments(nodes.segmentation)["FDI_46"][0] == "LR6 Lower right first molar"
    assert sum(count for *_, count in segments(nodes.segmentation).values()) == len(result.labels)
    assert ["LL6", "Lower left first molar", "missing"] in [row[:3] for row in table_rows(nodes.table)]

    logic.renumber(model, 47, 48)
    before, teeth = everything_shown(model), logic.result(model).teeth
    assert before["table"][0][:4] == ["LR8", "Lower right third molar", "present", "entered"]
    again = ToothSegmentationLogic()
    scenes.reopen(again.scene, scenes.save(logic.scene, tmp_path))
    model = again.scene.GetFirstNodeByName(model.GetName())
    assert everything_shown(model) == before
    assert [(t.number, t.confidence) for t in again.result(model).teeth] == [(t.number, t.confidence) for t in teeth]
    transform = scenes.add_transform(again.scene, MOTION, model)
    assert teeth_nodes(model).numbers.GetParentTransformNode() is transform
    with pytest.raises(DentalScanError, match="has corrections"):
        again.segment(model)
    count = again.scene.GetNumberOfNodes()
    assert "FDI_47" in segments(again.renumber(model, 48, 47).segmentation)
    assert again.scene.GetNumberOfNodes() == count


def test_a_new_run_replaces_the_result_only_with_consent_and_undo_brings_corrections_back(logic, scan):
    logic.delete(scan, 46)
    corrected, count = everything_shown(scan), logic.scene.GetNumberOfNodes()
    with pytest.raises(DentalScanError, match="discard_corrections"):
        logic.segment(scan)
    assert "FDI_46" in segments(logic.segment(scan, discard_corrections=True).segmentation)
    assert logic.scene.GetNumberOfNodes() == count
    logic.undo(scan)
    assert everything_shown(scan) == corrected
    with pytest.raises(DentalScanError, match="discard_corrections"):
        logic.segment(scan)


def test_corrections_are_undone_and_redone_in_order(logic, scan):
    shown = [everything_shown(scan)]
    for correct in (
        lambda: logic.shift(scan, 47, 45, -1),
        lambda: logic.merge(scan, 41, 42),
        lambda: logic.switch_jaw(scan),
    ):
        correct()
        shown.append(everything_shown(scan))
    assert "Mucosa of maxillary gingiva" in shown[-1]["segments"]["Gingiva"][1]
    for expected in shown[-2::-1]:
        logic.undo(scan)
        assert everything_shown(scan) == expected
    with pytest.raises(DentalScanError, match="nothing to undo"):
        logic.undo(scan)
    logic.redo(scan)
    assert everything_shown(scan) == shown[1]


def test_a_closed_curve_on_a_moved_scan_brings_a_deleted_tooth_back(logic, scan, sample):
    scenes.add_transform(logic.scene, MOTION, scan)
    logic.delete(scan, 46)
    curve = logic.border_curve(scan)
    for point in transform_points(MOTION, scenes.border_of(sample, 46)):
        curve.AddControlPointWorld(point)
    logic.redraw(scan, 46, curve)
    drawn, true, areas = logic.result(scan).labels == 46, sample.labels == 46, sample.mesh.areas
    assert areas[drawn & true].sum() / areas[drawn | true].sum() > 0.9


def test_a_scan_in_metres_is_segmented_as_its_parent_transform_shows_it(logic, sample):
    model = logic.load_scan(SAMPLE_SCAN)
    slicer.util.arrayFromModelPoints(model)[:] /= 1000
    slicer.util.arrayFromModelPointsModified(model)
    with pytest.raises(DentalScanError, match=r"suggests metres.*with a transform"):
        logic.segment(model)
    scenes.add_transform(logic.scene, MOTION @ np.diag([1000.0, 1000, 1000, 1]), model)
    nodes = logic.segment(model)
    assert np.mean(logic.result(model).labels == sample.labels) > 0.97
    centre = transform_points(MOTION, sample.mesh.centroids[sample.labels == 46].mean(axis=0))
    assert np.linalg.norm(scenes.segment_centre(nodes.segmentation, "FDI_46") - centre) < 1
    assert np.linalg.norm(next(p for text, p in shown_numbers(model).items() if "46" in text) - centre) < 8


def test_results_stay_on_a_scan_that_is_moved_and_hardened_afterwards(logic, scan, sample):
    numbers, centre = shown_numbers(scan), scenes.segment_centre(teeth_nodes(scan).segmentation, "FDI_46")
    scenes.add_transform(logic.scene, MOTION, scan)
    for step in (lambda: None, scan.HardenTransform):
        step()
        assert np.allclose(list(shown_numbers(scan).values()), transform_points(MOTION, np.array([*numbers.values()])))
        moved = scenes.segment_centre(teeth_nodes(scan).segmentation, "FDI_46")
        assert np.allclose(moved, transform_points(MOTION, centre), atol=1e-3)
        assert np.allclose(logic.result(scan).pose @ MOTION, sample.pose, atol=1e-3)


def test_a_warping_parent_transform_is_honoured(logic, scan, sample):
    corners = 60.0 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [0, 0, 0]])
    warp = vtkThinPlateSplineTransform()
    warp.SetBasisToR()
    for use, points in (
        (warp.SetSourceLandmarks, corners),
        (warp.SetTargetLandmarks, transform_points(MOTION, corners)),
    ):
        landmarks = vtkPoints()
        landmarks.SetData(numpy_to_vtk(points, deep=True))
        use(landmarks)
    parent = logic.scene.AddNewNodeByClass("vtkMRMLTransformNode")
    parent.SetAndObserveTransformToParent(warp)
    scan.SetAndObserveTransformNodeID(parent.GetID())
    assert not parent.IsTransformToWorldLinear()
    assert np.allclose(logic.result(scan).mesh.vertices, transform_points(MOTION, sample.mesh.vertices), atol=1e-3)


def test_a_model_of_strips_and_a_stray_line_keeps_its_cells_and_gets_a_label_on_each(logic, sample):
    model, stripper, line = logic.load_scan(SAMPLE_SCAN), vtkStripper(), vtkCellArray()
    stripper.SetInputData(model.GetPolyData())
    stripper.SetMaximumLength(4)
    stripper.Update()
    line.InsertNextCell(2, [0, 1])
    stripper.GetOutput().SetLines(line)
    model.SetAndObservePolyData(stripper.GetOutput())
    cells, mesh = model.GetPolyData().GetNumberOfCells(), world_mesh(model)
    labels = sample.labels[cKDTree(sample.mesh.centroids).query(mesh.centroids)[1]]
    scenes.label_like(model, replace(sample, mesh=mesh, labels=labels))
    assert len(slicer.util.arrayFromModelCellData(model, "FDI")) == cells < len(labels)
    assert np.mean(logic.result(model).labels == labels) > 0.95


def test_numbers_are_not_trusted_once_the_scan_is_mirrored(logic, scan, tmp_path):
    scenes.add_transform(logic.scene, np.diag([-1.0, 1, 1, 1]), scan)
    with pytest.raises(DentalScanError, match="mirrored since it was segmented"):
        logic.export(scan, tmp_path)


@pytest.mark.parametrize("space", [None, "RAS"])
def test_exports_have_the_files_own_coordinates_and_training_reads_them(logic, sample, tmp_path, space):
    source = read_mesh(SAMPLE_SCAN)
    write_mesh(tmp_path / "case.ply", replace(source, space=space))
    model = scenes.load_as_slicer_does(logic.scene, tmp_path / "case.ply")
    assert np.allclose(
        logic.load_scan(tmp_path / "case.ply").GetPolyData().GetBounds(), model.GetPolyData().GetBounds()
    )
    scenes.label_like(model, sample)
    files = {path.name: path for path in logic.export(model, tmp_path / "out")}
    assert model.GetStorageNode().GetFileName() == str(tmp_path / "case-segmented.vtk")

    written = read_mesh_file(files["case_Lower.vtk"])
    assert np.allclose(written.mesh.vertices, source.vertices, atol=1e-5)
    assert written.mesh.space == (space or "LPS")
    assert set(written.point_arrays["Universal_ID"]) >= {30, 33}
    assert np.allclose(
        read_mesh(files["case-46.stl"], "mm").centroids, source.centroids[sample.labels == 46], atol=1e-4
    )
    (jaw,) = map(load_jaw, find_jaws(tmp_path / "out" / "teeth3ds"))
    assert [tooth.number for tooth in jaw.teeth] == [tooth.number for tooth in sample.teeth]


def test_work_done_in_segment_editor_is_kept_apart_from_a_later_result(logic, scan):
    edited = teeth_nodes(scan).segmentation
    edited.GetSegmentation().RemoveAllSegments()
    edited.SetSourceRepresentationToBinaryLabelmap()
    assert logic.delete(scan, 46).segmentation is not edited
    assert edited.GetScene() and edited.GetName().endswith("(edited)")


def test_result_nodes_that_were_deleted_come_back_with_the_next_change(logic, scan):
    before = everything_shown(scan)
    for node in scenes.listed_under(scan):
        remove(node)
    logic.set_numbering(scan, "fdi")
    assert everything_shown(scan) == before


def test_bad_input_is_refused_by_name_and_leaves_the_scene_alone(logic, sample):
    ball = vtkSphereSource()
    ball.SetRadius(25)
    ball.SetThetaResolution(60)
    ball.SetPhiResolution(60)
    ball.Update()
    model = logic.scene.AddNewNodeByClass("vtkMRMLModelNode", "ball")
    with pytest.raises(DentalScanError, match="ball has no surface"):
        logic.segment(model)
    with pytest.raises(DentalScanError, match="Choose a model"):
        logic.segment(None)
    model.SetAndObservePolyData(ball.GetOutput())
    count = logic.scene.GetNumberOfNodes()
    with pytest.raises(DentalScanError, match=r"ball: .*jaw"):
        logic.segment(model)
    with pytest.raises(DentalScanError, match="not a tooth notation"):
        logic.segment(model, numbering="Roman")
    with pytest.raises(DentalScanError, match="has not been segmented"):
        logic.delete(model, 46)
    assert logic.scene.GetNumberOfNodes() == count


def test_a_scene_from_a_newer_version_is_refused(logic, scan):
    scan.SetAttribute("DentalScan.segmentation", '{"format": 99}')
    with pytest.raises(DentalScanError, match="newer DentalScan"):
        logic.result(scan)


def test_a_folder_is_segmented_past_a_bad_scan(logic, sample, tmp_path):
    (tmp_path / "scans").mkdir()
    shutil.copy(SAMPLE_SCAN, tmp_path / "scans" / "Müller.ply")
    (tmp_path / "scans" / "empty.stl").touch()
    study = logic.segment_folder(tmp_path / "scans", tmp_path / "out", workers=1)
    assert [outcome.name for outcome in study.failed] == ["empty"]
    assert 36 in json.loads((tmp_path / "out" / "Müller.json").read_text())["missing"]


def test_slicer_finds_every_tooth_in_the_terminology_under_a_code_of_its_own():
    terminologies, codes = slicer.vtkSlicerTerminologiesModuleLogic(), set()
    assert terminologies.LoadTerminologyFromFile(str(TERMINOLOGY))
    for jaw, numbers in ARCH.items():
        for number in (0, *numbers, *PRIMARY[jaw]):
            entry = slicer.vtkSlicerTerminologyEntry()
            assert terminologies.DeserializeTerminologyEntry(terminology_entry(number, jaw), entry)
            assert terminologies.UpdateEntryFromLoadedTerminologies(entry, [], [])
            codes.add(entry.GetTypeObject().GetCodeValue())
    assert len(codes) == 54
    assert "SCT^89625000^Mandibular left first molar tooth" in terminology_entry(36, "lower")


def test_hiding_a_scan_hides_its_numbers(scan):
    numbers = teeth_nodes(scan).numbers.GetDisplayNode()
    for visible in (False, True):
        scan.SetDisplayVisibility(visible)
        assert bool(numbers.GetVisibility() and numbers.GetVisibility3D()) == visible


def test_numbers_shine_through_their_own_jaw_but_never_through_another(logic, scan, sample):
    numbers = teeth_nodes(scan).numbers.GetDisplayNode()
    assert numbers.GetOccludedVisibility()
    other = scenes.load_segmented(logic.scene, sample)
    assert not numbers.GetOccludedVisibility()
    other.SetDisplayVisibility(False)
    assert numbers.GetOccludedVisibility()
