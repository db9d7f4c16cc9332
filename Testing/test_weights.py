import pytest
import torch
from safetensors.torch import save_file

from dentalscan.errors import DentalScanError
from dentalscan.resources import RESOURCES
from dentalscan.segmentation.crosstooth.model import SHIPPED_WEIGHTS, read_model
from dentalscan.weights import load_weights, save_weights


def truncated(path):
    path.write_bytes(SHIPPED_WEIGHTS.read_bytes()[:100_000])


def newer(path):
    save_file({"a": torch.ones(1)}, path, {"format": "2", "kind": "segmentation", "config": "{}"})


def not_numbers(path):
    save_weights(path, "segmentation", {"a": torch.full((2,), torch.nan)}, {})


def mismatched(path):
    save_weights(path, "segmentation", {"a": torch.ones(1)}, load_weights(SHIPPED_WEIGHTS, "segmentation")[1])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such weights file"),
        (truncated, "damaged"),
        (newer, "newer"),
        (not_numbers, "not numbers"),
        (mismatched, "do not fit"),
        (lambda path: save_weights(path, "abutment", {}, {}), "holds abutment weights"),
        (lambda path: save_file({"a": torch.ones(1)}, path), "no DentalScan weights"),
    ],
)
def test_unusable_weights_are_refused_by_name_and_cause(tmp_path, make, cause):
    make(tmp_path / "mine.safetensors")
    with pytest.raises(DentalScanError, match=f"mine.safetensors: .*{cause}"):
        read_model(tmp_path / "mine.safetensors")


def test_each_shipped_file_is_under_15_megabytes():
    assert max(path.stat().st_size for path in (RESOURCES / "weights").iterdir()) < 15e6
