import pytest

from dentalscan.abutment.parts.catalogue import load_catalogue
from dentalscan.abutment.parts.rules import Rules, load_rules
from dentalscan.errors import DentalScanError
from Testing.abutment import sites
from Testing.abutment.sites import ENTERED, design

HEADER = "system,series,transgingival,diameter,height"


def saved(folder, text, name="stock.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def test_every_shipped_part_has_a_source_no_order_code_and_says_that_it_is_unverified():
    catalogue = load_catalogue()
    assert catalogue.series == {"OSSTEM": ("M", "R"), "STRAUMANN": ("NC", "RC"), "GENERIC": ("N", "R", "W")}
    assert all(part.source and not part.order_code and "unverified" in part.label for part in catalogue.parts)


def test_a_series_holds_only_its_own_connection_under_either_name():
    assert {(part.system, part.series) for part in load_catalogue().select(" osstem", "Mini")} == {("OSSTEM", "M")}


def test_a_clinics_catalogue_replaces_the_shipped_one(tmp_path):
    path = saved(
        tmp_path, "Our stock\n\nSystem;Series;G/H;Diameter (mm);Post;Code;Verified\nAcme;x;2,5;5,2;6;007;Yes\n"
    )
    (best,) = design(system="ACME", series="X", catalogue=path, **ENTERED).parts
    assert best.part.label == "ACME X 007: G/H 2.5, Ø 5.2, post 6 mm"
    with pytest.raises(DentalScanError, match=r"stock\.csv has no parts for OSSTEM R"):
        design(catalogue=path)


def test_a_system_typed_loosely_stays_one_system_and_an_angle_column_is_known_by_other_names(tmp_path):
    path = saved(tmp_path, f"{HEADER},Angle (°)\nOsstem.,R,2,5,7,17°\nosstem ,regular,2,5,7,\n")
    assert [part.angle for part in load_catalogue(path).select("OSSTEM", "R")] == [17, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\n", "lists no parts"),
        (f"{HEADER}\nA,B,2,45,5\n", "line 2: diameter is 45"),
        (f"{HEADER}\nA,B,2,4.5,\n", "line 2: height is empty"),
        (f"{HEADER},format\nA,B,2,4.5,5,2\n", "update DentalScan"),
    ],
)
def test_a_faulty_catalogue_is_refused_by_line(tmp_path, text, cause):
    with pytest.raises(DentalScanError, match=cause):
        load_catalogue(saved(tmp_path, text))


def test_a_rules_file_replaces_only_the_rules_it_names(tmp_path):
    rules = load_rules(saved(tmp_path, "margin_depth = 1\n[crown_thickness]\nCast_Gold = 0.8\n", "rules.toml"))
    assert rules == Rules(margin_depth=1, crown_thickness={**Rules().crown_thickness, "cast-gold": 0.8})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("margin = 1", "no rule named 'margin'"), ("post_least = -4", "post_least"), ("post_least = 3,5", "line 1")],
)
def test_a_faulty_rules_file_is_refused(tmp_path, text, cause):
    with pytest.raises(DentalScanError, match=cause):
        load_rules(saved(tmp_path, text, "rules.toml"))


def test_headers_as_makers_write_them_are_read(tmp_path):
    text = f"{HEADER},Angulation (degrees),Retention type\nA,B,2,5,7,25,Cement only\nA,B,2,5,7,0,cement / screw\n"
    assert [(p.angle, p.retention) for p in load_catalogue(saved(tmp_path, text)).parts] == [
        (25, "cement"),
        (0, "both"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER},Tilt of post\nA,B,2,5,7,25\n", "'Tilt of post' is not known; did you mean angle"),
        (f"{HEADER},Cemented?\nA,B,2,5,7,yes\n", "did you mean retention"),
        (f"{HEADER},name\nA,B,2,5,7,Angled 25°\n", "line 2: Angled 25° seems to be angled"),
        (f"{HEADER},retention\nA,B,2,5,7,glue\n", "line 2: retention is 'glue'"),
        (f"{HEADER},platform_diameter\nA,B,2,2,7,8\n", "line 2: diameter is 2 on a platform_diameter of 8"),
    ],
)
def test_a_catalogue_that_would_give_wrong_advice_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(DentalScanError, match=cause):
        load_catalogue(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[crown_thickness]\nzirconia = 1\npost_least = 6", "post_least is a rule, not a crown material"),
        ("emergence_allowance = 50", "emergence_allowance is 50; it must be a number from 0 to 3"),
        ("margin_depth = 75", "margin_depth is 75"),
        ("margin_depth = 3.5", "margin_depth_most_cement and _screw both forbid"),
        ("[crown_thickness]\nzirconia = 15", "the thickness of zirconia is 15"),
    ],
)
def test_rules_that_no_clinic_could_mean_are_refused_by_name(tmp_path, text, cause):
    with pytest.raises(DentalScanError, match=rf"rules\.toml: .*{cause}"):
        load_rules(saved(tmp_path, text, "rules.toml"))


def test_the_order_of_a_catalogues_rows_changes_nothing_at_a_free_end(tmp_path):
    rows = [f"A,B,2,{diameter},5.5" for diameter in (4, 5, 6, 7)]
    ridge = sites.gum(height=lambda x, y, crest: 3 + 0 * x)
    found = [
        design(sites.jaw(ridge, teeth={34: 18.5, 35: 9.5}), "A", "B", catalogue=saved(tmp_path, text), **ENTERED)
        for text in ("\n".join([HEADER, *rows]), "\n".join([HEADER, *rows[::-1]]))
    ]
    assert [ranked.part for ranked in found[0].parts] == [ranked.part for ranked in found[1].parts]
    assert (found[0].chosen.part.diameter, found[0].diameter.source) == (7, "predicted")
