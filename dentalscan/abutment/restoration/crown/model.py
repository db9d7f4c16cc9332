"""The statistical model of crowns and arches, which `python -m Training crowns` learns.

Everything is in the jaw frame, mirrored if need be so that the tooth is on the +x side. A crown's *state* is a rotation
vector, the position of its origin, and the weights of its shape's modes in standard deviations.
"""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from dentalscan.abutment.rings import ring_normals
from dentalscan.errors import DentalScanError
from dentalscan.files.atomic import write_bytes
from dentalscan.resources import RESOURCES
from dentalscan.teeth.numbers import Jaw, tooth_type

SHIPPED_MODEL = RESOURCES / "weights" / "crowns.npz"
FORMAT = 1
RINGS = 32  # of points, from a crown's neck to its summit
MODES = 24  # of variation in shape
POSE, TURN, POSITION, WEIGHTS = slice(0, 6), slice(0, 3), slice(3, 6), slice(6, None)
SHARED = 12  # of a state's first entries, which vary together over the arch
KINDS = 7  # of shape: a third molar has that of a second
TOOTH_TYPES = 8  # in a quadrant
MIRROR = np.array([-1.0, 1, 1])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """One kind of crown about its own origin: the (R, B, 3) `mean` rings, and (MODES, R, B, 3) `modes`.

    `symmetry` is the (MODES,) correlation of each mode's weight between a patient's left and right.
    """

    mean: np.ndarray
    modes: np.ndarray
    symmetry: np.ndarray

    @cached_property
    def normals(self) -> np.ndarray:
        """The mean's outward normals."""
        return ring_normals(self.mean)

    def shape(self, weights: np.ndarray) -> np.ndarray:
        """The rings for some weights."""
        return self.mean + (weights.astype(np.float32) @ self.modes.reshape(len(weights), -1)).reshape(self.mean.shape)

    def placed(self, state: np.ndarray) -> np.ndarray:
        """The rings for a state's weights, at its pose."""
        return self.shape(state[WEIGHTS]) @ Rotation.from_rotvec(state[TURN]).as_matrix().T + state[POSITION]


@dataclass(frozen=True, eq=False)
class ArchModel:
    """A jaw's `shapes` from the central incisor back, and a Gaussian over the SHARED part of all its teeth's states.

    `mean` is (TOOTH_TYPES, SHARED), for either side. `covariance` covers the +x side and then the mirrored -x side.
    """

    shapes: tuple[ShapeModel, ...]
    mean: np.ndarray
    covariance: np.ndarray

    def shape_of(self, tooth: int) -> ShapeModel:
        """The model for an FDI number."""
        return self.shapes[min(tooth_type(tooth), KINDS) - 1]


def side_of(tooth: int) -> np.ndarray:
    """The factors that take the jaw frame to the +x side for a tooth, and back."""
    return np.ones(3) if tooth // 10 in (2, 4) else MIRROR


def row_of(tooth: int) -> int:
    """A tooth's row among the 2 x TOOTH_TYPES of the covariance."""
    return tooth_type(tooth) - 1 + (0 if side_of(tooth)[0] > 0 else TOOTH_TYPES)


def save_model(path: Path, model: Mapping[Jaw, ArchModel]) -> None:
    """Write both jaws' models. Each mode is stored in bytes, with a scale of its own."""
    arrays: dict[str, Any] = {"format": np.array(FORMAT)}
    for jaw, arch in model.items():
        modes = np.array([shape.modes for shape in arch.shapes])
        scales = np.abs(modes).max(axis=(2, 3, 4), keepdims=True, initial=1e-9) / 127
        arrays[f"{jaw}_modes"] = np.rint(modes / scales).astype(np.int8)
        floats = {"scales": scales, "mean": arch.mean, "covariance": arch.covariance}
        floats |= {
            "means": np.array([s.mean for s in arch.shapes]),
            "symmetry": np.array([s.symmetry for s in arch.shapes]),
        }
        arrays |= {f"{jaw}_{name}": values.astype(np.float32) for name, values in floats.items()}
    file = io.BytesIO()
    np.savez(file, **arrays)
    write_bytes(path, file.getvalue())


@cache
def load_model(jaw: Jaw, path: Path = SHIPPED_MODEL) -> ArchModel:
    """One jaw's model."""
    with np.load(path) as file:
        if file["format"] > FORMAT:
            raise DentalScanError(f"{path}: is in a newer format; update DentalScan to read it")
        parts = (
            file[f"{jaw}_means"].astype(float),
            file[f"{jaw}_modes"] * file[f"{jaw}_scales"],
            file[f"{jaw}_symmetry"],
        )
        shapes = tuple(ShapeModel(*each) for each in zip(*parts, strict=True))
        return ArchModel(shapes, file[f"{jaw}_mean"].astype(float), file[f"{jaw}_covariance"].astype(float))
