"""Real MRML, the real worker and the shipped weights, on the sample case."""

import sys

import pytest
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

from dentalscan.resources import SAMPLE_SCAN
from dentalscan.scene.background.worker import shared_worker
from Testing.scene.desktop.application import Desktop
from Testing.scene.scenes import load_segmented
from ToothSegmentationLib import ToothSegmentationLogic


@pytest.fixture(autouse=True)
def no_silent_errors(monkeypatch):
    """Slicer only logs what an observer or slot raises and what VTK complains of. Here that fails the test."""
    errors, usual, window = [], vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _traceback: errors.append(error))
    vtkOutputWindow.SetInstance(window)
    yield
    vtkOutputWindow.SetInstance(usual)
    if errors:
        raise errors[0]
    # The wheel says this of any turned slice view when a scene closes.
    usual_complaint = "invalid orientation preset name: Reformat"
    assert not [text for text in window.GetOutput().split("\n\n") if text.strip() and usual_complaint not in text]


@pytest.fixture(scope="session")
def sample():
    """The sample scan's segmentation in world RAS, made once."""
    logic = ToothSegmentationLogic()
    model = logic.load_scan(SAMPLE_SCAN)
    logic.segment(model)
    yield logic.result(model)
    shared_worker().stop()


@pytest.fixture
def logic():
    return ToothSegmentationLogic()


@pytest.fixture
def scan(logic, sample):
    """The segmented sample scan in the logic's scene."""
    return load_segmented(logic.scene, sample)


@pytest.fixture
def desktop(monkeypatch, tmp_path_factory):
    desktop = Desktop(monkeypatch, tmp_path_factory.mktemp("bin"))
    yield desktop
    desktop.close()
