import csv
import json
import shutil

import pytest
from PIL import Image

from dentalscan.errors import DentalScanError
from dentalscan.files import placing
from dentalscan.study import run_study
from Testing.study.jobs import CopyJob, make, visible

OVERVIEW = ["contact-sheet.png", "summary.csv"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(out):
    def run(inputs, to=out, progress=None, **options):
        return run_study(CopyJob(**options), inputs, to, workers=1, progress=progress)

    return run


def statuses(study):
    return {outcome.name: outcome.status for outcome in study.outcomes}


def test_a_bad_scan_is_reported_and_the_rest_go_on(tmp_path, out, run):
    make(
        tmp_path / "in", {"a.stl": "A", "b.PLY": "bad", "c.obj": "bug", "deep/=d.vtk": "D", "._a.stl": "", "x.mtl": ""}
    )
    seen = []
    study = run(tmp_path / "in", progress=lambda done, total, outcome: seen.append((done, total)))
    assert statuses(study) == {"a": "done", "b": "failed", "c": "failed", "=d": "done"}
    assert seen == [(done, 4) for done in range(5)]
    assert visible(out) == ["=d.vtp", "a.vtp", *OVERVIEW]
    with study.summary_path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["name"], row["text"]) for row in rows] == [("a", "A"), ("b", ""), ("c", ""), ("'=d", "D")]
    assert rows[1]["error"] == "b.PLY: is not a jaw"
    assert "c.obj: failed unexpectedly with KeyError" in rows[2]["error"]
    with Image.open(study.contact_sheet_path) as sheet:
        assert [sheet.getpixel((170 + 332 * tile, 250))[0] < 50 for tile in range(4)] == [True, False, False, True]


def test_one_scan_gets_only_its_own_files_and_a_refused_one_leaves_nothing(tmp_path, out, run):
    good, bad = make(tmp_path, {"good.stl": "A", "bad.stl": "bad"})
    assert run(bad).failed and not list(out.iterdir())
    assert run(good).summary_path is None and visible(out) == ["good.vtp"]


def test_a_large_study_gets_several_pages_and_a_smaller_one_clears_them(tmp_path, out, run):
    scans = make(tmp_path / "in", {f"{number:02}.stl": "A" for number in range(49)})
    assert [path.name for path in run(scans).contact_sheet_paths] == ["contact-sheet.png", "contact-sheet-page-02.png"]
    run(scans[:2])
    assert [path.name for path in out.glob("*.png")] == ["contact-sheet.png"]


def test_only_what_changed_is_computed_again(tmp_path, out, run):
    a, b, c, weights = make(tmp_path, {"a.stl": "A", "b.stl": "B", "c.stl": "C", "weights": "1"})
    run([a, b, c], weights=weights)
    a.touch()
    b.write_text("X")
    (out / "c.vtp").unlink()
    assert statuses(run([a, b, c], weights=weights)) == {"a": "kept", "b": "done", "c": "done"}
    assert (out / "b.vtp").read_text() == "X None"
    assert statuses(run(a, weights=weights, jaw="upper")) == {"a": "done"}
    weights.write_text("2")
    assert statuses(run(a, weights=weights, jaw="upper")) == {"a": "done"}
    assert statuses(run(a, weights=weights, jaw="upper")) == {"a": "kept"}


