import json

import numpy as np
import pytest

from dentalscan.cli.main import main
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN


def abutment(out, *options):
    return main(["abutment", str(SAMPLE_SCAN), "--out", str(out), "--system", "osstem", "--series", "r", *options])


def test_the_sample_is_measured_from_its_open_profile_and_again_from_a_deeper_entered_platform(tmp_path):
    assert abutment(tmp_path / "found", "--antagonist", str(SAMPLE_ANTAGONIST), "--crown-material", "zirconia") == 0
    found = json.loads((tmp_path / "found" / "sample-lower-36.json").read_text(encoding="utf-8"))
    assert found["pose"]["method"] == "emergence profile"
    assert {found[size]["source"] for size in ("transgingival", "diameter", "height")} == {"measured"}
    assert found["parts"]
    assert found["prediction"]["simulated"]
    assert (tmp_path / "found" / "sample-lower-36.html").is_file()

    axis = np.array(found["pose"]["axis"])
    platform, direction = (",".join(map(str, xyz)) for xyz in (found["pose"]["platform"] - axis, axis))
    assert abutment(tmp_path, "--tooth", "36", f"--platform={platform}", f"--axis={direction}") == 0
    entered = json.loads((tmp_path / "sample-lower-36.json").read_text(encoding="utf-8"))
    assert entered["transgingival"]["mm"] == pytest.approx(found["transgingival"]["mm"] + 1, abs=0.01)
    assert entered["height"]["source"] == "predicted"


def test_a_site_that_holds_a_tooth_is_refused_in_one_line_that_names_the_file(tmp_path, capsys):
    assert abutment(tmp_path, "--tooth", "46") != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert "sample-lower.ply: site 46 still holds a tooth" in line
