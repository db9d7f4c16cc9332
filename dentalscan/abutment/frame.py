"""Coordinates about an axis."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Frame:
    """An `origin` and the perpendicular unit rows mesial, buccal and up, in the scan's coordinates.

    The rows are left-handed on one side of the mouth.
    """

    origin: np.ndarray
    axes: np.ndarray

    @property
    def up(self) -> np.ndarray:
        """The axis, towards the crown."""
        return self.axes[2]

    @property
    def matrix(self) -> np.ndarray:
        """`to_scan` as a 4 x 4 matrix."""
        return np.vstack([np.column_stack([*self.axes, self.origin]), [0, 0, 0, 1]])

    def local(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points of the scan as mesial, buccal and upward distances from the origin."""
        return (points - self.origin) @ self.axes.T

    def local_mesh(self, mesh: Mesh) -> Mesh:
        """A mesh of the scan in the frame's coordinates."""
        return Mesh(self.local(mesh.vertices), mesh.faces)

    def to_scan(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `local`."""
        return points @ self.axes + self.origin

    def cylindrical(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distance from the axis, azimuth (0 mesial, pi / 2 buccal) and height of (N, 3) points of the scan."""
        x, y, z = self.local(points).T
        return np.hypot(x, y), np.arctan2(y, x), z

    def moved(self, origin: np.ndarray, up: np.ndarray) -> "Frame":
        """The frame about another axis, with buccal as near to this one's as it can be."""
        up = unit(np.asarray(up, float))
        buccal = unit(self.axes[1] - up * (self.axes[1] @ up))
        mesial = np.cross(buccal, up) * np.sign(np.linalg.det(self.axes))
        return Frame(np.asarray(origin, float), np.stack([mesial, buccal, up]))

    def twisted(self, twist: np.ndarray) -> "Frame":
        """The frame after a rigid motion, given in its own coordinates as a rotation vector and then a shift."""
        return Frame(self.to_scan(twist[3:]), Rotation.from_rotvec(twist[:3]).as_matrix().T @ self.axes)

    def raised(self, height: float) -> "Frame":
        """The frame slid along its axis."""
        return Frame(self.origin + height * self.up, self.axes)

    @property
    def planes(self) -> dict[str, np.ndarray]:
        """The two sections as right-handed 4 x 4 matrices with the columns right, up, normal and origin."""
        planes = {}
        for name, right in (("buccolingual", self.axes[1]), ("mesiodistal", self.axes[0])):
            planes[name] = np.eye(4)
            planes[name][:3] = np.column_stack([right, self.up, np.cross(right, self.up), self.origin])
        return planes


# For points that are in a frame's coordinates already.
IDENTITY = Frame(np.zeros(3), np.eye(3))


def degrees_between(first: np.ndarray, second: np.ndarray) -> float:
    """The angle between two directions."""
    a, b = unit(np.asarray(first, float)), unit(np.asarray(second, float))
    return math.degrees(2 * math.atan2(math.dist(a, b), math.dist(a, -b)))
