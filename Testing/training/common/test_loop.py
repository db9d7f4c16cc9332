import os
import signal
import subprocess
import sys

import lightning
import pytest
import torch

from dentalscan.errors import DentalScanError
from Testing.data import ROOT
from Training.common.loop import fit
from Training.common.optimiser import Muon, _orthogonalised


class Line(lightning.LightningModule):
    def __init__(self, die_at=None):
        super().__init__()
        torch.manual_seed(0)
        self.layers = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.Dropout(0.1), torch.nn.Linear(32, 1))
        self.die_at = die_at

    def training_step(self, batch, index):
        if self.global_step == self.die_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return (self.layers(batch)[:, 0] - batch[:, 0]).square().mean()

    def configure_optimizers(self):
        optimiser = Muon(self.parameters(), 0.02, 0.01)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.95)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def draw(rng):
    return torch.tensor(rng.normal(size=(16, 32))).float()


def trained(out, die_at=None):
    module = Line(die_at)
    fit(module, draw, out, steps=30, every=10, device="cpu", validate=lambda: {"one": 1.0})
    return torch.cat([weight.detach().flatten() for weight in module.parameters()])


def test_a_killed_run_resumes_to_the_very_weights_of_an_unbroken_one(tmp_path):
    doomed = "from pathlib import Path; import Testing.training.common.test_loop as t; "
    doomed += f"t.trained(Path({str(tmp_path)!r}), 25)"
    assert subprocess.run([sys.executable, "-c", doomed], cwd=ROOT).returncode == -signal.SIGKILL
    assert torch.load(tmp_path / "last.ckpt")["global_step"] == 20
    unbroken = trained(tmp_path / "unbroken")
    assert torch.equal(trained(tmp_path), unbroken)
    assert torch.equal(trained(tmp_path), unbroken), "a finished run takes no further step"
    assert list((tmp_path / "curves").glob("events.out.tfevents.*"))


def test_another_runs_checkpoint_is_not_resumed(tmp_path):
    fit(Line(), draw, tmp_path, steps=2, device="cpu", identity="ten scans")
    with pytest.raises(DentalScanError, match="other data or settings"):
        fit(Line(), draw, tmp_path, steps=4, device="cpu", identity="eleven scans")


def test_muon_orthogonalises_in_single_precision_on_a_cpu():
    steps = _orthogonalised(torch.randn(2, 48, 32, generator=torch.Generator().manual_seed(0)))
    assert steps.dtype == torch.float32 and (torch.linalg.svdvals(steps) - 1).abs().max() < 0.35
