"""Figures as Markdown, and the ratios that the project's goals are stated in."""

import platform

import psutil

from dentalscan.process.machine import cores

HEADER = "| Scan | Part | Feature | Cold s | Warm s | CPU s | Peak MB | Stages and notes |\n"
HEADER += "|---|---|---|--:|--:|--:|--:|---|"


def machine(device):
    memory = psutil.virtual_memory().total / 1e9
    return f"{platform.system()} {platform.machine()}, {cores()} cores, {memory:.0f} GB, device {device}"


def row(record):
    times = ["" if record[name] is None else f"{record[name]:.3f}" for name in ("cold", "warm", "cpu")]
    stages = ", ".join(f"{name} {seconds:.3f}" for name, seconds in record["stages"].items())
    peak = "" if record["peak"] is None else f"{record['peak']:.0f}"
    remarks = "; ".join(filter(None, [stages, record["note"]]))
    return f"| {' | '.join([record['scan'], record['part'], record['feature'], *times, peak, remarks])} |"


def goals(records):
    """A table row for each goal whose figures were taken."""
    taken = {(r["scan"], r["part"], r["feature"]): r for r in records}

    def of(part, feature, column="warm", scan="200k"):
        return taken[scan, part, feature][column]

    ours, command = ("python", "segment"), ("command", "segment")
    pymeshlab, paper = ("pymeshlab", "pymeshlab: read and decimate"), ("paper", "the paper's recipe")
    design = ("python-abutment", "design after segmenting: healing abutment")

    def paper_without_images():
        return of(*paper) - of(*paper, "stages")["image network"]

    def against_pymeshlab(scan):
        return lambda: of(*ours, scan=scan) / of(*pymeshlab, scan=scan)

    table = [
        ("Warm segmentation / pymeshlab's read and decimate", "at most 0.25", against_pymeshlab("200k")),
        ("The same with uncertain numbers", "at most 0.25", against_pymeshlab("uncertain")),
        ("The same with every core busy", "at most 0.5", against_pymeshlab("200k, busy")),
        ("The same with both", "at most 0.5", against_pymeshlab("uncertain, busy")),
        (
            "Peak of warm segmentation with uncertain numbers, GB",
            "under 1",
            lambda: of(*ours, "peak", "uncertain") / 1000,
        ),
        (
            "Until the first case of 10,000 starts, s",
            "at most 3",
            lambda: of("list", "first case", "cold", "10,000 rows"),
        ),
        ("The paper's recipe / warm segmentation", "at least 20", lambda: of(*paper) / of(*ours)),
        ("The same without its image network, whose size is our guess", "", lambda: paper_without_images() / of(*ours)),
        ("Cold command - torch, s", "at most 1", lambda: of(*command, "cold") - of("command", "import torch", "cold")),
        ("Cold command's peak, GB", "under 1", lambda: of(*command, "peak") / 1000),
        ("2,000,000 faces / 200,000 faces", "at most 10", lambda: of(*ours, scan="2m") / of(*ours)),
        ("Peak at 2,000,000 faces, GB", "under 4", lambda: of(*ours, "peak", "2m") / 1000),
        ("Design / segmentation", "under 1", lambda: of(*design) / of(*ours)),
        ("Measuring again after a drag, s", "about 0.1", lambda: of("python-abutment", "measure again after a drag")),
    ]
    for name, goal, figure in table:
        try:
            yield f"| {name} | {figure():.2f} | {goal} |"
        except (KeyError, TypeError):
            continue
