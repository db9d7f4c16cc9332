"""A scan body's library file, made ready for registration. It may hold only the head, and need not be closed."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from dentalscan.abutment.frame import IDENTITY, degrees_between
from dentalscan.abutment.implant.sources.exocad import read_library_config
from dentalscan.abutment.site.surfaces import Samples, sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.arrays import max_by, unit
from dentalscan.mesh.io.reading import as_mesh
from dentalscan.mesh.mesh import Mesh

AXES = {f"{sign}{name}": int(f"{sign}1") * np.eye(3)["xyz".index(name)] for name in "zyx" for sign in "+-"}

# All lengths are in millimetres.
_HEAD = 3.0  # from the top: what the mucosa never hides
_TOPS = (2.0, 25.0)  # the heights that a scan body can have
_WIDTHS = (2.0, 12.0)  # the widths that it can have
_OFF_AXIS = 1.5  # the most that its middle may lie from the file's axis
_LEAST_AREA = 8.0  # square millimetres
_STEP = 0.1  # between the heights of the outline
_SECTORS = 24  # round the outline
_SKIN = 0.4  # Samples further inside than this line the screw channel.
_TURNS = np.radians([45, 90, 180])  # at which the head is compared with itself
_FLAT_DEPTH = 0.15  # by which a turned head must stand out to show a flat
_FLAT_SHARE = 0.03  # of the head's samples that must stand out so


@dataclass(frozen=True, eq=False)
class Library:
    """A scan body, whose `mesh` has its origin at the platform and +z towards the crown, and which is `top` mm tall.

    The rest is about its top: `samples` of its surface and of its `head`, its outline's `radii` at the rising
    `heights`, and the radius of its screw channel, `bore`. `axis` is where +z lay in its file.
    """

    name: str
    file: Path | None
    mesh: Mesh
    top: float
    samples: Samples
    tree: cKDTree
    head: Samples
    heights: np.ndarray
    radii: np.ndarray
    bore: float
    axis: np.ndarray

    @cached_property
    def shows_rotation(self) -> bool:
        """Whether the head has a flat or a bevel, so that it fits a scan at one turn only."""
        turned = Rotation.from_rotvec(np.outer(_TURNS, AXES["+z"])).as_matrix() @ self.head.points.T
        return bool((self.tree.query(turned.transpose(0, 2, 1))[0] > _FLAT_DEPTH).mean(1).max() > _FLAT_SHARE)


def load_library(given: PathLike | Mesh, axis: str | None = None, name: str = "the library file") -> Library:
    """Read a scan body's mesh, or the one that an exocad `config.xml` names.

    `axis` is one of AXES: the direction in the file from the platform to the crown. It is "+z" unless a config says
    otherwise.
    """
    direction, file = None if axis is None else AXES[parse_axis(axis)], None if isinstance(given, Mesh) else Path(given)
    if file and file.suffix.lower() == ".xml":
        given, stated = read_library_config(file)
        if stated is not None and direction is not None and degrees_between(stated, direction) > 1:
            raise DentalScanError(f"{file}: gives the scan body another axis than {axis}; leave the axis out")
        file, direction = given, direction if stated is None else unit(stated)
    if file and file.suffix.lower() == ".sdfa":
        raise DentalScanError(f"{file}: is encrypted; ask the library's maker for the STL")
    mesh = as_mesh(given, "mm")
    direction = AXES["+z"] if direction is None else direction
    if not _is_scan_body(turned := upright(mesh, direction)):
        raise DentalScanError(f"{file or name}: {_fault(mesh)}")
    return _sampled(file.name if file else name, file, turned, direction)


def parse_axis(text: str) -> str:
    """One of AXES, from "+y", "Y" or "-z"."""
    axis = text.strip().lower().replace("\N{MINUS SIGN}", "-").rjust(2, "+")
    if axis not in AXES:
        raise DentalScanError(f"{text!r} is not a scan body's axis; use one of {', '.join(AXES)}")
    return axis


def upright(mesh: Mesh, axis: np.ndarray) -> Mesh:
    """A library's mesh, turned so that its axis is +z."""
    turn = Rotation.align_vectors([AXES["+z"]], [axis])[0]
    return Mesh(turn.apply(np.array(mesh.vertices, float)), mesh.faces)


def _is_scan_body(mesh: Mesh) -> bool:
    """Whether a mesh stands on the z axis and above the origin, but for a connection."""
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    widths = (high - low)[:2]
    centred = (np.abs(low + high)[:2] < 2 * _OFF_AXIS).all() and _WIDTHS[0] < widths.min() <= widths.max() < _WIDTHS[1]
    return bool(
        centred and _TOPS[0] < high[2] < _TOPS[1] and low[2] > -0.8 * high[2] and mesh.areas.sum() > _LEAST_AREA
    )


def _fault(mesh: Mesh) -> str:
    if fitting := [axis for axis, direction in AXES.items() if _is_scan_body(upright(mesh, direction))]:
        return f"seems to run from the platform along {fitting[0]}; if so, give that as the scan body's axis"
    low, high = (np.round(corner, 1).tolist() for corner in (mesh.vertices.min(0), mesh.vertices.max(0)))
    return f"spans {low} to {high}; a library file holds one scan body, in millimetres, with its origin at the platform"


def _sampled(name: str, file: Path | None, mesh: Mesh, axis: np.ndarray) -> Library:
    top = float(mesh.vertices[:, 2].max())
    samples = sample_evenly(mesh, 200, 30_000)
    samples = replace(samples, points=samples.points - [0, 0, top])[samples.points[:, 2] >= 0]
    r, azimuth, z = IDENTITY.cylindrical(samples.points)
    step = (-z / _STEP).astype(int)
    radii = maximum_filter1d(np.nan_to_num(max_by(step, r, step.max() + 1)), 3)
    heights, known = -(np.arange(len(radii)) + 0.5) * _STEP, np.flatnonzero(np.bincount(step))[::-1]
    cell = step // 3 * _SECTORS + (azimuth / (2 * np.pi) * _SECTORS).astype(int) % _SECTORS
    level = np.abs(samples.normals[:, 2]) > 0.7
    # A head that was closed underneath has a floor that no scan shows.
    outside = np.where(level, z > z.min() + _STEP, r > max_by(cell, r, cell.max() + 1)[cell] - _SKIN)
    bore = float(np.percentile(r[z > -2 * _STEP], 1))
    head = samples[(z > -_HEAD) & outside & (r > bore + _STEP)].thinned(200)
    if not len(head):
        raise DentalScanError(f"{file or name}: is flat; a library file holds the top and the side of a scan body")
    tree = cKDTree(samples.points, balanced_tree=False)
    return Library(name, file, mesh, top, samples, tree, head, heights[known], radii[known], bore, axis)
