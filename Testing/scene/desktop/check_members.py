"""Check that what the stand-ins offer, and what the extension takes from Slicer, exists in Slicer and CTK.

    python -m Testing.scene.desktop.check_members SLICER_CLONE CTK_CLONE v5.10.0 v5.12.3

Each Slicer tag is checked with the CTK revision that it is built with. Both clones are only read.
"""

import ast
import functools
import re
import subprocess
import sys
from pathlib import Path

from Testing.data import ROOT
from Testing.scene.desktop.application import MEMBERS
from Testing.scene.desktop.widgets import WIDGETS

FOLDERS = ("dentalscan/scene", "ToothSegmentation", "DentalAbutment")
# Python functions that are not in slicer.util, by the file that defines them.
ELSEWHERE = {"registerCustomSampleDataSource": "Modules/Scripted/SampleData/SampleData.py"}


class Source:
    def __init__(self, clone, revision):
        self.clone, self.revision = clone, revision
        self.paths = self.git("ls-tree", "-r", "--name-only", revision).splitlines()

    def git(self, *arguments):
        return subprocess.run(["git", "-C", self.clone, *arguments], capture_output=True, errors="replace").stdout

    def read(self, name):
        """The file with this path or this name, without C++ comments."""
        path = next(path for path in self.paths if path == name or path.endswith(f"/{name}"))
        text = self.git("show", f"{self.revision}:{path}")
        return re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", text) if name.endswith(".h") else text


def exposed(header):
    """The properties, slots, invokable methods and signal signatures: all that PythonQt shows of a class."""
    found = set(re.findall(r"Q_PROPERTY\([^)]*?(\w+)\s+READ", header))
    found |= set(re.findall(r"Q_INVOKABLE[^(;]*?(\w+)\s*\(", header))
    sections = re.split(r"(?m)^\s*((?:public|protected|private)(?: slots| Q_SLOTS)?|signals|Q_SIGNALS):", header)
    for kind, text in zip(sections[1::2], sections[2::2], strict=True):
        for name, parameters in re.findall(r"(\w+)\s*\(([^)]*)\)", text):
            if kind.lower() in ("public slots", "public q_slots"):
                found.add(name)
            elif "signals" in kind.lower():
                types = re.findall(r"(?:^|,)\s*(?:const\s+)?(\w+)\s*(\*?)", parameters)
                found.add(f"{name}({','.join(map(''.join, types))})")
    return found


def qt_members(slicer, ctk):
    offered = dict(MEMBERS)
    for name, kind in WIDGETS.items():
        offered[name] = [
            member for group in ("PROPERTIES", "METHODS", "SIGNALS") for member in getattr(kind, group, ())
        ]
    for name, members in offered.items():
        real = exposed((ctk if name.startswith("ctk") else slicer).read(f"{name}.h"))
        yield from ((f"{name}.{member}", member in real) for member in members)
    for form in ROOT.glob("*/Resources/UI/*.ui"):
        for name, value in sorted(set(re.findall(r"(ctk\w+)::(\w+)", form.read_text(encoding="utf-8")))):
            yield f"{name}::{value}", bool(re.search(rf"\b{value}\b", ctk.read(f"{name}.h")))


@functools.cache
def syntax_nodes():
    scripts = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
    return [node for path in scripts for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]


def python_members(slicer):
    """Each use of slicer.util, with its keywords."""
    for call in (node for node in syntax_nodes() if isinstance(node, ast.Call)):
        name = getattr(call.func, "attr", "")
        if name in ELSEWHERE or ast.unparse(call.func).startswith("slicer.util."):
            tree = ast.walk(ast.parse(slicer.read(ELSEWHERE.get(name, "Base/Python/slicer/util.py"))))
            real = next((node for node in tree if getattr(node, "name", "") == name), None)
            keywords = {keyword.arg for keyword in call.keywords}
            takes_any = not isinstance(real, ast.FunctionDef) or real.args.kwarg
            yield (
                name,
                real is not None and bool(takes_any or keywords <= {argument.arg for argument in real.args.args}),
            )


def mrml_members(slicer):
    """The wheel is newer than the releases, so look for each MRML method that the extension calls in their headers."""
    import slicer as wheel
    from vtkmodules import all as vtk

    def members(module):
        return {name for kind in vars(module).values() if isinstance(kind, type) for name in vars(kind)}

    used = {node.attr for node in syntax_nodes() if isinstance(node, ast.Attribute) and node.attr[0].isupper()}
    headers = ("Libs/MRML/*.h", "Libs/vtkSegmentationCore/*.h", "Modules/Loadable/*.h")
    words = set(slicer.git("grep", "-ohE", "[A-Za-z0-9_]+", slicer.revision, "--", *headers).split())
    for name in sorted((used & members(wheel)) - members(vtk)):
        yield name, name in words or re.sub("^[GS]et", "", name) in words  # vtkSetMacro(Name, ...)


def main(slicer_clone, ctk_clone, *tags):
    failed = False
    for tag in tags:
        slicer = Source(Path(slicer_clone), tag)
        ctk = Source(Path(ctk_clone), re.search(r'"([0-9a-f]{40})"', slicer.read("SuperBuild/External_CTK.cmake"))[1])
        results = {*qt_members(slicer, ctk), *python_members(slicer), *mrml_members(slicer)}
        absent = sorted(name for name, found in results if not found)
        print(f"{tag}: {len(results)} members checked, {len(absent)} not found", *absent, sep="\n  ")
        failed |= bool(absent)
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
