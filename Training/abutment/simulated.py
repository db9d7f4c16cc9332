"""Labelled sites simulated on a real jaw."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.abutment.parts.catalogue import Part, load_catalogue
from dentalscan.abutment.site.gap import Site, site_at
from dentalscan.abutment.ssa3d.prompts import implant_text
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation
from dentalscan.segmentation.teeth import slot_of
from Training.abutment.examples import Label
from Training.abutment.labels import choose_sizes
from Training.abutment.records import predicted_gap
from Training.segmentation.datasets import load_jaw
from Training.simulation.extraction import extract
from Training.simulation.fittings import Kind
from Training.simulation.healing import HEALINGS
from Training.simulation.placement import UnsuitableSite, place_implant
from Training.simulation.sites import with_noise

# Only an open profile shows how deep the platform is, so two sites in five are open.
_KINDS: tuple[Kind, ...] = ("open", "healing_abutment", "scan_body", "open", "closed")
_SECOND_GAP = 0.12  # share of sites where a neighbour is missing too
_TRIES = 4  # extractions for each site wanted, before a jaw is given up


@dataclass(frozen=True)
class SimulatedJaw:
    """`sites` sites on a labelled jaw, `per_gap` of them for each tooth removed.

    With `segment`, the segmentation network finds each gap on the finished scan in a random pose. Without, the gap is
    found from the remaining teeth's true labels. Either way the implant's pose has no part in it.
    """

    scan: Path
    sites: int
    seed: int = 0
    healing: str = "membrane"
    per_gap: int = 1
    segment: bool = False

    def cases(self) -> Iterator[tuple[Segmentation, Site, Label] | DentalScanError]:
        rng = np.random.default_rng([self.seed, zlib.crc32(self.scan.name.encode())])
        for scan, site, label in islice(self._labelled(load_jaw(self.scan), rng), self.sites):
            if not self.segment:
                yield scan, site, label
                continue
            pose = np.eye(4)
            pose[:3] = np.column_stack([Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(0, 30, 3)])
            try:
                yield *predicted_gap(scan.mesh.transformed(pose), label.tooth), label
            except DentalScanError as error:
                yield error

    def _labelled(self, jaw: Segmentation, rng: np.random.Generator) -> Iterator[tuple[Segmentation, Site, Label]]:
        widths = {tooth.number: tooth.size[0] for tooth in jaw.teeth if tooth.number % 10 != 8}
        made = int(rng.integers(len(_KINDS)))
        for tooth in np.resize(rng.permutation(list(widths)), _TRIES * self.sites * bool(widths)).tolist():
            neighbours = [number for number in widths if abs(slot_of(number) - slot_of(tooth)) == 1]
            before = extract(jaw, [rng.choice(neighbours)], rng) if neighbours and rng.random() < _SECOND_GAP else jaw
            healed = HEALINGS[self.healing](before, tooth, rng)
            site = site_at(healed, tooth)
            for _ in range(self.per_gap):
                parts, kind = _choose_series(widths[tooth], rng), _KINDS[made % len(_KINDS)]
                platform = parts[0].platform_diameter or 4.0
                try:
                    placement = place_implant(before, healed, tooth, kind, platform, rng.uniform(0.35, 0.6), rng)
                except UnsuitableSite:
                    break
                made += 1
                scan = placement.segmentation
                sizes = choose_sizes(placement, parts, rng)
                label = Label(tooth, implant_text(parts[0].system, parts[0].series), sizes, kind)
                yield replace(scan, mesh=with_noise(scan.mesh, rng.uniform(0, 0.03), rng)), site, label


@cache
def _all_series() -> list[tuple[Part, ...]]:
    catalogue = load_catalogue()
    return [catalogue.select(system, series) for system, names in catalogue.series.items() for series in names]


def _choose_series(crown_width: float, rng: np.random.Generator) -> tuple[Part, ...]:
    """The parts of a series, more often one whose platform suits the tooth."""
    choices = _all_series()
    platforms = np.array([parts[0].platform_diameter or 4.0 for parts in choices])
    chances = np.exp(-(((platforms - (1.9 + 0.25 * crown_width)) / 0.7) ** 2))
    return choices[rng.choice(len(choices), p=chances / chances.sum())]
