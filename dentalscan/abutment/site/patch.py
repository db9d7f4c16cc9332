"""The part of a scan around a site, at its full resolution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dentalscan.abutment.site.gap import Site
from dentalscan.abutment.surfaces import Samples, faces_within, sample_evenly, with_smooth_normals
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import on_repaired, repair
from dentalscan.segmentation.teeth import GINGIVA

DENSITY = 30.0  # samples to the square millimetre


@dataclass(frozen=True, eq=False)
class Patch:
    """The faces near a site, in the scan's coordinates, and their (F,) tooth numbers."""

    site: Site
    mesh: Mesh
    labels: np.ndarray

    @cached_property
    def samples(self) -> Samples:
        """Points in and just beside the gap, for fitting shapes."""
        low, high = (min(self.site.span[0], -4) - 2.5, -10, -14), (max(self.site.span[1], 4) + 2.5, 9, 18)
        faces = faces_within(self.mesh, self.site.frame, low, high)
        samples = sample_evenly(self.mesh.submesh(faces), DENSITY, 60_000)
        local = self.site.local(samples.points)
        inside = np.flatnonzero(((local > low) & (local < high)).all(1))
        return with_smooth_normals(Samples(samples.points, samples.normals, faces[samples.faces])[inside])

    def on_other_teeth(self, samples: Samples) -> np.ndarray:
        """Which samples are numbered as a tooth other than the site's own."""
        return ~np.isin(self.labels[samples.faces], (GINGIVA, self.site.tooth))


def patch_at(site: Site, mesh: Mesh, labels: np.ndarray) -> Patch:
    """Crop a scan to what the measurements and the sections can reach."""
    faces = faces_within(mesh, site.frame, (-16, -18, -24), (16, 16, 20))
    mesh, labels = mesh.submesh(faces), labels[faces]
    if len(mesh.vertices) > 2 * len(faces):  # Cracks between loose triangles would pass for holes.
        mesh, index = repair(mesh)
        labels = on_repaired(labels, index)
    return Patch(site, mesh, labels)
