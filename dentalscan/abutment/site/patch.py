"""The part of a scan around a tooth's place, at its full resolution."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dentalscan.abutment.frame import Frame
from dentalscan.abutment.site.surfaces import Samples, faces_within, sample_evenly, with_smooth_normals
from dentalscan.mesh.mesh import Mesh

DENSITY = 30.0  # samples to the square millimetre
SEARCH_REACH = 7.0  # mm from a place's centre, along and across the arch, within which an implant's axis may lie

# Corners of boxes about the place, as mesial, buccal and occlusal millimetres.
_CROP = (-16, -18, -24), (16, 16, 20)
_SAMPLED = (-10.5, -10.5, -16), (10.5, 10.5, 18)
_MOST_SAMPLES = 60_000


@dataclass(frozen=True, eq=False)
class Patch:
    """The faces near a `place`, in the scan's coordinates, and which of them are on the teeth beside it."""

    place: Frame
    mesh: Mesh
    on_teeth: np.ndarray

    @cached_property
    def samples(self) -> Samples:
        """Points in and just beside the gap, for fitting shapes."""
        faces = faces_within(self.mesh, self.place, *_SAMPLED)
        samples = sample_evenly(self.mesh.submesh(faces), DENSITY, _MOST_SAMPLES)
        local = self.place.local(samples.points)
        inside = np.flatnonzero(((local > _SAMPLED[0]) & (local < _SAMPLED[1])).all(1))
        return with_smooth_normals(Samples(samples.points, samples.normals, faces[samples.faces])[inside])


def patch_at(place: Frame, mesh: Mesh, on_teeth: np.ndarray) -> Patch:
    """Crop a scan, whose (F,) faces are `on_teeth` or not, to what the measurements and the sections can reach."""
    faces = faces_within(mesh, place, *_CROP)
    return Patch(place, mesh.submesh(faces), on_teeth[faces])
