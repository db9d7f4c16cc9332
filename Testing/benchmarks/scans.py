"""The scans that are timed, and implant sites simulated on them. They are made once and kept in the work folder."""

import json
from dataclasses import dataclass
from pathlib import Path

from dentalscan.resources import SAMPLE_SCAN
from Testing.data import DATA

# A source, and the number of faces to bring it to. The largest is the 200,000-face jaw, ten times as fine.
SCANS = {
    "sextant": (DATA / "raw" / "sextant-104k.ply", None),
    "200k": (DATA / "raw" / "upper-edentulous-spans-200k.ply", None),
    "uncertain": (DATA / "raw" / "bite-lower-cast.ply", None),  # 222,400 faces, on a base, with uncertain numbers
    "2m": (DATA / "raw" / "upper-edentulous-spans-200k.ply", 2_000_000),
    "sample": (SAMPLE_SCAN, None),
}
SYSTEM, SERIES = "GENERIC", "N"
_PLATFORM_DIAMETER = 3.3


@dataclass(frozen=True)
class Setting:
    """What a part of the benchmark runs on."""

    name: str
    work: Path
    repeats: int
    device: str
    paper_views: int

    @property
    def scan(self):
        source, faces = SCANS[self.name]
        return self.work / self.name / "scan.ply" if faces else source

    def site(self, kind):
        """`design_abutment`'s arguments for a simulated site: "open", "healing_abutment" or "scan_body"."""
        return json.loads((self.work / self.name / kind / "site.json").read_text())


def prepare_scan(setting):
    from dentalscan.mesh.io.reading import read_mesh
    from dentalscan.mesh.io.writing import write_mesh

    source, faces = SCANS[setting.name]
    if not setting.scan.exists():
        write_mesh(setting.scan, _resampled(read_mesh(source), faces))
    return []


def prepare_sites(setting):
    """One site of each kind, at the first back tooth for which the segmentation then leads to a design."""
    kinds = ("open", "healing_abutment", "scan_body")
    folders = [setting.work / setting.name / kind for kind in kinds]
    if all((folder / "site.json").exists() for folder in folders):
        return []
    import dentalscan
    from dentalscan.files.atomic import write_json
    from Training.simulation.sites import UnsuitableSite

    source, faces = SCANS[setting.name]
    jaw = dentalscan.segment(source)
    teeth = sorted((tooth.number for tooth in jaw.teeth), key=lambda number: abs(number % 10 - 5.6))
    for folder in folders:
        failure = "no teeth were found"
        for tooth in teeth:
            try:
                site = _write_site(jaw, tooth, folder, faces)
                dentalscan.design_abutment(**site, predictor=None)
            except (UnsuitableSite, dentalscan.DentalScanError) as error:
                failure = error
                continue
            write_json(folder / "site.json", site)
            break
        else:
            raise SystemExit(f"no {folder.name} site could be made on {source}: {failure}")
    return []


def _write_site(jaw, tooth, folder, faces):
    import numpy as np

    from dentalscan.mesh.io.writing import write_mesh
    from dentalscan.mesh.repair import repair
    from dentalscan.segmentation.result import Segmentation
    from Training.simulation.sites import simulate_site

    clean, index = repair(jaw.mesh)
    labels = np.zeros(len(clean.faces), np.int64)
    labels[index[index >= 0]] = jaw.labels[index >= 0]
    welded, rng = Segmentation(clean, labels, jaw.jaw, jaw.pose), np.random.default_rng(0)
    site = simulate_site(welded, tooth, folder.name, rng, platform_diameter=_PLATFORM_DIAMETER, antagonist=True)
    scan = site.segmentation.mesh
    meshes = {"scan": _resampled(scan, faces) if faces else scan, "antagonist": site.antagonist}
    meshes |= {"scan_body": site.scan_body} if site.scan_body else {}
    # A sextant alone may be numbered in more than one way, so the jaw and another tooth are given, as a user would.
    pinned = max((other for other in jaw.teeth if other.number != tooth), key=lambda other: other.size[1])
    arguments = {"system": SYSTEM, "series": SERIES, "tooth": tooth, "jaw": jaw.jaw}
    arguments["pin"] = [pinned.number, pinned.centroid]
    arguments |= {"healing_abutment": list(map(float, site.healing_abutment))} if site.healing_abutment else {}
    for name, mesh in meshes.items():
        arguments[name] = str(folder / f"{name}.ply")
        write_mesh(arguments[name], mesh)
    return arguments


def _resampled(mesh, faces):
    from dentalscan.mesh.downsampling import downsample
    from dentalscan.mesh.repair import repair
    from dentalscan.mesh.topology import subdivide

    return subdivide(subdivide(downsample(repair(mesh)[0], faces // 16)))
