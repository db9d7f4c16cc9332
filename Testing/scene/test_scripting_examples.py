import re
import shutil
from pathlib import Path

import pytest

from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from Testing.data import ROOT


def test_the_scripting_examples_run_in_order(sample, tmp_path, monkeypatch):
    page = (ROOT / "docs" / "scripting.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    shutil.copy(SAMPLE_SCAN, "scans/lower.ply")
    shutil.copy(SAMPLE_ANTAGONIST, "upper.ply")
    Path("cases.csv").write_text(re.search(r"(?s)```csv\n(.*?)```", page)[1])
    names = {}
    for example in re.findall(r"(?s)```python\n(.*?)```", page):
        exec(example, names)
    assert names["deeper"].transgingival.mm == pytest.approx(names["design"].transgingival.mm + 0.5, abs=0.05)
    assert not names["study"].failed and not names["cases"].failed
    assert all(path.exists() for path in (*names["files"], names["report"], Path("designs/lower-36.json")))
