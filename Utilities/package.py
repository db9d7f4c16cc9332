"""Write the archives that Slicer's "Install from file" takes, from the file lists in the CMakeLists.txt files."""

import argparse
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NAME = "DentalScan"
SLICER_VERSIONS = ("5.10", "5.12")
# On macOS an archive suits one build of Slicer, whose revision is under Help > About.
MACOS_REVISIONS = {"5.10.0": 34045, "5.12.4": 34645}
MOST_BYTES = 60_000_000


def cmake_values(folder: Path, command: str) -> list[list[str]]:
    """The arguments of each use of a command in a folder's CMakeLists.txt."""
    text = re.sub(r"(?m)^\s*#.*", "", (folder / "CMakeLists.txt").read_text(encoding="utf-8"))
    uses = re.findall(rf'(?m)^{command}\(((?:"[^"]*"|[^")])*)\)', text)
    return [[word.strip('"') for word in re.findall(r'"[^"]*"|\S+', use)] for use in uses]


def cmake_variables(folder: Path) -> dict[str, list[str]]:
    """What a folder's CMakeLists.txt sets."""
    return {name: values for name, *values in cmake_values(folder, "set")}


def packaged_files(root: Path = ROOT) -> dict[str, Path]:
    """The source of each file, by its path under qt-scripted-modules."""
    top = cmake_variables(root)
    files = {"dentalscan/LICENSE": root / "LICENSE"}
    for variable, prefix in (("ENGINE_SCRIPTS", ""), ("ENGINE_RESOURCES", "dentalscan/")):
        for pattern in map(Path, top[variable]):
            found = (root / pattern.parent).rglob(pattern.name)
            files |= {prefix + path.relative_to(root).as_posix(): path for path in found}
    for (module,) in cmake_values(root, "add_subdirectory"):
        lists = cmake_variables(root / module)
        for entry in lists["MODULE_PYTHON_SCRIPTS"] + lists["MODULE_PYTHON_RESOURCES"]:
            name = entry.replace("${MODULE_NAME}", module)
            files[name] = root / module / name
    return dict(sorted(files.items()))


def description() -> str:
    """The text of the .s4ext file."""
    top, entry = cmake_variables(ROOT), json.loads((ROOT / f"{NAME}.json").read_text(encoding="utf-8"))
    keys = ("homepage", "contributors", "description", "iconurl", "screenshoturls", "depends")
    fields = {"scm": "git", "scmurl": entry["scm_url"], "scmrevision": version(), "category": entry["category"]}
    fields |= {key: " ".join(top[f"EXTENSION_{key.upper()}"]) for key in keys} | {"enabled": "1"}
    return "".join(f"{key} {value}\n" for key, value in fields.items())


def version() -> str:
    """The package's version."""
    return re.findall(r'__version__ = "(.+)"', (ROOT / "dentalscan" / "__init__.py").read_text(encoding="utf-8"))[0]


def write_archive(folder: Path, slicer_version: str, macos_revision: int | None = None) -> Path:
    """One archive: for Windows and Linux or, given a revision, for macOS."""
    platform = "macOS" if macos_revision else "Windows-Linux"
    path = folder / f"{NAME}-{version()}-Slicer-{slicer_version}-{platform}.zip"
    top = f"{NAME}/Slicer.app/Contents/Extensions-{macos_revision}/{NAME}" if macos_revision else NAME
    series = "Slicer-" + ".".join(slicer_version.split(".")[:2])
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        # Slicer takes the top folder from the first entry.
        archive.writestr(f"{top}/share/{series}/{NAME}.s4ext", description())
        for name, source in packaged_files().items():
            archive.write(source, f"{top}/lib/{series}/qt-scripted-modules/{name}")
    if path.stat().st_size > MOST_BYTES:
        raise SystemExit(f"{path} is larger than {MOST_BYTES // 10**6} MB")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    parser.add_argument("--macos", nargs=2, metavar=("VERSION", "REVISION"), help="only the archive for this build")
    options = parser.parse_args()
    targets: list[tuple[str, int | None]] = [*((series, None) for series in SLICER_VERSIONS), *MACOS_REVISIONS.items()]
    if options.macos:
        if not re.fullmatch(r"\d+\.\d+(\.\d+)? \d+", " ".join(options.macos)):
            parser.error("--macos takes a version and a revision, such as 5.10.0 34045")
        targets = [(options.macos[0], int(options.macos[1]))]
    for target in targets:
        path = write_archive(options.out, *target)
        print(f"{path} ({path.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
