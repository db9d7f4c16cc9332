import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from dentalscan.abutment.output import write_design
from dentalscan.abutment.parts.catalogue import Catalogue, Part
from dentalscan.abutment.report.drawing import section_svg
from dentalscan.abutment.report.page import report_html
from dentalscan.abutment.report.record import to_record
from dentalscan.mesh.units import ConvertedMesh
from Testing.abutment.sites import ENTERED, PREDICTION, antagonist, design, jaw


def test_the_json_holds_each_size_with_its_source_and_each_part_with_its_checks(tmp_path):
    paths = write_design(design(antagonist=antagonist(), prediction=PREDICTION, **ENTERED), tmp_path, "lower.v2")
    assert [path.name for path in paths] == ["lower.v2-36.json", "lower.v2-36.html"]
    record = json.loads(paths[0].read_text(encoding="utf-8"))
    assert record["transgingival"] == {"mm": pytest.approx(2.57, abs=0.03), "source": "measured", "interval": None}
    assert record["diameter"] == {"mm": 5.2, "source": "predicted", "interval": [4.5, 6]}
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


def test_the_warnings_come_before_the_parts_so_that_a_long_report_has_them_on_its_first_page():
    page = report_html(design(**ENTERED))
    assert page.index("not a medical device") < page.index("No antagonist") < page.index("Parts that fit")


def test_a_users_text_stays_text_in_the_report():
    text = "<SCRIPT>ALERT(1)</SCRIPT>"
    part = Part(text, text, 2, 5, 5.5, name=text, order_code=text, source=text)
    page = report_html(design(system=text, series=text, catalogue=Catalogue((part,)), **ENTERED), text)
    assert "<SCRIPT" not in page
    assert "&lt;SCRIPT&gt;" in page
