"""The implant's pose from a scan body and its library file."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from dentalscan.abutment.frame import Frame, degrees_between
from dentalscan.abutment.implant.hardware import Hardware
from dentalscan.abutment.implant.revolution import SECTORS, Polar, Turned, robust_weights, solve
from dentalscan.abutment.measure.sections import highest
from dentalscan.abutment.pose import MOST_TILT, ImplantPose
from dentalscan.abutment.site.patch import Patch
from dentalscan.abutment.surfaces import Samples, sample_evenly
from dentalscan.errors import DentalScanError
from dentalscan.mesh.mesh import Mesh

MOST_RESIDUAL = 0.1  # mm
_HEAD = 3.5  # mm from the top: what the gum never hides
_REACH = 0.5  # mm from the library's outline within which the scan is held against it
_STEP = 0.1  # mm between the points of the outline
_TURNS = np.arange(12) * np.pi / 6
_OWN = Frame(np.zeros(3), np.eye(3))


@dataclass(frozen=True, eq=False)
class Library:
    """A scan body in its own coordinates. `head` is the outside of its upper end, and `bore` its channel's radius."""

    samples: Samples
    tree: cKDTree
    head: Samples
    heights: np.ndarray
    radii: np.ndarray
    top: float
    bore: float


def prepare_library(mesh: Mesh, name: str = "the scan body") -> Library:
    """Sample a library file, whose origin is at the platform and whose +z points to the crown."""
    low, high = mesh.vertices.min(0), mesh.vertices.max(0)
    centred = (np.abs(low + high)[:2] < 3).all() and (high - low)[:2].min() > 2 and (high - low)[:2].max() < 12
    if not (centred and _HEAD < high[2] < 25 and low[2] > -0.8 * high[2] and mesh.areas.sum() > 20):
        raise DentalScanError(
            f"{name}: spans {np.round(low, 1).tolist()} to {np.round(high, 1).tolist()}; a scan body's file must be "
            "in millimetres, with its origin at the platform's centre and +z towards the crown"
        )
    samples = sample_evenly(mesh, 200, 50_000)
    r, azimuth, z = _OWN.cylindrical(samples.points)
    step = np.maximum(z / _STEP, 0).astype(int)
    radii = maximum_filter1d(np.nan_to_num(highest(step, r, step.max() + 1)), 3)
    cell = step // 3 * 24 + (azimuth / (2 * np.pi) * 24).astype(int) % 24
    outside = r > highest(cell, r, cell.max() + 1)[cell] - 0.4
    on_top = (z > high[2] - 0.5) & (np.abs(samples.normals[:, 2]) > 0.7)
    head = samples[(z > high[2] - _HEAD) & (outside | on_top)].thinned(200)
    bore = float(np.percentile(r[z > high[2] - 0.2], 1))
    heights = (np.arange(len(radii)) + 0.5) * _STEP
    return Library(samples, cKDTree(samples.points), head, heights, radii, float(high[2]), bore)


def scan_body_pose(patch: Patch, library: Library, candidates: list[Turned]) -> tuple[ImplantPose, Hardware]:
    """Register the library to the scan, from each likely axis and each turn about it."""
    site, tree = patch.site, cKDTree(patch.samples.points)
    starts = _starts(patch, library, [turned.frame for turned in candidates])
    rough = sorted((_seat(patch.samples, tree, library, start) for start in starts), key=lambda seated: seated[0])
    rough = [(miss, frame) for miss, frame in rough if degrees_between(frame.up, site.axes[2]) < MOST_TILT]
    if not rough or rough[0][0] > 0.35:
        raise DentalScanError(f"no scan body of this shape was found at site {site.tooth}; check the library file")
    # Neighbouring implants may carry the same scan body.
    alike = [frame for miss, frame in rough if miss < rough[0][0] + 0.03]
    frame = min(alike, key=lambda frame: round(abs(site.local(frame.raised(library.top / 2).origin)[0]) / 2))
    frame, residual = _refine(patch, library, frame)
    if residual > MOST_RESIDUAL:
        raise DentalScanError(
            f"the scan body at site {site.tooth} fits to {residual:.2f} mm, worse than {MOST_RESIDUAL} mm; "
            "check the library file, or scan it again"
        )
    body = Hardware(frame.raised(library.top), library.heights - library.top, library.radii, residual)
    return ImplantPose(frame.origin, frame.up, "scan body", residual), body


