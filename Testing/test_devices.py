"""A graphics card is imitated here: the networks really run, but only ever on the CPU."""

import tomllib

import pytest
import torch
from packaging.requirements import Requirement

import dentalscan
from dentalscan import devices
from dentalscan.errors import DentalScanError
from dentalscan.resources import SAMPLE_SCAN
from dentalscan.segmentation.crosstooth import model
from Testing.data import ROOT


@pytest.fixture
def full_card(monkeypatch):
    def load_model(weights, device, load=model.load_model):
        if device == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory.\nTried to allocate 20 MiB")
        return load(weights, device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_failure", lambda name: None)
    monkeypatch.setattr(model, "load_model", load_model)


def test_under_auto_a_card_that_runs_out_of_memory_gives_way_to_the_cpu(full_card):
    result = dentalscan.segment(SAMPLE_SCAN)
    assert result.teeth == dentalscan.segment(SAMPLE_SCAN, device="cpu").teeth
    assert result.warnings[-1] == "The graphics card failed (CUDA out of memory.), so the processor did the work."


def test_a_card_that_was_asked_for_is_not_replaced(full_card):
    with pytest.raises(DentalScanError, match=r"'cuda' failed \(CUDA out of memory.\); choose auto or cpu"):
        dentalscan.segment(SAMPLE_SCAN, device="cuda")


def test_a_card_that_cannot_even_add_is_mentioned(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_failure", lambda name: "no kernel image")
    device, (warning,) = devices.run_on("auto", str)
    assert device == "cpu" and "no kernel image" in warning


@pytest.mark.parametrize(("system", "machine"), [("darwin", "x86_64"), ("darwin", "arm64"), ("linux", "x86_64")])
def test_only_intel_macs_are_held_to_numpy_1(system, machine):
    needs = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    there = {"sys_platform": system, "platform_machine": machine}
    allows = [
        n.specifier.contains("2.0") for n in needs if n.name == "numpy" and (not n.marker or n.marker.evaluate(there))
    ]
    assert all(allows) != ((system, machine) == ("darwin", "x86_64"))
