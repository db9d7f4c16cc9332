"""The Python interface. The first figure of each part is cold in full: its imports are in it."""

import tempfile
from pathlib import Path

import dentalscan
from Testing.benchmarks.clock import measure


def segmentation(setting):
    results = []

    def segment(progress):
        results[:] = []
        results.append(dentalscan.segment(setting.scan, device=setting.device, progress=progress))

    figure = measure("segment", segment, setting.repeats)
    yield figure
    if not results:
        return
    figure.note = f"{len(results[0].labels):,} faces, {len(results[0].teeth)} teeth"
    with tempfile.TemporaryDirectory() as folder:
        for feature, action in _after_segmenting(results[0], Path(folder)).items():
            yield measure(feature, lambda _, action=action: action(), setting.repeats)


def _after_segmenting(result, folder):
    from dataclasses import replace
    from functools import partial

    from dentalscan.segmentation.corrections import editing
    from dentalscan.segmentation.exports import EXPORTS, export
    from dentalscan.segmentation.picture import draw_segmentation
    from dentalscan.segmentation.storage import load_segmentation, save_segmentation

    return {
        "save": lambda: save_segmentation(replace(result), folder, "scan"),
        "load": lambda: load_segmentation(folder / "scan.vtp"),
        **{f"export {kind}": partial(export, result, folder, "scan", [kind]) for kind in EXPORTS},
        "picture": lambda: draw_segmentation(result),
        "delete a tooth": lambda: editing.delete(result, result.teeth[0].number).teeth,
        "switch the jaw": lambda: editing.switch_jaw(result).teeth,
    }


def abutment(setting):
    site = setting.site("open")
    whole = {"device": setting.device, **site}
    yield measure("segment and design", lambda p: dentalscan.design_abutment(**whole, progress=p), setting.repeats)

    for kind in ("open", "healing_abutment", "scan_body"):
        site = setting.site(kind)
        site["scan"] = dentalscan.segment(site["scan"], pin=site["pin"], device=setting.device)

        def design(progress, site=site):
            return dentalscan.design_abutment(**site, device=setting.device, progress=progress)

        yield measure(f"design after segmenting: {kind.replace('_', ' ')}", design, setting.repeats)

    from dentalscan.abutment.design import design_at
    from dentalscan.abutment.pose import entered_pose
    from dentalscan.abutment.report.page import report_html

    done = design(None)
    moved = entered_pose(done.pose.platform + 0.1, done.pose.axis)
    yield measure("measure again after a drag", lambda _: design_at(done.case, moved), setting.repeats)
    yield measure("report", lambda _: report_html(done, "scan"), setting.repeats)


def reading(setting):
    from dentalscan.mesh.io.reading import SUFFIXES, read_mesh
    from dentalscan.mesh.io.writing import write_mesh
    from Testing.saved_files import ascii_stl

    mesh = read_mesh(setting.scan)
    with tempfile.TemporaryDirectory() as folder:
        paths = {suffix[1:].upper(): Path(folder, f"scan{suffix}") for suffix in SUFFIXES}
        for path in paths.values():
            write_mesh(path, mesh)
        paths["ASCII STL"] = Path(folder, "ascii.stl")
        paths["ASCII STL"].write_bytes(ascii_stl(mesh, number="%e"))
        for name, path in paths.items():
            figure = measure(f"read {name}", lambda _, path=path: read_mesh(path), setting.repeats)
            figure.peak, figure.note = None, f"{path.stat().st_size / 1e6:.0f} MB"
            yield figure
