import numpy as np
import pytest

from dentalscan.errors import DentalScanError
from Testing.data import DATA, needs_data
from Training.__main__ import main
from Training.crowns.evaluation import crown_errors
from Training.crowns.training import learn_model
from Training.segmentation.data.datasets import find_jaws

pytestmark = needs_data


def test_a_model_learnt_from_few_jaws_proposes_crowns_for_others(tmp_path):
    paths = find_jaws(DATA / "3d-iosseg" / "train")
    for path in paths[::5]:
        (tmp_path / path.name).symlink_to(path)
    assert main(["crowns", "train", "--data", str(tmp_path), "--out", str(tmp_path / "crowns.npz")]) == 0
    errors = crown_errors(paths[2::40], 3, tmp_path / "crowns.npz")
    assert np.median(errors["Proposed"]) < 0.5


def test_too_few_jaws_are_refused():
    with pytest.raises(DentalScanError, match="the model needs 5"):
        learn_model(find_jaws(DATA / "3d-iosseg" / "train")[:1])
