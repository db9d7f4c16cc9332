import ast
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from dentalscan.resources import RESOURCES
from Testing.data import ROOT
from Utilities import package

MODULES = ("ToothSegmentation", "DentalAbutment")
# Slicer has neither package at first, and its own process must never load torch.
WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, safetensors=None)\n"


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts}


def test_cmake_lists_every_file_that_the_extension_needs():
    needed = set().union(*(files_in(ROOT / folder) for folder in (*MODULES, "dentalscan", RESOURCES)))
    needed = {path for path in needed if path.name != "CMakeLists.txt"} | {ROOT / "LICENSE"}
    assert set(package.packaged_files().values()) == needed


def test_the_index_entry_agrees_with_cmake():
    entry = json.loads((ROOT / "DentalScan.json").read_text())
    assert package.cmake_values(ROOT, "project") == [["DentalScan"]]
    assert entry["build_dependencies"] == package.cmake_variables(ROOT)["EXTENSION_DEPENDS"] == ["PyTorch"]


def test_a_macos_archive_names_the_revision_in_its_paths(tmp_path, monkeypatch):
    monkeypatch.setattr(package, "packaged_files", lambda: {"M.py": ROOT / "LICENSE"})
    top = "DentalScan/Slicer.app/Contents/Extensions-34045/DentalScan"
    with zipfile.ZipFile(package.write_archive(tmp_path, "5.10.0", 34045)) as archive:
        assert archive.namelist() == [
            f"{top}/share/Slicer-5.10/DentalScan.s4ext",
            f"{top}/lib/Slicer-5.10/qt-scripted-modules/M.py",
        ]


def test_both_modules_work_from_the_unpacked_archive_and_only_the_worker_loads_torch(tmp_path):
    path = package.write_archive(tmp_path, "5.12")
    assert path.stat().st_size < package.MOST_BYTES
    with zipfile.ZipFile(path) as archive:
        assert "depends PyTorch" in archive.read("DentalScan/share/Slicer-5.12/DentalScan.s4ext").decode()
        archive.extractall(tmp_path / "Erweiterungen für Slicer")
    (modules,) = tmp_path.glob("*/DentalScan/lib/Slicer-5.12/qt-scripted-modules")
    script = """
sys.path.insert(0, sys.argv[1])
import json
from DentalAbutmentLib import DentalAbutmentLogic
from ToothSegmentationLib import ToothSegmentationLogic
from dentalscan.resources import SAMPLE_ANTAGONIST, SAMPLE_SCAN
teeth = ToothSegmentationLogic()
scan, antagonist = teeth.load_scan(SAMPLE_SCAN), teeth.load_scan(SAMPLE_ANTAGONIST)
teeth.segment(scan)
teeth.export(scan, "out")
logic = DentalAbutmentLogic(teeth.scene)
nodes = logic.design(scan, 36, "OSSTEM", "R", antagonist=antagonist)
pose = logic.result(nodes).pose
design = logic.move_implant(nodes, pose.platform - 0.2 * pose.axis, pose.axis)
logic.save_report(nodes, "out")
print(json.dumps([str(SAMPLE_SCAN), design.summary]))
"""
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH + script, modules], cwd=tmp_path)
    sample, summary = json.loads(output)
    assert Path(sample).is_relative_to(modules / "dentalscan" / "Resources") and summary.startswith("OSSTEM R")


@pytest.mark.parametrize("module", MODULES)
def test_a_module_finds_the_engine_in_a_clone_with_only_its_own_folder_on_the_path(module, tmp_path):
    imports = re.findall(r"(?m)^from (?!slicer)(\S+)", (ROOT / module / f"{module}.py").read_text(encoding="utf-8"))
    script = f"import {imports[0]}, dentalscan; print(dentalscan.__file__)"
    libraries = [folder for folder in sys.path if folder.endswith("site-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / module), *libraries])}
    # Without the site module, the development install of the package is not seen.
    found = subprocess.check_output([sys.executable, "-S", "-c", WITHOUT_TORCH + script], cwd=tmp_path, env=environment)
    assert Path(found.decode().strip()) == ROOT / "dentalscan" / "__init__.py"


def test_translated_texts_are_literals_that_the_translation_tools_can_collect():
    scripts = [path for folder in (*MODULES, "dentalscan/scene") for path in (ROOT / folder).rglob("*.py")]
    nodes = [node for path in scripts for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    texts = [node.args[0] for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_"]
    assert len(texts) > 50 and all(isinstance(text, ast.Constant) for text in texts)
