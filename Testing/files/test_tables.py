import csv
from pathlib import Path

import pytest

from dentalscan.errors import DentalScanError
from dentalscan.files.tables import parse_point, read_table, write_table

SAVED = {
    "clean": "scan,tooth,height\na b.stl,36,4.5\nü.stl,46,\n",
    "windows": "\ufeffscan,tooth,height\r\na b.stl,36,4.5\r\nü.stl,46,",
    "semicolons": "sep=;\nscan;tooth;height\na b.stl;36;4,5\nü.stl;46;\n",
    "tabs": "scan\ttooth\theight\na b.stl\t36.0\t4.50 mm\nü.stl\t46\n",
    "titled": "Implant study, 2024,,\n\nscan,tooth,height\n,,\na b.stl,36,4.5\n\nü.stl,46,\n,,\n",
    "quote in the title": '"Spring study\nscan,tooth,height\na b.stl,36,4.5\nü.stl,46,\n',
    "wrapped header": 'scan;tooth;"height\n(mm)"\na b.stl;36;4,5\nü.stl;46;\n',
    "renamed": ',Notes, Height (mm) ,TOOTH,File\n,"one,\ntwo","4,5", 36 ,a b.stl\n,,,46, ü.stl\n,just a note\n',
    "alias beside the name": "file,scan,tooth,height\n1,a b.stl,36,4.5\n2,ü.stl,46,\n",
    "two pages": "scan,tooth,height\na b.stl,36,4.5\nscan,tooth,height\nü.stl,46,\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, required=("scan", "tooth"), encoding="utf-8"):
        (tmp_path / "cases.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "cases.csv", required, ["height", "antagonist"], {"file": "scan"})

    return read


@pytest.mark.parametrize("way", SAVED)
def test_a_table_means_the_same_however_it_was_saved(read, tmp_path, way):
    rows = [(row.path("scan"), row.integer("tooth"), row.number("height")) for row in read(SAVED[way])]
    assert rows == [(tmp_path / "a b.stl", 36, 4.5), (tmp_path / "ü.stl", 46, None)]


def test_a_single_column_keeps_its_commas_and_windows_paths_open_anywhere(read, tmp_path):
    rows = read("scan\nSmith, J.stl\nsub\\a.stl\n/data/b.stl\n", ["scan"])
    assert [row.path("scan") for row in rows] == [
        tmp_path / "Smith, J.stl",
        tmp_path / "sub/a.stl",
        Path("/data/b.stl"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("scan,height\na,1\n", "line 1: the header has no column named tooth"),
        ("scan,tooth,Tooth\na,1,2\n", "tooth appears twice"),
        ("scan,tooth,antagonst\na,36,b\n", "did you mean antagonist"),
        ("scan,tooth,height\n\na,36,4,5\n", "line 3: has more cells than the header"),
        ("scan,tooth\na,\n", "line 2: tooth is empty"),
        ("scan,tooth\na,3.6\n", "'3.6', which is not a whole number"),
        ("scan,tooth\na,nan\n", "'nan', which is not a number"),
        ("scan;tooth\na;04.Mai\n", "'04.Mai', which is not a number"),
        ('scan,tooth\n"a,36\nb,46\n', "line 2: a quotation mark is never closed"),
        ("scan,tooth\na,3\0\0\0", "is damaged"),
        pytest.param('scan,tooth\n"a,36\n' + "b,46\n" * 30_000, "unclosed quotation mark", id="long open quote"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(read, text, message):
    with pytest.raises(DentalScanError, match=f"cases.csv.*{message}"):
        [row.integer("tooth") for row in read(text)]


def test_another_encoding_is_refused_with_the_way_out(read):
    with pytest.raises(DentalScanError, match="CSV UTF-8"):
        read(SAVED["clean"], encoding="cp1252")


@pytest.mark.parametrize(
    "text", ["1.5,-2,3", "(1.5, -2.0, 3)", "1,5; -2; 3", "1,5 \N{MINUS SIGN}2,0 3,0", "1,5, -2, 3"]
)
def test_points_are_read_as_people_type_them(text):
    assert parse_point(text) == (1.5, -2, 3)


@pytest.mark.parametrize("text", ["1,5,2,3", "1,2", "nan,0,0"])
def test_an_unclear_point_is_refused(text):
    with pytest.raises(DentalScanError, match="three numbers"):
        parse_point(text)


@pytest.mark.parametrize("separator", [",", ";"])
def test_written_text_never_starts_a_formula_and_is_read_back_as_it_was(tmp_path, separator):
    names = ["=SUM(1,2).stl", "+1", "-x", "@a", "a;=1", "'=quoted", "plain"]
    write_table(tmp_path / "out.csv", ["scan", "x"], [{"scan": name, "x": -1.5} for name in names])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@")) and cell != "-1.5"] == []
    rows = read_table(tmp_path / "out.csv", ["scan", "x"])
    assert [(row.text("scan"), row.number("x")) for row in rows] == [(name, -1.5) for name in names]
