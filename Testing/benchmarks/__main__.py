"""Runs each part in a process of its own, so that cold is cold and one part's memory is not another's."""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

from dentalscan.process.machine import cores
from Testing.benchmarks import report
from Testing.benchmarks.clock import Figure
from Testing.benchmarks.scans import SCANS, Setting
from Testing.data import ROOT

PARTS = {
    "python": "python:segmentation",
    "command": "command:segmentation",
    "slicer": "scene:segmentation",
    "python-abutment": "python:abutment",
    "command-abutment": "command:abutment",
    "slicer-abutment": "scene:abutment",
    "reading": "python:reading",
    "pymeshlab": "rivals:pymeshlab_alone",
    "paper": "rivals:paper_recipe",
    "study": "study:many_scans",
    "list": "study:long_list",
}
_WITHOUT_SCAN = {"study": "3d-iosseg", "list": "10,000 rows"}
_USUAL_SCANS = ["sextant", "200k", "uncertain", "2m"]
_MARK = "figure: "


def main():
    parser = argparse.ArgumentParser("python -m Testing.benchmarks", description="Prints Markdown tables.")
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART", help=f"of {', '.join(PARTS)}")
    add("--scans", nargs="+", choices=SCANS, default=_USUAL_SCANS, help="the sample needs no data")
    add("--repeats", type=int, default=3, help="warm runs of each feature (default: 3)")
    add("--busy", action="store_true", help="keep every core busy with another process meanwhile")
    add("--device", default="cpu")
    add("--paper-views", type=int, default=4, choices=range(1, 97), metavar="N", help="for the paper's image network")
    add("--work", type=Path, default=Path(tempfile.gettempdir(), "dentalscan-benchmarks"), help="for the scans made")
    add("--json", type=Path, help="add the figures to this file, and judge the goals on all that it holds")
    add("--inside", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.inside:
        setting = Setting(args.scans[0], args.work.absolute(), args.repeats, args.device, args.paper_views)
        for figure in list(resolve_name(f"Testing.benchmarks.{args.inside}")(setting)):
            print(_MARK + json.dumps(asdict(figure)))
        return 0

    records = json.loads(args.json.read_text()) if args.json and args.json.exists() else []
    earlier = len(records)
    print(f"{report.machine(args.device)}. A peak is that of the part so far, workers included.\n\n{report.HEADER}")
    runs = [(scan, part) for scan in args.scans for part in args.parts if part not in _WITHOUT_SCAN]
    for scan, part in runs + [(scan, part) for part, scan in _WITHOUT_SCAN.items() if part in args.parts]:
        with _busy_cores(cores() if args.busy else 0):
            figures = _figures(part, scan, args)
        for figure in figures:
            records.append({"scan": f"{scan}, busy" if args.busy else scan, "part": part, **figure})
            print(report.row(records[-1]), flush=True)
        if args.json:
            args.json.write_text(json.dumps(records, indent=1))
    if goals := list(report.goals(records)):
        print("\n| Goal, at 200,000 faces unless stated | Figure | Bar |\n|---|--:|---|", *goals, sep="\n")
    return int(any(record["note"].startswith(("refused", "failed")) for record in records[earlier:]))


@contextmanager
def _busy_cores(count):
    """Processes that compute without pause. Each ends by itself if this one is killed."""
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"
    processes = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _figures(part, scan, args):
    """A part that fails leaves one row that says so, and the others go on."""
    try:
        if part in _WITHOUT_SCAN:
            return _in_a_process(PARTS[part], "sample", args)
        _in_a_process("scans:prepare_scan", scan, args)
        if part.endswith("abutment"):
            _in_a_process("scans:prepare_sites", scan, args)
        return _in_a_process(PARTS[part], scan, args)
    except subprocess.CalledProcessError:
        return [asdict(Figure("all", note="failed: see the error above"))]


def _in_a_process(function, scan, args):
    options = {"inside": function, "scans": scan, "work": args.work.absolute(), "repeats": args.repeats}
    options |= {"device": args.device, "paper-views": args.paper_views}
    command = [sys.executable, "-m", "Testing.benchmarks", *(f"--{name}={value}" for name, value in options.items())]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line.removeprefix(_MARK)) for line in done.stdout.splitlines() if line.startswith(_MARK)]


sys.exit(main())
