from types import SimpleNamespace

import psutil
import pytest

from dentalscan.process import machine


@pytest.mark.parametrize(
    ("free", "container", "workers"), [(64e9, "max", 16), (5e9, "max", 3), (64e9, "3100000000", 2), (1e9, "max", 1)]
)
def test_memory_caps_the_workers(tmp_path, monkeypatch, free, container, workers):
    (tmp_path / "limit").write_text(container)
    monkeypatch.setattr(machine, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    monkeypatch.setattr(machine, "cores", lambda: 16)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=int(free)))
    monkeypatch.delattr("os.sysconf", raising=False)  # As on Windows.
    assert machine.usual_workers("cpu") == workers
