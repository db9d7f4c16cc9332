import shutil

from dentalscan.resources import SAMPLE_SCAN
from dentalscan.segmentation.labelled import read_labelled
from Testing.scene import scenes
from ToothSegmentationLib import ToothSegmentationLogic


def test_ten_patients_scans_of_one_name_are_corrected_and_exported_to_one_folder(sample, tmp_path):
    deleted = {}
    for tooth in sample.teeth[:10]:
        (folder := tmp_path / f"patient{tooth.number}").mkdir()
        logic = ToothSegmentationLogic()
        scan = scenes.label_like(logic.load_scan(shutil.copy(SAMPLE_SCAN, folder / "LowerJawScan.ply")), sample)
        logic.delete(scan, tooth.number)
        (path,) = logic.export(scan, tmp_path / "out", ["vtk"])
        deleted[path] = tooth.number
    assert len(deleted) == 10
    for path, number in deleted.items():
        assert set(sample.labels) - set(read_labelled(path).labels) == {number}
