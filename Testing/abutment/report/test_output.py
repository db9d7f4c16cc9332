import hashlib
import json
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import pytest

from dentalscan.abutment.output import write_design
from dentalscan.abutment.parts.catalogue import Catalogue, Part
from dentalscan.abutment.report.drawing import section_svg
from dentalscan.abutment.report.page import report_html
from dentalscan.abutment.report.record import to_record
from dentalscan.mesh.io.writing import write_mesh
from dentalscan.mesh.units import ConvertedMesh
from Testing.abutment import sites
from Testing.abutment.sites import ENTERED, PREDICTION, antagonist, design, holed, jaw


def test_the_json_holds_each_size_with_its_source_and_each_part_with_its_checks(tmp_path):
    paths = write_design(design(antagonist=antagonist(), prediction=PREDICTION, **ENTERED), tmp_path, "lower.v2")
    assert [path.name for path in paths] == ["lower.v2-36.json", "lower.v2-36.html"]
    record = json.loads(paths[0].read_text(encoding="utf-8"))
    assert record["transgingival"] == {"mm": pytest.approx(2.57, abs=0.03), "source": "measured", "interval": None}
    assert record["diameter"] == {"mm": 5.2, "source": "predicted", "interval": [4.5, 6]}
    assert record["prediction"]["intervals"]["diameter"] == [4.5, 6]
    assert record["prediction"]["nearest_size"] == {"transgingival": 2, "diameter": 5, "height": 5.5, "verified": False}
    assert (record["measurements"]["restorative_space"], record["measurements"]["mesiodistal_gap"]) == (12, 10)
    assert {check["status"] for part in record["parts"] for check in part["checks"]} == {"pass", "warn", "not checked"}


def test_what_the_inputs_cannot_give_is_null():
    record = to_record(design())
    assert record["transgingival"] == {"mm": None, "source": None, "interval": None}
    assert (record["prediction"], record["pose"], record["measurements"]["tissue_height"]) == (None, None, None)


def test_the_platform_is_typed_and_written_in_the_files_own_unit():
    scan = jaw()
    scan = replace(scan, mesh=ConvertedMesh(scan.mesh.vertices, scan.mesh.faces, None, "cm"))
    record = to_record(design(scan, platform=(0, 0, -0.1), axis=(0, 0, 1), units="cm", antagonist=antagonist(1.2, 0.8)))
    assert (record["pose"]["platform"], record["measurements"]["restorative_space"]) == ([0, 0, -0.1], 13)


@pytest.mark.parametrize(
    ("view", "labels"),
    [("buccolingual", {"buccal", "3.3", "3.7", "space 12.0"}), ("mesiodistal", {"mesial", "4.1", "gap 10.0"})],
)
def test_the_sections_are_dimensioned(view, labels):
    svg = ElementTree.fromstring(section_svg(design(antagonist=antagonist(), **ENTERED), view))
    assert labels <= {element.text for element in svg.iter()}


def test_the_report_says_what_is_unverified_simulated_and_not_checked():
    page = report_html(design(prediction=PREDICTION, **ENTERED))
    assert all(words in page for words in ("(unverified)", "simulated sites", "not checked", "not a medical device"))


def test_a_users_text_stays_text_in_the_report():
    text = "<SCRIPT>ALERT(1)</SCRIPT>"
    part = Part(text, text, 2, 5, 5.5, name=text, order_code=text, source=text)
    page = report_html(design(system=text, series=text, catalogue=Catalogue((part,)), **ENTERED), text)
    assert "<SCRIPT" not in page
    assert "&lt;SCRIPT&gt;" in page


def test_the_report_runs_from_the_case_through_the_part_and_its_reasons_to_the_standing_notes():
    found = design(prediction=PREDICTION, **ENTERED)
    page = report_html(found, "Case 12", date(2026, 3, 5))
    order = [
        "Case 12</b>",
        "2026-03-05",
        found.summary,
        "takes a screw",
        "No antagonist",
        "<img",
        "<footer>",
        "simulated",
    ]
    assert [page.index(words) for words in order] == sorted(page.index(words) for words in order)
    assert not any(words in warning for warning in found.warnings for words in ("simulated", "Unverified", "--"))


def test_the_files_are_recorded_by_name_and_digest_without_their_folder(tmp_path):
    write_mesh(path := tmp_path / "Jane Doe" / "upper.stl", antagonist())
    found = design(antagonist=path, **ENTERED)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert to_record(found)["inputs"] == {"antagonist": {"name": "upper.stl", "digest": digest}}
    assert digest[:16] in report_html(found) and "Jane" not in report_html(found)


def test_the_rim_has_72_points_that_are_null_where_unseen_and_the_tissue_height_is_the_lowest():
    record = to_record(design(holed(jaw(sites.open_gum()), [(0, 3, 4.2)], 0.6), **ENTERED))
    seen = [point for point in record["rim"] if point]
    assert len(record["rim"]) == 72 and record["rim"][0] is None and 60 < len(seen) < 72
    assert record["measurements"]["tissue_height"] == pytest.approx(min(z for _, _, z in seen), abs=0.001)


def test_the_record_and_the_report_name_the_chosen_part():
    found = design(**ENTERED).choose(2)
    assert to_record(found)["chosen"] == to_record(found)["parts"][2]
    assert f'"answer">{found.parts[2].part.label}</p><p>Chosen abutment' in report_html(found)


@pytest.mark.parametrize(
    ("scan", "tooth", "inner", "down"), [(jaw(), 36, "lingual", False), (sites.upper_jaw(), 16, "palatal", True)]
)
def test_an_upper_site_is_drawn_with_its_crown_pointing_down(scan, tooth, inner, down):
    svg = ElementTree.fromstring(section_svg(design(scan, tooth=tooth, **ENTERED), "buccolingual"))
    rows = {element.text: float(element.get("y")) for element in svg.iter() if element.text}
    assert (rows[inner] > rows["platform"]) == down
