"""First use, with pip and the PyTorch extension replaced by recorders. Nothing is downloaded."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
import slicer

from dentalscan.errors import DentalScanError
from dentalscan.scene import dependencies
from dentalscan.scene.dependencies import require_packages


class FreshSlicer:
    def __init__(self, patch, folder):
        self.versions = {"numpy": "2.4.6", "scipy": "1.17.1", "vtk": "9.6.2", "pillow": "12.2.0"}
        self.installs, self.online = [], True
        logic = SimpleNamespace(installTorch=lambda torchVersionRequirement: self.install("extension", ["torch"]))
        patch.setitem(sys.modules, "PyTorchUtils", SimpleNamespace(PyTorchUtilsLogic=lambda: logic))
        patch.setattr(slicer.util, "pip_install", lambda arguments: self.install("pip", arguments))
        patch.setattr(dependencies, "_version", lambda name: self.versions.get(name, ""))
        patch.setattr(dependencies, "PRIVATE_PACKAGES", folder)
        patch.delenv("PIP_CONSTRAINT", raising=False)

    def install(self, installer, arguments):
        if not self.online:
            raise subprocess.CalledProcessError(1, "pip")
        files = [Path(url2pathname(urlparse(uri).path)) for uri in os.environ["PIP_CONSTRAINT"].split()]
        self.installs.append((installer, arguments, [pin for file in files for pin in file.read_text().split()]))
        if "--target" in arguments:
            Path(arguments[arguments.index("--target") + 1], "numpy").mkdir()
        else:
            self.versions |= {name.split(">")[0]: "2.10.0+cpu" for name in arguments}


PINS = ["numpy==2.4.6", "scipy==1.17.1", "vtk==9.6.2", "pillow==12.2.0"]


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    return FreshSlicer(monkeypatch, tmp_path)


def test_first_use_asks_once_and_installs_with_slicers_own_packages_pinned(desktop, fresh):
    require_packages()
    require_packages()
    assert len(desktop.dialogs) == 1 and "torch, safetensors" in desktop.dialogs[0]
    assert fresh.installs == [
        ("extension", ["torch"], PINS),
        ("pip", ["--only-binary=:all:", "safetensors>=0.4"], PINS),
    ]
    assert "PIP_CONSTRAINT" not in os.environ


def test_declining_installs_nothing_and_says_how_to_go_on(desktop, fresh):
    desktop.decline_next_question()
    with pytest.raises(DentalScanError, match="Try again and choose OK"):
        require_packages()
    assert not fresh.installs


def test_an_offline_install_says_what_to_check(desktop, fresh):
    fresh.online = False
    with pytest.raises(DentalScanError, match="internet connection"):
        require_packages()
    assert "PIP_CONSTRAINT" not in os.environ


def test_an_install_that_ends_quietly_without_torch_is_a_failure(desktop, fresh, monkeypatch):
    monkeypatch.setattr(fresh, "install", lambda *_arguments: None)
    with pytest.raises(DentalScanError, match="could not be installed"):
        require_packages()


@pytest.mark.parametrize(("installed", "advice"), [(True, "is installed.*restart"), (False, "Extensions Manager")])
def test_the_pytorch_extension_is_fetched_if_it_is_absent(desktop, fresh, monkeypatch, installed, advice):
    monkeypatch.setitem(sys.modules, "PyTorchUtils", None)
    manager = SimpleNamespace(installExtensionFromServer=lambda name, restart: name == "PyTorch" and installed)
    slicer.app.extensionsManagerModel = lambda: manager
    with pytest.raises(DentalScanError, match=advice):
        require_packages()


def test_on_an_intel_mac_the_worker_gets_its_own_numpy_and_slicer_keeps_its(desktop, fresh, monkeypatch, tmp_path):
    monkeypatch.setattr(dependencies, "_is_intel_mac", lambda: True)
    require_packages()
    assert fresh.installs == [
        ("pip", ["--only-binary=:all:", "torch>=2.2", "safetensors>=0.4"], PINS),
        ("pip", ["--only-binary=:all:", "--target", str(tmp_path), "numpy>=1.26.4,<2"], []),
    ]


def test_without_the_application_nothing_is_installed_and_an_old_torch_is_named(fresh):
    fresh.versions |= {"torch": "1.13.1", "safetensors": "0.8.0"}
    with pytest.raises(DentalScanError, match=r"with pip: torch$"):
        require_packages()