def test_a_run_stopped_between_two_files_of_a_case_resumes(tmp_path, out, run, monkeypatch):
    scans, move = make(tmp_path, {"a.stl": "A", "b.stl": "B"}), placing._move

    def stop(source, target):
        if target.name == "b.vtp":
            raise KeyboardInterrupt
        move(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(placing, "_move", stop)
        run(scans, extras=("{stem}.json",))
    assert visible(out) == ["a.json", "a.vtp", "b.json"]
    assert statuses(run(scans, extras=("{stem}.json",))) == {"a": "kept", "b": "done"}
    assert visible(out) == ["a.json", "a.vtp", "b.json", "b.vtp", *OVERVIEW]


def test_a_study_moved_with_its_results_resumes(tmp_path, run):
    make(tmp_path / "old", {"in/a.stl": "A"})
    run(tmp_path / "old" / "in", tmp_path / "old" / "out")
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert statuses(run(tmp_path / "new" / "in", tmp_path / "new" / "out")) == {"a": "kept"}


def test_namesakes_are_told_apart_by_folder_or_extension(tmp_path, out, run):
    names = ["p1/day1/scan.stl", "p2/day1/Scan.stl", "p3/jaw.stl", "p3/jaw.ply"]
    make(tmp_path / "in", dict(zip(names, "ABCD", strict=True)))
    run([tmp_path / "in", tmp_path / "in" / "p3" / "jaw.ply"])
    texts = {path.stem: path.read_text()[0] for path in out.glob("*.vtp")}
    assert texts == {"p1_day1_scan": "A", "p2_day1_Scan": "B", "jaw_stl": "C", "jaw_ply": "D"}


def test_a_namesake_in_a_later_run_does_not_overwrite_and_each_keeps_its_name(tmp_path, out, run):
    first, second = make(tmp_path, {"p1/scan.stl": "A", "p2/scan.stl": "B"})
    run(first), run(second), run([second, first])
    assert {path.stem: path.read_text()[0] for path in out.glob("*.vtp")} == {"scan": "A", "p2_scan": "B"}


def test_results_beside_their_inputs_overwrite_nothing_and_are_not_taken_for_inputs(tmp_path, run):
    folder, files = tmp_path / "in", {"a.vtp": "A", "b.stl": "B", "summary.csv": "mine"}
    make(folder, files)
    run(folder, folder / "earlier")
    assert statuses(run(folder, folder)) == {"in_a": "done", "b": "done"}
    again = run(folder, folder)
    assert statuses(again) == {"in_a": "kept", "b": "kept"} and again.summary_path.name == "summary_2.csv"
    assert {name: (folder / name).read_text() for name in files} == files


def test_an_earlier_result_given_as_an_input_is_not_overwritten(tmp_path, out, run):
    (scan,) = make(tmp_path, {"a.stl": "A"})
    run(scan)
    study = run([scan, out / "a.vtp"], jaw="upper")
    assert "a.vtp, an input" in study.failed[0].message and (out / "a.vtp").read_text() == "A None"


def test_a_summary_given_as_the_list_is_not_overwritten(tmp_path, run):
    summary = run(make(tmp_path, {"a.stl": "A", "b.stl": "B"})).summary_path
    again = run(summary)
    assert statuses(again) == {"a": "kept", "b": "kept"} and again.summary_path != summary


def test_two_cases_that_want_one_file_do_not_overwrite_each_other(tmp_path, out, run):
    study = run(make(tmp_path, {"a.stl": "A", "b.stl": "B"}), extras=("shared.vtk",))
    assert "is not this scan's" in study.failed[0].message and (out / "shared.vtk").read_text() == "A"


def test_a_result_that_was_edited_is_set_aside_before_it_is_replaced(tmp_path, out, run):
    (scan,) = make(tmp_path, {"a.stl": "A"})
    run(scan)
    (out / "a.vtp").write_text("corrected")
    (outcome,) = run(scan, jaw="upper").outcomes
    (aside,) = (out / "replaced").rglob("a.vtp")
    assert aside.read_text() == "corrected" and aside.relative_to(out).as_posix() in outcome.warnings[0]


def test_earlier_exports_stay_until_the_result_they_came_from_changes(tmp_path, out, run):
    (scan,) = make(tmp_path, {"a.stl": "A"})
    run(scan, extras=("{stem}.png",)), run(scan, extras=("{stem}.obj",))
    assert visible(out) == ["a.obj", "a.png", "a.vtp"]
    run(scan, jaw="upper")
    assert visible(out) == ["a.vtp"]


def test_a_list_gives_each_case_its_options_and_a_bad_row_fails_alone(tmp_path, out, run):
    rows = "Study\r\nFile;Jaw;Notes\r\nsub\\a.stl;UPPER;x\r\nsub/a.stl;;\r\n;;\r\nb.stl;left;\r\ngone.stl;;\r\n"
    make(tmp_path, {"sub/a.stl": "A", "b.stl": "B", "cases.csv": rows})
    study = run(tmp_path / "cases.csv", jaw="lower")
    assert statuses(study) == {"a": "done", "a_2": "done", "b": "failed", "gone": "failed"}
    assert [(out / name).read_text() for name in ("a.vtp", "a_2.vtp")] == ["A upper", "A lower"]
    assert "cases.csv, line 6: jaw is 'left'" in study.failed[0].message


@pytest.mark.parametrize(
    ("name", "cause"), [("in", "holds no STL"), ("in/a.csv", "lists no scans"), ("in/a.xlsx", "save it as")]
)
def test_an_input_without_scans_is_a_failure(tmp_path, run, name, cause):
    make(tmp_path / "in", {"a.dcm": "", "a.csv": "scan\n", "a.xlsx": ""})
    assert cause in run(tmp_path / name).failed[0].message


def test_what_would_fail_every_case_is_refused_at_once(tmp_path, out, run):
    (scan,) = make(tmp_path, {"a.stl": "A"})
    with pytest.raises(DentalScanError, match="gone: no such file"):
        run(scan, weights=tmp_path / "gone")
    with pytest.raises(DentalScanError, match="cannot be written"):
        run(scan, scan)
    run(scan)
    make(out, {".dentalscan/later.json": json.dumps({"format": 3})})
    with pytest.raises(DentalScanError, match="newer DentalScan"):
        run(scan)
