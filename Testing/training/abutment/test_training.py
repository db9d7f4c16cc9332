from dataclasses import replace

import numpy as np
import pytest
import torch

from dentalscan.abutment.ssa3d.inference import load_model
from dentalscan.errors import DentalScanError
from Training.abutment.evaluate.ablation import run_ablation
from Training.abutment.evaluate.evaluation import score
from Training.abutment.settings import ABLATIONS, CONFIGS, settings_of
from Training.abutment.train.training import WEIGHTS, train
from Training.common.configuration import load_config, merged


def settings(*changes):
    return settings_of(load_config("shipped", CONFIGS, changes))


def read_with_error(examples, count, rng):
    """Examples drawn at random, whose labels each have their own reading error."""
    drawn = (examples[index] for index in rng.integers(len(examples), size=count))
    return [
        replace(each, label=replace(each.label, sizes=rng.normal(each.label.sizes, 0.3).tolist())) for each in drawn
    ]


def test_training_learns_from_the_mesh_and_its_intervals_hold_nine_in_ten_new_labels(pits, tiny, tmp_path):
    rng = np.random.default_rng(0)
    validation, unseen = (read_with_error(pits[1], count, rng) for count in (300, 500))
    train(settings(*tiny, "training.steps=120", "training.batch=8"), pits[0], validation, tmp_path)
    model = load_model(tmp_path / WEIGHTS)
    (scores,) = score(model, unseen).values()
    assert scores["error, mm"][0] < scores["median's error, mm"][0] / 2 < scores["error with meshes shuffled, mm"][0]
    assert scores["coverage, %"] == pytest.approx([90, 90, 90], abs=6)
    assert not model.simulated


def test_with_too_few_validation_sites_the_intervals_hold_every_size(pits, tiny, tmp_path):
    model = train(settings(*tiny), pits[0], pits[1][:8], tmp_path)
    intervals = model.intervals(np.array([3.0, 5, 5.5]), np.full(3, 0.1))
    assert (intervals[:, 0] <= 1).all() and (intervals[:, 1] >= 7).all()


def test_a_run_is_resumed_but_never_on_other_cases(pits, tiny, tmp_path):
    first, again = (train(settings(*tiny), *pits, tmp_path) for _ in range(2))
    torch.testing.assert_close(again.network.state_dict(), first.network.state_dict())
    with pytest.raises(DentalScanError, match="other data or settings"):
        train(settings(*tiny), pits[0][:-1], pits[1], tmp_path)


@pytest.mark.parametrize("name", sorted(path.stem for path in ABLATIONS.glob("*.toml")))
def test_every_row_of_an_ablation_is_trained_and_tabled(name, pits, tiny, tmp_path_factory):
    base, rows = load_config("shipped", CONFIGS, tiny), load_config(name, ABLATIONS)["row"]
    out = tmp_path_factory.getbasetemp() / "ablations"
    lines = run_ablation(name, base, lambda _: (*pits, pits[1]), out).splitlines()[4:]
    assert [line.split(" | ")[0] for line in lines] == [f"| {row['name']}" for row in rows]
    assert "nan" not in "".join(lines)
    trained = [settings_of(merged(base, row.get("changes", {}))) for row in rows if not row.get("median")]
    assert len(set(trained)) == len(trained)


def test_pretraining_comes_on_top_and_leaves_no_reconstruction_for_the_second_stage(pits, tiny, tmp_path):
    train(settings(*tiny, "training.pretraining=1.5"), *pits, tmp_path)
    checkpoint = torch.load(tmp_path / "last.ckpt", weights_only=True)
    steps = {int(state["step"]) for state in checkpoint["optimizer_states"][0]["state"].values()}
    assert checkpoint["global_step"] == 5
    assert {2, 3, 5} <= steps  # the heads, the decoder and the encoder


def test_the_paper_config_has_the_papers_sizes():
    network = settings_of(load_config("paper", CONFIGS)).network
    assert replace(network, patches=500, crop=False, blocks=12, decoder_blocks=6, width=768) == network


@pytest.mark.parametrize(
    "change", ["loss.mask_ration=0.4", "lose.mask_ratio=0.4", 'network.fusion="x"', "training.steps=0"]
)
def test_a_mistaken_setting_is_refused(change):
    with pytest.raises(DentalScanError):
        settings(change)
