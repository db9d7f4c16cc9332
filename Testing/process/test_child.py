import os
import signal
import sys

import pytest

from dentalscan.process.child import Child, ChildError
from Testing.data import ROOT
from Testing.scene.errands import die
from Testing.study.jobs import wait_for


@pytest.mark.skipif(os.name == "nt", reason="the launcher is a shell script")
def test_a_kill_behind_a_launcher_that_reports_1_is_taken_for_lack_of_memory(tmp_path):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\necho "error: [python-real] exit abnormally"\nexit 1\n')
    launcher.chmod(0o755)
    child = Child([str(ROOT)])
    child.python = lambda: launcher
    child.submit(die, signal.SIGKILL)
    wait_for(child.ready)
    with pytest.raises(ChildError, match="lack of memory") as raised:
        child.result()
    assert raised.value.code == 1
