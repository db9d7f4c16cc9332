"""A segmented scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dentalscan.mesh.mesh import Mesh, transform_points
from dentalscan.segmentation.arch import Arch, fit_arch
from dentalscan.segmentation.teeth import GINGIVA, Jaw, slot_of

DOUBTFUL_BELOW = 0.9


@dataclass(frozen=True)
class Tooth:
    """One crown, in the scan's coordinates.

    `confidence` is the chance that `number` is right, or None for a number that the user entered.
    `size` is the labelled surface's mesiodistal, buccolingual and vertical extent in millimetres.
    """

    number: int
    confidence: float | None
    centroid: tuple[float, float, float]
    size: tuple[float, float, float]

    @property
    def doubtful(self) -> bool:
        """Whether the number is worth checking by eye."""
        return self.confidence is not None and self.confidence < DOUBTFUL_BELOW


@dataclass(frozen=True, eq=False)
class Segmentation:
    """FDI numbers on the user's own triangles. `teeth`, `missing` and `arch` follow from the fields.

    `labels` is (F,) int, 0 for gingiva and everything else that is no tooth.
    `pose` is the rigid 4 x 4 matrix from the scan's coordinates to the jaw frame, in which +z points from gum to
    crowns and +y towards the incisors. So +x is the patient's right in a lower jaw and the left in an upper one.
    `confidence` maps a number to the chance that it is right; a number without an entry was entered by the user.
    `corrected` says that a person has changed the labels, and `drawn` whose borders they set, which must stay as they
    are. `labels_from` is the name of the file that carried the labels, if they were not predicted here.
    """

    mesh: Mesh
    labels: np.ndarray
    jaw: Jaw
    pose: np.ndarray
    confidence: Mapping[int, float] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    corrected: bool = False
    drawn: frozenset[int] = frozenset()
    labels_from: str | None = None

    @cached_property
    def arch(self) -> Arch:
        """Where every tooth of this jaw is or would be, in the jaw frame."""
        return fit_arch(self.mesh, self.labels, self.jaw, self.pose)

    @cached_property
    def teeth(self) -> tuple[Tooth, ...]:
        """The teeth present, from the patient's right to the left."""
        numbers = np.flatnonzero(np.bincount(self.labels))
        return tuple(self._tooth(int(number)) for number in sorted(numbers[numbers != GINGIVA], key=slot_of))

    @cached_property
    def missing(self) -> tuple[int, ...]:
        """Numbers that are absent where the ridge was scanned, also behind the last tooth."""
        return self.arch.missing

    def _tooth(self, number: int) -> Tooth:
        faces = np.flatnonzero(self.labels == number)
        points = self.mesh.centroids[faces]
        x, y, z = np.average(points, axis=0, weights=self.mesh.areas[faces] + 1e-12).tolist()
        corners = transform_points(self.pose, self.mesh.vertices[self.mesh.faces[faces].ravel()])
        along, across, up = np.ptp(self.arch.axes(number) @ corners.T, axis=1).tolist()
        return Tooth(number, self.confidence.get(number), (x, y, z), (along, across, up))
