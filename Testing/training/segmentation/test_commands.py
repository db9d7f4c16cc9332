import json
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

import dentalscan
from dentalscan.segmentation.crosstooth.model import SHIPPED_WEIGHTS, read_model
from dentalscan.segmentation.exports import export
from dentalscan.segmentation.storage import save_segmentation
from Testing.data import ROOT
from Testing.shapes import numbers, sample, small_jaw
from Training.__main__ import main
from Training.segmentation.config import CONFIGS, read_config
from Training.segmentation.evaluate.ablation import SETS

SMALL = ["--set", "training.variants=1", "--set", "training.batch=1"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    export(small_jaw("lower"), folder, "first", ["teeth3ds"])
    export(small_jaw("upper"), folder, "second", ["teeth3ds"])
    return folder


def train(data, out, *options):
    return ["segmentation", "train", "--data", str(data), "--out", str(out), "--max-steps", "2", *SMALL, *options]


def test_fine_tuning_names_and_skips_a_bad_file_and_gives_weights_that_segment(tmp_path, capsys):
    save_segmentation(small_jaw(), tmp_path / "data", "good")
    (tmp_path / "data" / "broken.ply").write_text("ply")
    assert main(train(tmp_path / "data", tmp_path, "--init", "shipped", "--workers", "0")) == 0
    assert "skipped" in (errors := capsys.readouterr().err) and "broken.ply" in errors
    tuned, shipped = (read_model(path).state_dict() for path in (tmp_path / "weights.safetensors", SHIPPED_WEIGHTS))
    assert sum(not torch.equal(tuned[name], shipped[name]) for name in tuned) > len(tuned) / 2
    assert numbers(dentalscan.segment(sample().mesh, weights=tmp_path / "weights.safetensors")) == numbers(sample())


def test_a_share_of_the_starting_weights_is_averaged_into_the_result(data, tmp_path):
    for share in (0, 0.25):
        options = "--init", "shipped", "--cache", str(tmp_path / "cache"), "--set", f"training.initial_share={share}"
        assert main(train(data, tmp_path / str(share), *options)) == 0
    start, whole, mixed = (
        torch.nn.utils.parameters_to_vector(read_model(path).parameters())
        for path in (SHIPPED_WEIGHTS, tmp_path / "0" / "weights.safetensors", tmp_path / "0.25" / "weights.safetensors")
    )
    assert (mixed - start).norm().item() == pytest.approx(0.75 * (whole - start).norm().item(), rel=0.05)
    assert (whole - start).norm() > 0


def test_the_paper_networks_take_real_steps_on_all_their_views(data, tmp_path):
    pytest.importorskip("pyrender")
    model, training = read_config("paper")
    assert (model.renderer, training.views_per_step) == ("pyrender", model.views)
    small_views = ["--set", "model.image_size=128", "--set", "model.views=2", "--set", "model.faces=1500"]
    assert main(train(data, tmp_path, "--config", "paper", *small_views)) == 0
    trained = read_model(tmp_path / "weights.safetensors")
    torch.manual_seed(0)
    fresh = type(trained)(trained.config).crosstooth
    for stream in ("points", "images", "fusion"):
        before, after = (next(getattr(network, stream).parameters()) for network in (fresh, trained.crosstooth))
        assert 5e-4 < (before - after).abs().max() < 0.01


def test_two_processes_train_together_under_torchrun(data, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    options = ["--device", "cpu", "--precision", "bf16-mixed"]
    command = [sys.executable, *launch, "-m", "Training", *train(data, tmp_path, *options)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Starting with 2 processes" in done.stdout + done.stderr
    config = read_model(tmp_path / "weights.safetensors").config
    assert replace(config, trained_on=None) == read_config("shipped")[0]


def test_a_folder_of_predictions_is_scored_tooth_by_tooth_with_a_picture(data, tmp_path):
    lower = small_jaw("lower")
    stems = sorted(path.stem for path in data.rglob("*.obj"))
    save_segmentation(
        replace(lower, labels=np.where(lower.labels == 47, 48, lower.labels)), tmp_path / "guess", stems[0]
    )
    command = [
        "segmentation",
        "evaluate",
        "--data",
        str(data),
        "--predictions",
        str(tmp_path / "guess"),
        "--out",
        str(tmp_path),
    ]
    assert main(command) == 1
    save_segmentation(small_jaw("upper"), tmp_path / "guess", stems[1])
    assert main(command) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["numbered_right"] == pytest.approx(100 * (12 / 13 + 1) / 2) and summary["worst"] == stems
    assert "47,1,0" in (tmp_path / "teeth.csv").read_text() and (tmp_path / "worst.png").stat().st_size > 10_000


def test_a_set_of_ablations_prints_the_papers_table(data, tmp_path, capsys):
    assert main(["segmentation", "ablate", "streams", *train(data, tmp_path)[2:]]) == 0
    rows = capsys.readouterr().out.strip().splitlines()[-3:]
    assert [row.split("|")[1].strip() for row in rows] == ["Fused", "Points only", "Images only"] and "95.86" in rows[0]


def test_every_ablation_config_is_in_a_set_and_differs_from_the_others():
    names = {config for rows in SETS.values() for _, config, _ in rows}
    assert names == {path.stem for path in CONFIGS.glob("ablation*.toml")}
    assert len({repr(read_config(name)) for name in names}) == len(names)
    assert all(training.views_per_step >= model.views for model, training in map(read_config, names))


@pytest.mark.parametrize(
    "options",
    [
        ["--config", "nonesuch"],
        ["--set", "training.stepz=3"],
        ["--max-steps", "0"],
        ["--set", 'training.optimiser="Muon"'],
        ["--set", "model.neighbours=[9, 10, 12, 12, 20]"],
        ["--set", "model.blocks=[1, 2]"],
        ["--set", 'training.batch="4"'],
        ["--set", "training.validation_share=10"],
        ["--split", "nonesuch.txt"],
    ],
)
def test_a_mistaken_setting_gets_one_line(data, tmp_path, capsys, options):
    assert main(train(data, tmp_path, *options)) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_loading_processes_are_not_sent_the_model_that_is_being_trained(data, tmp_path, monkeypatch):
    def fit(module, draw, out, **options):
        (sent,) = (argument for argument in draw.args if isinstance(argument, torch.nn.Module))
        assert {p.data_ptr() for p in sent.parameters()}.isdisjoint(p.data_ptr() for p in module.parameters())
        return True

    monkeypatch.setattr("Training.segmentation.train.training.fit", fit)
    assert main(train(data, tmp_path, "--workers", "2")) == 0 and (tmp_path / "weights.safetensors").exists()
