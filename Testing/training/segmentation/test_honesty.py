from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from dentalscan.errors import DentalScanError
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.segmentation.crosstooth.frames import rotated
from dentalscan.segmentation.crosstooth.model import load_model, read_model
from dentalscan.segmentation.crosstooth.views import cameras
from dentalscan.segmentation.exports import export
from dentalscan.segmentation.stages.confidence import Regressors, probability
from dentalscan.segmentation.storage import save_segmentation
from dentalscan.teeth.numbers import ARCH, LABELS
from Testing.shapes import motion, small_jaw
from Training.__main__ import main
from Training.segmentation.config import read_config
from Training.segmentation.data.patients import folds_by_patient, listed_in, split_by_patient
from Training.segmentation.evaluate.calibration import Observation, fitted
from Training.segmentation.train.batching import join_inputs

BRIEF = ["--max-steps", "1", "--set", "training.variants=0", "--set", "training.batch=1"]


def run(command, data, *options):
    return main(["segmentation", command, "--data", str(data), *map(str, options)])


def two_patients(folder):
    for patient, jaw in (("first", "lower"), ("second", "upper")):
        export(small_jaw(jaw), folder, patient, ["teeth3ds"])
    return folder


def test_fine_tuning_compares_on_new_scans_and_no_training_scan_is_scored_silently(tmp_path, capsys):
    data, weights = two_patients(tmp_path / "data"), tmp_path / "weights.safetensors"
    assert run("train", data, "--out", tmp_path, "--init", "shipped", *BRIEF) == 0
    assert "Held-out scans: 1\npooled_iou: 9" in capsys.readouterr().out
    assert run("evaluate", data, "--weights", weights) == 0
    assert "left out 1 of 2" in capsys.readouterr().err

    (trained,) = split_by_patient(sorted(data.rglob("*.obj")))[0]
    jaw = small_jaw(trained.stem.split("_")[1])
    save_segmentation(replace(jaw, mesh=jaw.mesh.transformed(motion(0))), tmp_path / "renamed", "other")
    assert run("evaluate", tmp_path / "renamed", "--weights", weights) == 1
    assert "trained on every one" in capsys.readouterr().err
    assert run("evaluate", tmp_path / "renamed", "--weights", weights, "--include-seen") == 0

    before = weights.read_bytes()
    assert run("calibrate", data, "--weights", weights) == 1
    assert "these scans have 1" in capsys.readouterr().err and weights.read_bytes() == before


def test_cross_validation_scores_every_scan_once_and_calibrates_other_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("Training.segmentation.evaluate.calibration._CONDITIONS", ("whole",))
    load_model(device="cpu").save(target := tmp_path / "target.safetensors")
    options = "--out", tmp_path, "--folds", 2, "--init", "shipped", "--calibrate", target
    assert run("cross-validate", two_patients(tmp_path / "data"), *options, *BRIEF) == 0
    assert len((tmp_path / "scans.csv").read_text().splitlines()) == 3
    assert read_model(target).config.calibration != load_model().config.calibration


def test_calibration_recovers_how_often_an_overconfident_network_is_right():
    rng = np.random.default_rng(0)
    slots = np.zeros((4000, 7))
    slots[:, 0], slots[:, 1] = 1, rng.uniform(0, 9, 4000)
    right = rng.random(4000) < probability(slots, [0, 0.4, 0, 0, 0, 0, 0])
    seen = Observation(Regressors(slots, np.array([1, 9, 0.3]), np.array([1, 3, 0.3])), True, True, right, 1.0)
    assert fitted(read_config("shipped")[0], [seen]).calibration[1] == pytest.approx(0.4, abs=0.06)


@pytest.mark.parametrize("name", ["upper", "lower"])
@pytest.mark.parametrize("order", [1, -1])
def test_labels_counted_from_1_to_14_are_refused_before_training(tmp_path, capsys, name, order):
    jaw, table = small_jaw(name), np.zeros(LABELS, np.int32)
    table[list(ARCH[name][1:-1][::order])] = np.arange(1, 15)
    write_mesh(tmp_path / "data" / "a.vtp", jaw.mesh, cell_arrays={"Label": table[jaw.labels]})
    assert run("train", tmp_path / "data", "--out", tmp_path, *BRIEF) == 1
    assert "check that the labels are FDI" in capsys.readouterr().err
    assert not (tmp_path / "weights.safetensors").exists()


@pytest.mark.parametrize("form", ["p{}/{}.vtp", "p{}/scan_{}.vtp", "{1}/p{0}/p{0}_{1}.obj"])
def test_patients_are_told_apart_by_their_folders_where_names_do_not(form):
    patients = {Path(form.format(patient, jaw)): patient for patient in range(20) for jaw in ("upper", "lower")}
    groups = [split_by_patient(list(patients))[1], *folds_by_patient(list(patients), 4)]
    assert [(len(group), len({patients[path] for path in group})) for group in groups] == [(4, 2)] + [(10, 5)] * 4


def test_a_split_list_of_teeth3ds_selects_its_scans_and_must_be_complete(tmp_path):
    paths = [Path(f"{name}.obj") for name in ("A1_lower", "A1_upper", "B2_lower")]
    (tmp_path / "testing_lower.txt").write_bytes(b"A1_lower\r\nB2_lower\r\n\r\n")
    assert listed_in(paths, [tmp_path / "testing_lower.txt"]) == paths[::2]
    with pytest.raises(DentalScanError, match=r"1 of the 2 listed scans .* B2_lower"):
        listed_in(paths[:2], [tmp_path / "testing_lower.txt"])


@torch.no_grad()
def test_scans_that_are_joined_for_a_step_do_not_affect_one_another():
    network = load_model(device="cpu").crosstooth
    jaws = small_jaw("lower"), small_jaw("upper")
    inputs = [network.inputs(rotated(jaw.mesh, jaw.pose[:3, :3]), cameras(2))[0] for jaw in jaws]
    apart = torch.cat([network(each).classes for each in inputs])
    assert torch.allclose(network(join_inputs(inputs)).classes, apart, atol=0.02)
