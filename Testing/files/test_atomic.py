import pytest

from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import replacing, write_text
from dentalscan.files.paths import extended


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_text(tmp_path / "result.json", "old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "result.json") as temporary:
        temporary.write_text("half of the n")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result.json": "old"}


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    write_text(tmp_path / "out", "a file, not a folder")
    with pytest.raises(DentalScanError, match=r"result\.json: cannot be written"):
        write_text(tmp_path / "out" / "result.json", "new")


def test_only_long_windows_paths_get_the_prefix():
    long = "x" * 300
    assert extended("C:\\scan.stl") == "C:\\scan.stl"
    assert extended(f"C:\\{long}") == extended(f"\\\\?\\C:\\{long}") == f"\\\\?\\C:\\{long}"
    assert extended(f"\\\\server\\{long}") == f"\\\\?\\UNC\\server\\{long}"
