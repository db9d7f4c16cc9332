"""Labelled sites simulated on a real jaw."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from dentalscan.abutment.parts.catalogue import Part, load_catalogue
from dentalscan.abutment.site.gap import Site, site_at
from dentalscan.abutment.ssa3d.prompts import implant_text
from dentalscan.errors import DentalScanError
from dentalscan.segmentation.result import Segmentation
from dentalscan.teeth.numbers import THIRD_MOLARS, slot_of
from Training.abutment.data.examples import Label
from Training.abutment.data.labels import choose_sizes
from Training.abutment.data.records import predicted_gap
from Training.segmentation.data.datasets import load_jaw
from Training.simulation.extraction import extract
from Training.simulation.healing import HEALINGS
from Training.simulation.implant.features import FILLED, Features
from Training.simulation.implant.placement import Request, place_implants
from Training.simulation.motion import random_motion
from Training.simulation.sites import Kind, UnsuitableSite, draw_neighbours, with_noise

# Only an open funnel says anything of the platform's depth, so half the sites are open.
_KINDS: tuple[Kind, ...] = ("open", "healing_abutment", "open", "scan_body", "open", "closed")
_SECOND_GAP = 0.15  # share of sites where a neighbour is missing and has no implant
_SPACINGS = (0.22, 0.36)  # mm: the least and greatest length of edges at the implant
_MOST_NOISE = 0.03  # mm
_TRIES = 4  # extractions for each site wanted, before a jaw is given up


@dataclass(frozen=True)
class SimulatedJaw:
    """`sites` sites on a labelled jaw, `per_gap` of them for each tooth removed. A `healing` of None draws one.

    With `segment`, the segmentation network finds each gap on the finished scan in a random pose. Without, the gap is
    found from the remaining teeth's true labels. Either way the implant's pose has no part in it.
    """

    scan: Path
    sites: int
    seed: int = 0
    healing: str | None = None
    per_gap: int = 1
    segment: bool = False

    def cases(self) -> Iterator[tuple[Segmentation, Site, Label] | DentalScanError]:
        rng = np.random.default_rng([self.seed, zlib.crc32(self.scan.name.encode())])
        for scan, site, label in islice(self._labelled(load_jaw(self.scan), rng), self.sites):
            if not self.segment:
                yield scan, site, label
                continue
            try:
                yield *predicted_gap(scan.mesh.transformed(random_motion(rng)), label.tooth), label
            except DentalScanError as error:
                yield error

    def _labelled(self, jaw: Segmentation, rng: np.random.Generator) -> Iterator[tuple[Segmentation, Site, Label]]:
        widths = {tooth.number: jaw.extent(tooth.number)[0] for tooth in jaw.teeth if tooth.number not in THIRD_MOLARS}
        made = int(rng.integers(len(_KINDS)))
        for tooth in np.resize(rng.permutation(list(widths)), _TRIES * self.sites * bool(widths)).tolist():
            row = [tooth, *draw_neighbours(jaw, tooth, rng)]
            beside = [number for number in widths if abs(slot_of(number) - slot_of(tooth)) == 1 and number not in row]
            before = extract(jaw, [rng.choice(beside)], rng) if beside and rng.random() < _SECOND_GAP else jaw
            healed = before
            for number in row:
                healed = HEALINGS[self.healing or rng.choice(list(HEALINGS))](healed, number, rng)
            site = site_at(healed, tooth)
            for _ in range(self.per_gap):
                parts, kind = _choose_series(widths[tooth], rng), _KINDS[made % len(_KINDS)]
                request = Request(kind, parts[0].platform_diameter or 4.0, rng.uniform(*_SPACINGS))
                try:
                    scan, placed = place_implants(
                        before, healed, {each: {} for each in row}, request, rng, optional=True
                    )
                except UnsuitableSite:
                    break
                made += 1
                sizes = choose_sizes(placed[tooth], parts, rng)
                shown = _shown(kind, placed[tooth].features)
                label = Label(tooth, implant_text(parts[0].system, parts[0].series), sizes, shown)
                yield replace(scan, mesh=with_noise(scan.mesh, rng.uniform(0, _MOST_NOISE), rng)), site, label


def _shown(kind: Kind, features: Features) -> str:
    """The kind of site under which it is scored. A funnel that software filled is told from an open one."""
    return "filled" if kind == "open" and features.floor in FILLED else kind


@cache
def _all_series() -> list[tuple[Part, ...]]:
    catalogue = load_catalogue()
    return [catalogue.select(system, series) for system, names in catalogue.series.items() for series in names]


def _choose_series(crown_width: float, rng: np.random.Generator) -> tuple[Part, ...]:
    """The parts of a series, more often one whose platform suits the tooth."""
    choices = _all_series()
    platforms = np.array([parts[0].platform_diameter or 4.0 for parts in choices])
    probabilities = np.exp(-(((platforms - (1.9 + 0.25 * crown_width)) / 0.7) ** 2))
    return choices[rng.choice(len(choices), p=probabilities / probabilities.sum())]
