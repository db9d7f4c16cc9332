"""A maker's interface geometry: the surface by which a restoration sits on its implant."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dentalscan.abutment.frame import IDENTITY, Frame
from dentalscan.abutment.implant.sources.library import AXES, upright
from dentalscan.abutment.pose import ImplantPose
from dentalscan.abutment.site.surfaces import sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.files.paths import PathLike
from dentalscan.mesh.arrays import max_by
from dentalscan.mesh.io.reading import as_mesh
from dentalscan.mesh.mesh import Mesh
from dentalscan.mesh.repair import repair
from dentalscan.mesh.topology import border_sides, components

# All lengths are in millimetres.
FAR = 40.0  # beyond any abutment
_RADII = (1.2, 4.0)  # that an interface's outer edge can have
_LEVELS = (-12.0, 12.0)  # above the platform, between which an interface lies
_ROUND_WITHIN = 0.1  # of a circle lies its outer edge
_STEP = 0.1  # between the heights of its outline


@dataclass(frozen=True, eq=False)
class Interface:
    """An interface with its origin at the platform and +z towards the crown.

    The emergence profile starts from its outer edge, of some `radius` and `height`. `void` is a closed mesh of all that
    is not abutment: what lies below the surface, and the screw `channel` of that radius above it, if it has one. The
    void has the `radii` at the rising `heights`, and its seat ends at `top`.
    """

    name: str
    void: Mesh
    radius: float
    height: float
    channel: float | None
    heights: np.ndarray
    radii: np.ndarray
    top: float

    def placed(self, pose: ImplantPose, frame: Frame) -> Mesh:
        """The void in a frame on the pose's axis, turned to the implant's rotation."""
        if pose.mark is None:
            raise DentalScanError(
                f"{self.name} cannot be turned to the implant, whose rotation is unknown; give a scan body that has "
                "a flat or a laboratory's file, or leave the interface out"
            )
        matrix = np.eye(4)
        matrix[:3, :3] = frame.axes @ np.column_stack([pose.mark, np.cross(pose.axis, pose.mark), pose.axis])
        return self.void.transformed(matrix)


def load_interface(given: PathLike | Mesh, axis: np.ndarray = AXES["+z"]) -> Interface:
    """Read an interface whose file has the crown along `axis`, as the rest of its library does."""
    name = "the interface" if isinstance(given, Mesh) else Path(given).name
    mesh = repair(upright(as_mesh(given, "mm"), axis))[0]
    sides = border_sides(mesh.faces)
    piece = components(sides, len(mesh.vertices))[sides[:, 0]]
    radius, height = np.hypot(*mesh.vertices[:, :2].T), mesh.vertices[:, 2]
    loops = sorted((sides[piece == each] for each in np.unique(piece)), key=lambda loop: -radius[loop].mean())
    if not 1 <= len(loops) <= 2:
        raise DentalScanError(
            f"{name}: has {len(loops)} open edges; an interface is the open surface that a restoration sits on, with "
            "one outer edge and at most one round the screw channel"
        )
    edge = loops[0]
    is_round = max(np.ptp(radius[edge]), np.ptp(height[edge]), radius.max() - radius[edge].max()) < _ROUND_WITHIN
    if not (
        is_round
        and _RADII[0] < radius[edge].max() < _RADII[1]
        and _LEVELS[0] < height.min() <= height.max() < _LEVELS[1]
    ):
        raise DentalScanError(
            f"{name}: its outer edge is no circle of an implant's size about the axis; it must be in millimetres, and "
            "in the axes of the scan body's library"
        )
    void = _closed(mesh, edge, [([FAR, FAR, 1], 0), ([FAR, FAR, 1], -FAR)])
    void = _closed(void, loops[1], [([1, 1, 1], FAR)]) if len(loops) == 2 else void
    channel = float(radius[loops[1]].max()) if len(loops) == 2 else None

    r, _, z = IDENTITY.cylindrical(sample_evenly(mesh, 300, 20_000).points)
    steps = ((z - z.min()) / _STEP).astype(int)
    radii = np.nan_to_num(max_by(steps, r, steps.max() + 1))
    heights = z.min() + (np.arange(len(radii)) + 0.5) * _STEP
    top = heights[np.abs(radii - (channel or 0)) > _STEP].max(initial=0)
    return Interface(
        name, void, float(radius[edge].max()), float(height[edge].mean()), channel, heights, radii, float(top)
    )


def _closed(mesh: Mesh, loop: np.ndarray, copies: list[tuple[list[float], float]]) -> Mesh:
    """A mesh with one border of (B, 2) sides carried on through copies, each scaled and raised, and then capped."""
    own, ends = np.unique(loop, return_inverse=True)
    vertices, faces, (a, b) = [mesh.vertices], [mesh.faces], loop.T
    for scale, rise in copies:
        c, d = sum(map(len, vertices)) + ends.reshape(-1, 2).T
        vertices.append(mesh.vertices[own] * scale + [0, 0, rise])
        faces += [np.column_stack([b, a, c]), np.column_stack([b, c, d])]
        a, b = c, d
    faces.append(np.column_stack([b, a, np.full(len(a), sum(map(len, vertices)))]))
    return Mesh(np.vstack([*vertices, vertices[-1].mean(0)]), np.vstack(faces))
