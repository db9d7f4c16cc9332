"""A segmented scan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dentalscan.mesh.mesh import Mesh
from dentalscan.segmentation.measures import crown_size
from dentalscan.teeth.arch import Arch, fit_arch, teeth_in
from dentalscan.teeth.numbers import THIRD_MOLARS, Jaw, is_anterior, jaw_of, slot_of

DOUBTFUL_BELOW = 0.97  # in cross-validation, this marks most wrong numbers and about one tooth in twenty


@dataclass(frozen=True)
class Tooth:
    """One crown, in the scan's coordinates.

    `confidence` is the probability that `number` is right, or None for a number that the user entered.
    `size` is the labelled surface's mesiodistal, buccolingual and vertical extent in millimetres, in the tooth's own
    axes. `alternative` is a doubtful tooth's likeliest other number, which `editing.take_alternative` gives it.
    """

    number: int
    confidence: float | None
    centroid: tuple[float, float, float]
    size: tuple[float, float, float]
    alternative: int | None = None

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
    `confidence` maps a number to the probability that it is right; a number without an entry was entered by the user.
    `corrected` says that a person has changed the labels, and `drawn` whose borders they set, which must stay as they
    are. `labels_from` is the name of the file that carried the labels, if they were not predicted here.
    `alternatives` maps a doubtful number to all the changes, old to new, that go with its likeliest other number.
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
    alternatives: Mapping[int, Mapping[int, int]] = field(default_factory=dict)

    @cached_property
    def arch(self) -> Arch:
        """Where every tooth of this jaw is or would be, in the jaw frame."""
        return fit_arch(self.mesh, self.labels, self.jaw, self.pose)

    @cached_property
    def teeth(self) -> tuple[Tooth, ...]:
        """The teeth present, from the patient's right to the left."""
        return tuple(map(self.tooth, sorted(teeth_in(self.labels), key=slot_of)))

    @cached_property
    def missing(self) -> tuple[int, ...]:
        """Numbers that are absent where the ridge was scanned, also behind the last tooth. Third molars are apart."""
        return tuple(number for number in self.arch.missing if number not in THIRD_MOLARS)

    @cached_property
    def absent_third_molars(self) -> tuple[int, ...]:
        """The third molars whose place was scanned and is empty, as it is in most mouths."""
        return tuple(number for number in self.arch.missing if number in THIRD_MOLARS)

    def tooth(self, number: int) -> Tooth:
        """One of the teeth present."""
        crown = self.mesh.submesh(np.flatnonzero(self.labels == number))
        x, y, z = np.average(crown.centroids, axis=0, weights=crown.areas + 1e-12).tolist()
        size = crown_size(crown, self.arch.axes(number) @ self.pose[:3, :3], is_anterior(number))
        return Tooth(number, self.confidence.get(number), (x, y, z), size, self.alternative(number))

    def extent(self, number: int) -> np.ndarray:
        """(3,) the room that a tooth takes along the arch, across it and upwards, however it is turned."""
        corners = self.mesh.vertices[self.mesh.faces[self.labels == number].ravel()]
        return np.ptp(self.arch.axes(number) @ self.pose[:3, :3] @ corners.T, axis=1)

    def alternative(self, number: int) -> int | None:
        """A tooth's alternative. It lapses once it would change a number that a person entered, or give one twice."""
        moves = self.alternatives.get(number, {})
        if number not in moves or not moves.keys() <= self.confidence.keys():
            return None
        staying = set(teeth_in(self.labels)) - moves.keys()
        clashes = any(new in staying for new in moves.values())
        return None if clashes or any(jaw_of(each) != jaw_of(moves[number]) for each in staying) else moves[number]
