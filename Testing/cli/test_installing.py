"""Installs go into a folder of their own and borrow this environment's dependencies, so nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from dentalscan.resources import SAMPLE_SCAN
from Testing.data import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_segments_and_trains_outside_the_checkout(tmp_path, source):
    site = tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--no-compile", "--target", site, source(tmp_path))
    shutil.copy(SAMPLE_SCAN, tmp_path / "scan.ply")
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    resources = run(sys.executable, "-c", "from dentalscan.resources import RESOURCES; print(RESOURCES)", **outside)
    assert resources.startswith(str(site.resolve()))
    run(site / "bin" / "dentalscan", "segment", "scan.ply", "--out", "out", **outside)
    record = json.loads((tmp_path / "out" / "scan.json").read_text())
    assert record["jaw"] == "lower" and len(record["teeth"]) >= 12
    training = ["--init", "shipped", "--max-steps", "1", "--workers", "0", "--set", "training.variants=1"]
    run(
        sys.executable, "-m", "Training", "segmentation", "train", "--data", "out", "--out", "run", *training, **outside
    )
    assert (tmp_path / "run" / "weights.safetensors").is_file()
    assert (site / "Training" / "abutment" / "configs" / "shipped.toml").is_file()
