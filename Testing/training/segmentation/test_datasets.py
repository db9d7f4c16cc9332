import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dentalscan.mesh.io.writing import write_mesh
from dentalscan.segmentation.exports import export
from Testing.data import DATA, needs_data
from Testing.shapes import motion, numbers, small_jaw
from Training.segmentation.config import read_config
from Training.segmentation.data.cache import prepare, read_prepared
from Training.segmentation.data.datasets import find_jaws, load_jaw, read_labelled
from Training.segmentation.data.patients import patients_of, split_by_patient


def test_face_colours_become_numbers_and_a_blended_one_takes_its_neighbours(tmp_path):
    jaw = small_jaw()
    red = np.where(jaw.labels, jaw.labels, 255).astype(np.uint8)
    rest = np.where(jaw.labels, 0, 255).astype(np.uint8)
    tooth = np.flatnonzero(jaw.labels == 46)
    red[tooth[jaw.mesh.centroids[tooth, 2].argmax()]] = 99
    write_mesh(tmp_path / "train" / "001_L.ply", jaw.mesh, cell_arrays={"red": red, "green": rest, "blue": rest})
    (tmp_path / "colours.csv").write_text(
        "jaw,fdi,red,green,blue\n" + "".join(f"lower,{n},{n},0,0\n" for n in numbers(jaw))
    )
    assert np.array_equal(read_labelled(*find_jaws(tmp_path))[1], jaw.labels)


def test_teeth3ds_labels_are_found_in_a_parallel_tree(tmp_path):
    scan, labels = sorted(export(small_jaw(), tmp_path, "case", ["teeth3ds"]), reverse=True)
    for file, tree in ((scan, "scans"), (labels, "labels")):
        (tmp_path / tree / "case").mkdir(parents=True)
        file.rename(tmp_path / tree / "case" / file.name)
    assert numbers(load_jaw(*find_jaws(tmp_path))) == numbers(small_jaw())


@pytest.mark.parametrize("name", ["upper", "lower"])
def test_the_labels_give_the_pose_even_of_a_mesh_that_is_inside_out(tmp_path, name):
    jaw = small_jaw(name)
    export(replace(jaw, mesh=jaw.mesh.transformed(motion(1)).inside_out()), tmp_path, "case", ["teeth3ds"])
    loaded = load_jaw(*find_jaws(tmp_path))
    assert np.allclose((loaded.pose @ motion(1))[:3, :3], jaw.pose[:3, :3], atol=0.03)
    assert loaded.mesh.area_vectors.sum(axis=0) @ loaded.pose[2, :3] > 0


def test_a_patient_is_on_one_side_of_the_split():
    paths = [Path(f"{case:03}_{jaw}.ply") for case in range(40) for jaw in ("U", "lower")]
    training, validation = split_by_patient(paths)
    assert len(validation) == 8 and not {*patients_of(training).values()} & {*patients_of(validation).values()}


@needs_data
def test_no_repeated_case_of_3d_iosseg_and_no_test_jaw_is_held_out():
    paths = find_jaws(DATA / "3d-iosseg")
    assert len(paths) == 120 and not {"036", "045", "071", "095"} & {*patients_of(split_by_patient(paths)[1]).values()}


@needs_data
def test_a_miscounted_jaw_is_renumbered_but_no_other_scan_of_its_name(tmp_path):
    source = DATA / "3d-iosseg"
    assert numbers(load_jaw(source / "train" / "069_L.ply"))[-4:] == [33, 35, 36, 37]
    shutil.copy(source / "colours.csv", tmp_path)
    shutil.copy(source / "train" / "020_L.ply", tmp_path / "069_L.ply")
    assert np.array_equal(read_labelled(tmp_path / "069_L.ply")[1], read_labelled(source / "train" / "020_L.ply")[1])


def test_a_prepared_jaw_is_kept_until_its_labels_change(tmp_path, monkeypatch):
    def prepared():
        return prepare(find_jaws(tmp_path / "data"), tmp_path / "cache", read_config("shipped")[0], 0, 1)

    jaw = small_jaw()
    export(jaw, tmp_path / "data", "case", ["teeth3ds"])
    first = prepared()
    with monkeypatch.context() as patch:
        patch.delattr("Training.segmentation.data.cache.load_jaw")
        assert prepared() == first
    export(replace(jaw, labels=np.where(jaw.labels == 47, 48, jaw.labels)), tmp_path / "data", "case", ["teeth3ds"])
    ((file,),) = prepared().values()
    assert 48 in numbers(read_prepared(file))


def test_results_that_were_set_aside_are_not_trained_on(tmp_path):
    export(replace(small_jaw(), corrected=True, labels=small_jaw().labels * 0), tmp_path, "case", ["teeth3ds"])
    scan, _ = export(small_jaw(), tmp_path, "case", ["teeth3ds"])
    (tmp_path / "replaced" / "old.obj").write_bytes(scan.read_bytes())
    assert find_jaws(tmp_path) == [scan]
