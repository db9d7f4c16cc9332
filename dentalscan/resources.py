"""Where the shipped weights, catalogues and sample case are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

# Wheels and the built extension carry Resources inside the package; a clone keeps it alongside.
RESOURCES = _PACKAGE / "Resources" if (_PACKAGE / "Resources").is_dir() else _PACKAGE.parent / "Resources"
SAMPLE_SCAN = RESOURCES / "sample" / "sample-lower.ply"
SAMPLE_ANTAGONIST = RESOURCES / "sample" / "sample-upper.ply"
