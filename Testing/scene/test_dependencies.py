"""First use. pip is real where it can be, on a folder of wheels, and otherwise a recorder. Nothing is downloaded."""

import zipfile

import pytest

from dentalscan.errors import DentalScanError
from dentalscan.scene.background import dependencies
from dentalscan.scene.background.dependencies import InstallError, with_packages
from dentalscan.scene.background.installing import Install, install
from dentalscan.scene.background.worker import Worker
from Testing.scene import errands, scenes

PINS = ("numpy==2.4.6", "scipy==1.17.1", "vtk==9.6.2", "pillow==12.2.0")


def nothing():
    return "done"
    yield


class FreshSlicer:
    def __init__(self, patch, folder):
        self.versions, self.installs, self.folder = dict(pin.split("==") for pin in PINS), [], folder
        patch.setattr(dependencies, "MINIMUM_VERSIONS", {"torch": "2.2", "safetensors": "0.4"})
        patch.setattr(dependencies, "_version", lambda name: self.versions.get(name, ""))
        patch.setattr(dependencies, "PRIVATE_PACKAGES", folder)
        patch.delenv("PIP_NO_INDEX", raising=False)

    def first_use(self, failure=None, installs=True):
        steps = with_packages(nothing())
        try:
            call = next(steps)
            while True:
                (step,) = call.args
                self.installs.append(step)
                if "--target" in step.arguments:
                    (self.folder / "numpy").mkdir()
                elif installs:
                    self.versions |= {name.split(">")[0]: "2.10.0+cpu" for name in step.arguments}
                call = steps.send(failure)
        except StopIteration as end:
            return end.value


@pytest.fixture
def fresh(monkeypatch, tmp_path):
    return FreshSlicer(monkeypatch, tmp_path)


def test_first_use_asks_once_and_installs_with_slicers_own_packages_pinned(desktop, fresh):
    assert fresh.first_use() == fresh.first_use() == "done"
    assert len(desktop.dialogs) == 1 and "torch, safetensors" in desktop.dialogs[0]
    assert fresh.installs == [
        Install("pip", ("light-the-torch>=0.8",), PINS),
        Install("light_the_torch", ("torch>=2.2",), PINS),
        Install("pip", ("safetensors>=0.4",), PINS),
    ]


def test_from_a_folder_of_wheels_pip_alone_installs(desktop, fresh, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    fresh.first_use()
    assert fresh.installs == [Install("pip", ("torch>=2.2", "safetensors>=0.4"), PINS)]


def test_declining_installs_nothing_and_says_how_to_go_on(desktop, fresh):
    desktop.decline_next_question()
    with pytest.raises(DentalScanError, match="Try again and choose OK"):
        fresh.first_use()
    assert not fresh.installs


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("ERROR: Could not install packages due to an OSError: [Errno 28] No space left on device", "disk is full"),
        ("ERROR: Could not install packages due to an OSError: [WinError 5] Zugriff verweigert", "cannot be written"),
        ("Retrying after NewConnectionError('...')\nERROR: No matching distribution found", "cannot be reached"),
        ("Retrying after SSLError(SSLCertVerificationError(1))\nERROR: No matching distribution found", "certificate"),
        ("Retrying after ProxyError('...', NewConnectionError('...'))", "proxy"),
        ("ERROR: ResolutionImpossible", "versions of numpy"),
        ("ERROR: No matching distribution found for torch>=2.2", "No release for this system"),
        ("Collecting torch\nERROR: Wheel 'torch' is invalid.\nExit code 1", "Wheel 'torch' is invalid"),
    ],
)
def test_a_failed_install_names_its_cause(desktop, fresh, printed, cause):
    with pytest.raises(InstallError, match=cause) as failure:
        fresh.first_use(failure=printed)
    assert failure.value.log == printed and len(fresh.installs) == 1


def test_an_install_that_ends_quietly_without_torch_is_a_failure(desktop, fresh):
    with pytest.raises(DentalScanError, match="cannot see torch"):
        fresh.first_use(installs=False)


def test_on_an_intel_mac_the_worker_gets_its_own_numpy_and_slicer_keeps_its(desktop, fresh, monkeypatch, tmp_path):
    monkeypatch.setattr(dependencies, "_is_intel_mac", lambda: True)
    monkeypatch.setattr(dependencies, "sys", type("sys", (), {"platform": "darwin"}))
    fresh.first_use()
    assert fresh.installs == [
        Install("pip", ("torch>=2.2", "safetensors>=0.4"), PINS),
        Install("pip", ("--target", str(tmp_path), "numpy>=1.26.4,<2"), ()),
    ]


def test_without_the_application_nothing_is_installed_and_an_old_torch_is_named(fresh):
    fresh.versions |= {"torch": "1.13.1", "safetensors": "0.8.0"}
    with pytest.raises(DentalScanError, match=r"with pip: torch$"):
        fresh.first_use()


def test_real_pip_reports_its_stages_and_keeps_to_the_pins(tmp_path):
    with zipfile.ZipFile(tmp_path / "crown-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("crown.py", "")
        wheel.writestr("crown-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: crown\nVersion: 1.0\n")
        wheel.writestr("crown-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("crown-1.0.dist-info/RECORD", "")
    arguments, stages = ("--no-index", f"--find-links={tmp_path}", f"--target={tmp_path / 'site'}", "crown>=1"), []
    assert "ResolutionImpossible" in install(Install("pip", arguments, ("crown==0.5",)), lambda *_stage: None)
    assert install(Install("pip", arguments, ()), lambda stage, _fraction: stages.append(stage)) is None
    assert "Fetching crown" in stages and (tmp_path / "site" / "crown.py").exists()


def test_the_panel_shows_an_install_as_it_runs_and_cancel_stops_it(desktop, fresh, sample, monkeypatch):
    monkeypatch.setattr(dependencies, "install", errands.install_slowly)
    panel = desktop.open("ToothSegmentation")
    panel.logic.worker = Worker()
    scenes.load_segmented(desktop.scene, sample)
    desktop.click(panel.ui.applyButton)
    desktop.until(lambda: panel.ui.statusLabel.text == "Fetching torch")
    assert panel.ui.progressBar.visible and panel.ui.progressBar.value == 40
    desktop.click(panel.ui.cancelButton)
    assert panel.logic.worker.pid is None and panel.ui.applyButton.enabled
