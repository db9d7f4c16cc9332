import pytest

from dentalscan.abutment.ssa3d.network import NetworkConfig
from dentalscan.errors import DentalScanError
from Training.abutment.data.datasets import find_table
from Training.abutment.data.examples import Label, prepare
from Training.abutment.data.records import read_records, split_records

HEADER = "scan,tooth,system,series,transgingival,diameter,height"


def table(folder, text):
    (folder / "cases.csv").write_text(text, encoding="utf-8")
    return folder / "cases.csv"


def test_a_spreadsheets_table_reads_as_a_clean_one(tmp_path):
    text = "\ufeffCases 2026\r\n\r\nScan;Tooth;System;Series;G/H;Diameter (mm);Post\r\n"
    text += "a\\1.stl;36;Osstem;Regular;2;4,5;5,5\r\n"
    (record,) = read_records(table(tmp_path, text))
    assert (record.scan, record.label) == (tmp_path.resolve() / "a" / "1.stl", Label(36, "OSSTEM R", [2, 4.5, 5.5]))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.stl,19,OSSTEM,R,2,4.5,5.5", "line 2: 19 is not an FDI"),
        ("a.stl,36,OSSTEM,R,2,45,5.5", "line 2: diameter is 45"),
        ("a.stl,36,OSSTEM,R,,4.5,5.5", "line 2: transgingival is empty"),
        ("", "lists no cases"),
    ],
)
def test_a_row_that_makes_no_sense_is_refused(tmp_path, row, cause):
    with pytest.raises(DentalScanError, match=cause):
        read_records(table(tmp_path, f"{HEADER}\n{row}\n"))


@pytest.mark.parametrize("row", ["p{0}/{1}.stl,{2},A,R,2,5,5,", "{1}{0}.stl,{2},A,R,2,5,5,Name {0}"])
def test_a_patients_cases_stay_on_one_side(tmp_path, row):
    rows = [row.format(patient, jaw, tooth) for patient in range(10) for jaw, tooth in (("upper", 16), ("lower", 36))]
    training, validation = split_records(read_records(table(tmp_path, "\n".join([f"{HEADER},patient", *rows]))), 0.3)
    assert len(training) == 14
    assert [record.label.tooth for record in validation] == [16, 36] * 3


def test_a_scan_that_cannot_be_used_is_named_and_left_out(tmp_path, capsys):
    (tmp_path / "empty.stl").touch()
    records = read_records(table(tmp_path, f"{HEADER}\nempty.stl,36,A,R,2,5,5\nlost.stl,36,A,R,2,5,5\n"))
    assert prepare(records, NetworkConfig(), tmp_path / "cache") == []
    messages = capsys.readouterr().err
    assert "empty.stl" in messages and "lost.stl: no such file" in messages and "2 left out" in messages


def test_a_folder_stands_for_its_only_table(tmp_path):
    (tmp_path / "colours.csv").touch()
    assert find_table(tmp_path) is None
    cases = table(tmp_path, HEADER)
    assert find_table(tmp_path) == cases
    (tmp_path / "stock.CSV").touch()
    with pytest.raises(DentalScanError, match="give one of them"):
        find_table(tmp_path)