def _starts(patch: Patch, library: Library, axes: list[Frame]) -> list[Frame]:
    """Right-handed frames that put the library's top on the highest surface near each axis."""
    points = patch.samples.points
    free = points[~patch.on_other_teeth(patch.samples)]
    if len(free):  # A body with flat sides gives no axis, but it is the highest thing in the gap.
        rise = patch.site.local(free)[:, 2]
        axes = [*axes, patch.site.frame.moved(free[rise > rise.max() - 2].mean(0), patch.site.axes[2])]
    starts: list[Frame] = []
    for axis in axes:
        r, _, z = axis.cylindrical(points)
        near = z[r < library.radii[-1] + 0.2]
        if len(near) > 20:
            origin = axis.raised(np.percentile(near, 99) - library.top).origin
            if all(np.linalg.norm(origin - start.origin) > 0.5 for start in starts):
                starts.append(Frame(origin, np.stack([np.cross(axis.axes[1], axis.up), *axis.axes[1:]])))
    return starts


def _seat(samples: Samples, tree: cKDTree, library: Library, start: Frame) -> tuple[float, Frame]:
    """Draw the library's head onto the scan from its best turns. Returns the mean miss and the frame."""

    def miss(frame: Frame) -> float:
        return float(np.minimum(tree.query(frame.to_scan(library.head.points), distance_upper_bound=1)[0], 1).mean())

    turns = [Frame(start.origin, Rotation.from_rotvec([0, 0, turn]).as_matrix() @ start.axes) for turn in _TURNS]
    seated = []
    for frame in sorted(turns, key=miss)[:3]:
        for scale in (1, 0.6, 0.4, 0.3, 0.2, 0.2, 0.15, 0.1):
            nearest = tree.query(frame.to_scan(library.head.points))[1]
            frame, _ = _step(frame, samples.points[nearest], library.head, scale)
        seated.append((miss(frame), frame))
    return min(seated, key=lambda fit: fit[0])


def _refine(patch: Patch, library: Library, frame: Frame) -> tuple[Frame, float]:
    """Fit the scan where it shows the body. The residual is over all that stands above the gum, untrimmed."""
    points, on_teeth = patch.samples.points, patch.on_other_teeth(patch.samples)
    for scales in ((0.2, 0.1, 0.1), (0.08,) * 4):
        polar = Polar.of(patch.samples, frame)
        outside = polar.r - np.interp(polar.z, library.heights, library.radii)
        # Scanners close the screw channel with a guess.
        near = (outside < _REACH) & (polar.r > library.bore + 0.15) & (polar.z > 0) & (polar.z < library.top + _REACH)
        gum = polar.z[~on_teeth & (outside > _REACH) & (outside < 2 * _REACH)].max(initial=0)
        exposed = polar.z > min(gum + 0.3, library.top - 2.5)
        # Lower down, where the gum is low or stands off from it, the body adds length to the fit of its axis.
        beside = ~exposed & (outside > 0.12) & (outside < 0.3)
        lowest = np.nan_to_num(highest(polar.sector[beside], polar.z[beside], SECTORS), nan=gum)
        fitted = near & (exposed | (outside < 0.12) & (polar.z > lowest[polar.sector] + 0.4))
        fitted |= near & (np.abs(outside) < 0.07) & (np.abs(polar.radial) > 0.96)
        if fitted.sum() < 100:
            return frame, np.inf
        for scale in scales:
            nearest = library.tree.query(frame.local(points[fitted]))[1]
            frame, distances = _step(frame, points[fitted], library.samples[nearest], scale)
    judged = distances[exposed[fitted] & ~((on_teeth & (outside > 0.2))[fitted])]
    return frame, float(np.sqrt(np.mean(judged**2))) if len(judged) >= 100 else np.inf


def _step(frame: Frame, points: np.ndarray, matches: Samples, scale: float) -> tuple[Frame, np.ndarray]:
    """One point-to-plane step that draws library samples to their (N, 3) points of the scan, and their distances."""
    offsets = frame.local(points) - matches.points
    misses = np.einsum("ni,ni->n", offsets, matches.normals)
    distances = np.maximum(np.abs(misses), np.linalg.norm(offsets, axis=1) - 0.1)
    pivot = matches.points.mean(0)
    slopes = np.hstack([np.cross(matches.points - pivot, matches.normals), matches.normals])
    step = solve(slopes, misses, robust_weights(distances, 2 * scale), damping=0.1)
    turn = Rotation.from_rotvec(step[:3]).as_matrix()
    return Frame(frame.to_scan(pivot - turn @ pivot + step[3:]), turn.T @ frame.axes), distances
