import json
import re
import shutil

import numpy as np
import pytest
from scipy.spatial import cKDTree

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.parts.rules import load_rules
from dentalscan.cli.main import main
from dentalscan.mesh.io.reading import read_mesh
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
from Testing.abutment.real import CASE
from Testing.abutment.sites import scan_body
from Testing.data import ROOT, needs_data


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


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    examples = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / "abutment.md").read_text("utf-8"), re.DOTALL))
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE_SCAN, "lower.ply")
    shutil.copy(SAMPLE_ANTAGONIST, "upper.ply")
    exec(examples["python"], {})
    assert (tmp_path / "out" / "lower-36.html").is_file()
    for kind in ("toml", "csv"):
        (tmp_path / f"own.{kind}").write_text(examples[kind])
    assert load_rules("own.toml").crown_thickness["zirconia"] == 1.2
    assert load_catalogue("own.csv").select("acme", "wide")[0].verified


def test_the_restoration_example_runs(tmp_path, monkeypatch):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "restoration.md").read_text("utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLE_SCAN, "lower.ply")
    shutil.copy(SAMPLE_ANTAGONIST, "upper.ply")
    exec(example, {})
    assert sorted(path.name for path in tmp_path.glob("out/*.stl")) == ["lower-36-abutment.stl", "lower-36-crown.stl"]


def test_solids_are_exported_where_the_json_says_they_are(tmp_path):
    assert abutment(tmp_path, "--export", "crown,abutment,healing") == 0
    custom = json.loads((tmp_path / "sample-lower-36.json").read_text("utf-8"))["custom"]
    for kind in ("abutment", "healing"):
        solid = read_mesh(tmp_path / f"sample-lower-36-{kind}.stl", "mm")
        assert cKDTree(solid.vertices).query(custom["margin"])[0].max() < 0.05
    page = (tmp_path / "sample-lower-36.html").read_text("utf-8")
    assert "technician" in page and "no connection" in page.lower()


def test_an_abutment_that_is_not_sound_is_not_exported(tmp_path, capsys):
    (tmp_path / "rules.toml").write_text("post_least = 9")
    options = ["--antagonist", str(SAMPLE_ANTAGONIST), "--rules", str(tmp_path / "rules.toml")]
    abutment(tmp_path, "--export", "crown,abutment", *options)
    assert [path.name for path in tmp_path.glob("*.stl")] == ["sample-lower-36-crown.stl"]
    assert "no sound custom abutment for 36" in "".join(capsys.readouterr())


def test_a_repeated_tooth_is_not_dropped(tmp_path, capsys):
    assert abutment(tmp_path, "--tooth", "36", "--tooth", "35") == 1
    assert "site 35 still holds a tooth" in capsys.readouterr().err


def test_an_unknown_system_is_told_of_the_catalogue_option_and_its_columns(tmp_path, capsys):
    assert main(["abutment", str(SAMPLE_SCAN), "--out", str(tmp_path), "--system", "Nobel", "--series", "RP"]) == 1
    assert re.search("--catalogue.*system,series,name,transgingival", capsys.readouterr().err)


@needs_data
def test_the_real_case_asks_for_a_probe_depth_and_gets_a_part_with_one(tmp_path, capsys):
    command = ["abutment", str(CASE / "lower.ply"), "--out", str(tmp_path), "--antagonist", str(CASE / "upper.ply")]
    assert main(command) == 0
    assert re.search("tooth 46: .*depth is needed.*--probe lingual:3", capsys.readouterr().out, re.DOTALL)
    assert main([*command, "--tooth", "46", "--probe", "lingual:3", "--system", "OSSTEM", "--series", "R"]) == 0
    record = json.loads((tmp_path / "lower-46.json").read_text(encoding="utf-8"))
    assert (record["chosen"]["transgingival"], record["pose"]["source"]) == (2, "entered")
    assert [file["name"] for file in record["inputs"].values()] == ["lower.ply", "upper.ply"]
    assert str(CASE) not in (tmp_path / "lower-46.html").read_text(encoding="utf-8")


def test_a_library_is_taken_by_its_config_in_a_study(tmp_path, capsys):
    (tmp_path / "scans").mkdir()
    shutil.copy(SAMPLE_SCAN, tmp_path / "scans")
    write_mesh(tmp_path / "marker.stl", scan_body())
    (tmp_path / "config.xml").write_text("<Entry><MarkerFilename>marker.stl</MarkerFilename></Entry>")
    options = ["--out", str(tmp_path / "out"), "--tooth", "36", "--scan-body", str(tmp_path / "config.xml")]
    assert main(["abutment", str(tmp_path / "scans"), *options]) == 1
    assert "no scan body of this shape was found at site 36, which shows an open funnel" in capsys.readouterr().err
    assert "no scan body of this shape" in (tmp_path / "out" / "abutment-summary.csv").read_text("utf-8")
