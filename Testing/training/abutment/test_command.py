import pytest
from PIL import Image

from dentalscan import design_abutment, segment
from dentalscan.resources import SAMPLE_SCAN
from Testing.data import DATA, needs_data
from Training.__main__ import main

FULL_PRECISION = ["--set", 'training.precision="32-true"']  # bfloat16 is slow on a CPU that lacks it


def run(*arguments):
    return main(["abutment", *map(str, arguments)])


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A clinic that chose a far wider and taller part for the sample case than the shipped weights would."""
    folder = tmp_path_factory.mktemp("clinic")
    rows = f'scan,tooth,system,series,transgingival,diameter,height\n"{SAMPLE_SCAN}",36,Osstem,R,8,9,12\n'
    (folder / "cases.csv").write_text(rows, encoding="utf-8")
    return folder


def test_fine_tuning_on_a_clinics_table_moves_the_design_towards_its_choices(clinic, tmp_path, capsys):
    options = ["--max-steps", 30, "--set", "training.batch=2", *FULL_PRECISION, "--cache", clinic / "cache"]
    assert run("train", "--data", clinic, "--out", tmp_path, "--init", "shipped", *options) == 0
    assert "not calibrated" in capsys.readouterr().out
    scan, weights = segment(SAMPLE_SCAN), tmp_path / "weights.safetensors"
    before, after = (design_abutment(scan, "OSSTEM", "R", weights=each).case.prediction for each in (None, weights))
    for size in ("transgingival", "diameter", "height"):
        assert getattr(after, size).mm > getattr(before, size).mm + 0.05
    assert after.simulated
    assert design_abutment(scan, "STRAUMANN", "RC", weights=weights).case.prediction is None


def test_weights_are_scored_and_their_reconstruction_drawn(clinic, tmp_path):
    for command in ("evaluate", "reconstruct"):
        assert run(command, "--data", clinic / "cases.csv", "--out", tmp_path, "--cache", clinic / "cache") == 0
    assert "| all (1) |" in (tmp_path / "scores.md").read_text(encoding="utf-8")
    red, _, blue = Image.open(tmp_path / "reconstruction.png").crop((720, 0, 1080, 360)).split()
    assert sum(b > r + 40 for r, b in zip(red.tobytes(), blue.tobytes(), strict=True)) > 1000


def test_the_paper_config_takes_a_step_on_a_whole_jaw(clinic, tmp_path):
    narrow = ["network.width=48", "network.decoder_width=32", "training.batch=1"]
    options = [word for setting in narrow for word in ("--set", setting)] + FULL_PRECISION
    assert run("train", "--data", clinic, "--out", tmp_path, "--config", "paper", "--max-steps", 1, *options) == 0
    design = design_abutment(SAMPLE_SCAN, "OSSTEM", "R", weights=tmp_path / "weights.safetensors")
    assert design.case.prediction.simulated is False


@needs_data
def test_an_ablation_runs_on_sites_simulated_on_labelled_jaws(tmp_path, tiny, capsys):
    for name in ("colours.csv", "train/020_L.ply", "train/038_L.ply"):
        (tmp_path / name.removeprefix("train/")).write_bytes((DATA / "3d-iosseg" / name).read_bytes())
    options = [word for setting in [*tiny, "data.sites_per_jaw=4"] for word in ("--set", setting)]
    assert run("ablate", "paradigm", "--data", tmp_path, "--out", tmp_path / "out", "--seeds", 2, *options) == 0
    assert capsys.readouterr().out.count("±") == 2


def test_data_that_is_not_there_is_named(tmp_path, capsys):
    assert run("train", "--data", tmp_path / "lost", "--out", tmp_path) == 1
    assert "lost: no such file or folder" in capsys.readouterr().err
