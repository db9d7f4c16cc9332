"""Real scans for tests and benchmarks. They are not part of the repository, so tests that need them can be skipped."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("DENTALSCAN_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no real scans: set DENTALSCAN_DATA")
