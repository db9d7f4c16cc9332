import pytest

from dentalscan.study import AbutmentJob
from dentalscan.study.cases import find_cases
from Testing.study.jobs import make

LISTS = [
    'scan,tooth,series,antagonist,healing_abutment,platform,retention\na.stl,36,,up.stl,4.5x3,"1.5,-2,3",screw\n',
    'File;FDI;Opposing jaw;Healing abutment;Platform;Retention\r\na.stl;36,00;up.stl;4,5 X 3 mm;"1,5;-2;3";Screw\r\n',
    "scan\tTooth no.\tantagonist\thealing-abutment\tplatform\tretention\na.stl\tLL6\tup.stl\t4.5*3\t1.5 -2 3\tSCREW",
]


@pytest.mark.parametrize("text", LISTS)
def test_a_row_fills_in_what_the_command_left_open(tmp_path, text):
    (case,) = find_cases(AbutmentJob(system="OSSTEM", series="R"), make(tmp_path, {"a.csv": text}), tmp_path / "out")
    given = {"antagonist": tmp_path / "up.stl", "healing_abutment": (4.5, 3), "platform": (1.5, -2, 3)}
    assert case.job == AbutmentJob(system="OSSTEM", series="R", tooth=36, retention="screw", **given)


@pytest.mark.parametrize(
    ("column", "value"), [("tooth", "19"), ("healing_abutment", "5"), ("axis", "0 1"), ("pin", "36")]
)
def test_a_cell_that_cannot_be_read_is_named_with_its_line(tmp_path, column, value):
    (case,) = find_cases(AbutmentJob(), make(tmp_path, {"a.csv": f"scan,{column}\na.stl,{value}\n"}), tmp_path / "out")
    assert f"a.csv, line 2: {column}: '{value}' is not" in case.problem


@pytest.mark.parametrize("cells", ['"15,16","buccal:2,5, palatal:3",Y', "15 + 16,Labial 2.5 mm; lingual:3,+y"])
def test_a_row_names_several_teeth_each_with_its_probe_depth(tmp_path, cells):
    files = make(tmp_path, {"a.csv": f"scan,teeth,probe depth,scan_body_axis\na.stl,{cells}\n"})
    (case,) = find_cases(AbutmentJob(), files, tmp_path / "out")
    assert case.job == AbutmentJob(tooth=(15, 16), probe=("buccal:2.5", "lingual:3"), scan_body_axis="+y")
