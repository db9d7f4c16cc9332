import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from dentalscan.errors import DentalScanError
from dentalscan.files.tables import parse_point, read_table, write_table
from Testing.properties import damaged, in_any_case, seeded, with_either_decimal_mark

NAMES = st.text("aü患1 .,;|\t\n\"'=+-@", min_size=1, max_size=8).map(str.strip).filter(bool)
SIZES = st.integers(-9999, 9999).map(lambda hundredths: hundredths / 100)
ROWS = st.lists(st.tuples(NAMES, SIZES), min_size=1, max_size=4)
TITLES = st.lists(st.sampled_from([[], ["", ""], ["Implant study; 2024, spring"], ["Scan"]]), max_size=3)


def read(path):
    return [(row.text("scan"), row.number("height")) for row in read_table(path, ["scan"], ["height"])]


@seeded()
@given(ROWS, TITLES, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.data())
def test_a_table_means_the_same_in_any_dialect(tmp_path, rows, titles, separator, line_end, data):
    rows = [(name.replace("'", "a"), size) for name, size in rows]  # An apostrophe may be a guard against formulas.
    table = [[data.draw(in_any_case(name)) for name in ("scan", "height", "notes")]]
    for name, size in rows:
        table += [[name, data.draw(with_either_decimal_mark(size)), "a note"], *[[""] * 3] * data.draw(st.booleans())]
    order, text = data.draw(st.permutations(range(3))), io.StringIO()
    quoting = data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows(titles + [[cells[index] for index in order] for cells in table])
    (tmp_path / "cases.csv").write_bytes(text.getvalue().encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig"]))))
    assert read(tmp_path / "cases.csv") == rows


@seeded()
@given(ROWS)
def test_what_is_written_is_read_back(tmp_path, rows):
    write_table(tmp_path / "out.csv", ["scan", "height"], [{"scan": name, "height": size} for name, size in rows])
    assert read(tmp_path / "out.csv") == rows


@seeded(150)
@given(damaged(b'Study\nscan,height\na.stl,4.5\n"b, c.stl",3\n', [b'"', b",", b";", b"\n", b"\r", b"\0", b"e9"]))
def test_a_damaged_table_gives_paths_and_numbers_or_one_line_that_names_it(tmp_path, data):
    (tmp_path / "cases.csv").write_bytes(data)
    try:
        rows = read(tmp_path / "cases.csv")
    except DentalScanError as error:
        assert str(error).startswith(str(tmp_path / "cases.csv")) and "\n" not in str(error)
    else:
        assert all(name and "\0" not in name and (size is None or abs(size) < float("inf")) for name, size in rows)


@seeded()
@given(st.tuples(SIZES, SIZES, SIZES), st.sampled_from([",", ", ", ";", "; ", " "]), st.booleans())
def test_a_point_is_read_with_any_separator_and_decimal_mark(point, separator, has_decimal_commas):
    mark = "," if has_decimal_commas and separator != "," else "."
    assert parse_point(separator.join(f"{value:g}".replace(".", mark) for value in point)) == point
