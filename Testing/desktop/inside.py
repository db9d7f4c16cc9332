"""Runs in Slicer, with the installed extension: each `test_` function of the walks, on an empty scene."""

import faulthandler
import importlib
import json
import os
import re
import sys
import tempfile
import traceback
import unittest
from pathlib import Path

import qt
import slicer

import dentalscan
from dentalscan.scene.background.dependencies import missing_packages

# A test that takes longer has hung, and ends Slicer with a dump of where it was.
TEST_SECONDS, INSTALLING_SECONDS = 240, 3600


def outcome(test, user):
    with tempfile.TemporaryDirectory() as folder:
        faulthandler.dump_traceback_later(INSTALLING_SECONDS if missing_packages() else TEST_SECONDS, exit=True, file=2)
        try:
            user.start(Path(folder))
            test(user)
            assert not user.dialogs, f"unexpected dialogs: {user.dialogs}"
        except unittest.SkipTest:
            return None
        except Exception:
            return traceback.format_exc()
    return ""


def main(request):
    profile = Path(request["profile"])
    assert Path(dentalscan.__file__).resolve().is_relative_to(profile.resolve()), "this is not the installed extension"
    sys.path.append(request["root"])
    user = importlib.import_module("Testing.desktop.user").User(request["pictures"], request["data"])
    walks = [importlib.import_module(f"Testing.desktop.{name}") for name in request["walks"]]
    tests = {name: test for walk in walks for name, test in vars(walk).items() if name.startswith("test_")}
    outcomes = {name: outcome(test, user) for name, test in tests.items() if re.search(request["pattern"], name)}
    (profile / "outcomes.json").write_text(json.dumps(outcomes))


def run():
    try:
        main(json.loads(os.environ["DENTALSCAN_DESKTOP_TEST"]))
    except Exception:
        traceback.print_exc()
    slicer.mrmlScene.Clear()
    slicer.util.exit()


qt.QTimer.singleShot(0, run)  # Once the event loop runs.
