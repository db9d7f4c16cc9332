"""A stock abutment as rings: a cuff that flares to the shoulder, then a tapered post. The connection is not drawn."""

import numpy as np

from dentalscan.abutment.frame import IDENTITY, Frame
from dentalscan.abutment.parts.catalogue import Part
from dentalscan.abutment.rings import closed_mesh
from dentalscan.mesh.arrays import unit
from dentalscan.mesh.mesh import Mesh

_CHAMFER = 0.5  # mm by which the post stands inside the shoulder
_TAPER = np.tan(np.radians(4))
_CHAMFER_RISE = 0.2  # mm
_USUAL_PLATFORM = 3.5  # mm, where the catalogue gives none
_SEGMENTS = 48
_CIRCLE = np.array([[np.cos(angle), np.sin(angle), 0] for angle in np.arange(_SEGMENTS) * 2 * np.pi / _SEGMENTS])


def post_radius(part: Part, rise: np.ndarray | float) -> np.ndarray:
    """The post's radius at a height above the shoulder."""
    return np.maximum(part.diameter / 2 - _CHAMFER - _TAPER * np.asarray(rise), 0.8)


def post_frame(part: Part, crown_axis: np.ndarray) -> Frame:
    """The post's axis from the shoulder's centre. An angled post leans towards the crown's axis.

    Both that and the result are in the implant's coordinates.
    """
    if not part.angle:
        return Frame(np.array([0, 0, part.transgingival]), np.eye(3))
    lean = unit(crown_axis * [1, 1, 0]) if np.hypot(*crown_axis[:2]) > 1e-6 else np.array([0.0, -1, 0])
    angle = np.radians(part.angle)
    up = lean * np.sin(angle) + [0, 0, np.cos(angle)]
    return IDENTITY.moved(np.array([0, 0, part.transgingival]), up)


def part_rings(part: Part, crown_axis: np.ndarray) -> np.ndarray:
    """(4, N, 3) rings from the platform to the top. They and `crown_axis` are in the implant's coordinates."""
    post = post_frame(part, crown_axis)
    platform = _CIRCLE * min(part.platform_diameter or _USUAL_PLATFORM, part.diameter) / 2
    shoulder = _CIRCLE * part.diameter / 2 + post.origin
    foot = _CIRCLE * post_radius(part, 0) + post.origin + [0, 0, _CHAMFER_RISE]
    return np.stack(
        [platform, shoulder, foot, post.to_scan(_CIRCLE * post_radius(part, part.height) + [0, 0, part.height])]
    )


def about_post(part: Part, crown_axis: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distance from the post's axis and the height above the shoulder of (N, 3) points in the implant's frame."""
    post = post_frame(part, crown_axis)
    x, y, z = post.axes @ points.T - (post.axes @ post.origin)[:, None]
    return np.sqrt(x**2 + y**2), z


def distance_to_part(part: Part, crown_axis: np.ndarray, points: np.ndarray) -> float:
    """The least distance from (N, 3) points in the implant's coordinates to a part's shoulder and post."""
    r, z = about_post(part, crown_axis, points)
    from_post = np.maximum(r - post_radius(part, z), 0) ** 2 + (z - np.clip(z, 0, part.height)) ** 2
    x, y, z = points.T
    from_shoulder = np.maximum(np.sqrt(x**2 + y**2) - part.diameter / 2, 0) ** 2 + (z - part.transgingival) ** 2
    return float(np.sqrt(np.minimum(from_post, from_shoulder).min(initial=np.inf)))


def part_mesh(part: Part, implant: Frame, crown_axis: np.ndarray) -> Mesh:
    """A closed, true-size surface in the scan's coordinates. `crown_axis` is in the implant's."""
    return closed_mesh(part_rings(part, crown_axis)).transformed(implant.matrix)
