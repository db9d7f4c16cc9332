import threading

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import dentalscan
from dentalscan.process.threads import one_thread_per_operation, side_by_side
from dentalscan.resources import SAMPLE_SCAN


def settings(_=None):
    return torch.get_num_threads(), max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2, "blas"):
        yield
    torch.set_num_threads(before)


def test_passes_run_side_by_side_on_one_thread_each_and_the_callers_settings_return():
    meeting = threading.Barrier(2, timeout=60)
    with one_thread_per_operation():
        with one_thread_per_operation():
            pass
        assert side_by_side(lambda _: settings(meeting.wait()), [1, 2]) == [(1, 1), (1, 1)]
    assert settings() == (2, 2)


def test_segmenting_gives_the_same_labels_on_any_number_of_threads(monkeypatch):
    seen = {}
    result = dentalscan.segment(SAMPLE_SCAN, device="cpu", progress=lambda stage, _: seen.update({stage: settings()}))
    assert seen["Downsampling"] == seen["Finding teeth"] == (1, 1) and settings() == (2, 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    np.testing.assert_array_equal(dentalscan.segment(SAMPLE_SCAN, device="cpu").labels, result.labels)
